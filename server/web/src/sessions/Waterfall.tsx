import { useMemo } from "preact/hooks";
import { Card, Empty, formatDuration, Text, Unknown } from "../ui";
import { VirtualList } from "../ui/VirtualList";
import { Detail, Outcome, Took } from "./Detail";
import { type Lane, layOutLanes, placeOf } from "./lanes";
import type { StepsView } from "./Records";
import { durationOf, failed } from "./steps";
import { describe } from "./stepText";
import "./waterfall.css";

const legend = { model_call: "Model call", tool_call: "Tool call", subagent: "Subagent or span", failed: "Failed" };

export function Waterfall(view: StepsView) {
  const { steps, keep, target } = view;
  const lanes = useMemo(() => {
    const kept = layOutLanes(steps).filter((lane) => lane.head || keep(lane.step));
    return kept.filter((lane, i) => !lane.head || kept[i + 1]?.head === false);
  }, [steps, keep]);
  if (lanes.length === 0) {
    return (
      <Card>
        <Empty title="No calls to show">Clear the filters above, or read the Conversation.</Empty>
      </Card>
    );
  }
  return (
    <Card flush>
      <VirtualList
        class="step-list"
        label="Waterfall"
        items={lanes}
        itemKey={(lane) => lane.key}
        estimate={28}
        reveal={target?.key}
      >
        {(lane) => (lane.head ? <TurnHead lane={lane} /> : <Call lane={lane} view={view} />)}
      </VirtualList>
      <div class="list-foot">
        <span class="row lane-legend">
          {Object.entries(legend).map(([kind, label]) => (
            <span key={kind}>
              <span class={`lane-bar ${kind}`} /> {label}
            </span>
          ))}
          <span>
            <span class="lane-bar instant" /> Length unknown
          </span>
        </span>
        Each turn has its own scale.
      </div>
    </Card>
  );
}

function TurnHead({ lane: { step, turn } }: { lane: Lane }) {
  const length = turn.end - turn.start;
  return (
    <div class="lane lane-head">
      <span class="lane-name">
        <strong class="num">Turn {turn.number}</strong>
        <Text class="truncate">{step.kind === "prompt" ? step.record.text?.slice(0, 200) : ""}</Text>
      </span>
      <span class="lane-axis muted" aria-hidden="true">
        {length > 0 &&
          [0, 0.25, 0.5, 0.75].map((share) => <span key={share}>{share ? formatDuration(share * length) : "0"}</span>)}
      </span>
      <strong class="lane-took num">{length > 0 ? formatDuration(length) : <Unknown />}</strong>
    </div>
  );
}

function Call({ lane, view }: { lane: Lane; view: StepsView }) {
  const { step, turn, depth } = lane;
  const { name, summary } = describe(step);
  const place = placeOf(lane);
  const open = view.isOpen(step);
  const timed = durationOf(step) !== undefined;
  const look = step.kind !== "subagent" && failed(step.record) ? "failed" : step.kind;
  return (
    <div aria-current={step === view.target ? "location" : undefined} class="lane-row">
      <button type="button" class="lane" aria-expanded={open} onClick={() => view.toggle(step)}>
        <span class="lane-name" style={{ "--depth": depth }}>
          <Text class="truncate action-name">{name}</Text>
          <Text class="truncate muted">{summary.slice(0, 200)}</Text>
          <Outcome step={step} />
        </span>
        <span class="lane-track">
          {place && (
            <span
              class={`lane-bar ${look} ${timed ? "" : "instant"}`}
              style={{ left: `${place.left}%`, width: timed ? `${place.width}%` : undefined }}
            />
          )}
          {step.start !== undefined && (
            <span class="sr-only">{formatDuration(step.start - turn.start)} into the turn, took</span>
          )}
        </span>
        <span class="lane-took muted">
          <Took step={step} />
        </span>
      </button>
      {open && <Detail step={step} terms={view.terms} session={view.session.uuid} elsewhere="conversation" />}
    </div>
  );
}
