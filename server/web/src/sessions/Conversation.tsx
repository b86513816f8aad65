import { useMemo } from "preact/hooks";
import { Badge, Card, Cost, Empty, formatClock, Icon, plural, Text, Time, Tokens, Unknown } from "../ui";
import { VirtualList } from "../ui/VirtualList";
import { Detail, Outcome, Took } from "./Detail";
import { termRuns } from "./highlight";
import { Prose } from "./Prose";
import { Marked } from "./parts";
import type { StepsView } from "./Records";
import { durationOf, failed, type Spent, type Step } from "./steps";
import { briefOf, describe, fromGuard } from "./stepText";

export function Conversation(view: StepsView) {
  const { steps, keep, target } = view;
  // A model call that went well is told by its reply, its tool calls and its turn's sum.
  const told = (step: Step) => step.kind !== "model_call" || step === target || failed(step.record);
  const shown = useMemo(() => steps.filter((step) => told(step) && keep(step)), [steps, keep, target]);
  return (
    <Card flush>
      {shown.length === 0 ? (
        <Empty title="Nothing to show">Clear the filters above, or see the model calls in the Waterfall.</Empty>
      ) : (
        <VirtualList
          class="step-list"
          label="Conversation"
          items={shown}
          itemKey={(step) => step.key}
          estimate={48}
          reveal={target?.key}
        >
          {(step) => (
            <div class="step" aria-current={step === target ? "location" : undefined}>
              <span class="step-clock muted small num">
                {step.start === undefined ? <Unknown /> : formatClock(step.start)}
              </span>
              <div class={step.depth ? "step-body nested" : "step-body"} style={{ "--depth": step.depth }}>
                <Body step={step} view={view} />
              </div>
            </div>
          )}
        </VirtualList>
      )}
    </Card>
  );
}

interface StepProps {
  step: Step;
  view: StepsView;
}

function Body({ step, view }: StepProps) {
  switch (step.kind) {
    case "prompt":
    case "reply":
      return <Message step={step} view={view} />;
    case "turn_end":
      return <TurnEnd step={step} view={view} />;
    case "subagent":
      return <Subagent step={step} />;
    default:
      return <Action step={step} view={view} />;
  }
}

function Message({ step, view }: StepProps) {
  const { kind, depth, record } = step;
  const text = record.text?.trim() ?? "";
  const brief = briefOf(text);
  const open = view.isOpen(step);
  const prompt = kind === "prompt";
  return (
    <div class={prompt ? "message prompt" : "message"}>
      <div class="row small muted">
        <strong>{prompt ? (depth ? "Task" : "Prompt") : "Reply"}</strong>
        {prompt && depth === 0 && <Time at={step.start} absolute />}
        {record.copied && <Badge>from before the fork</Badge>}
      </div>
      {text ? <Prose text={open ? text : brief} terms={view.terms} /> : <Unknown>Its text is not stored.</Unknown>}
      {brief !== text && (
        <button type="button" class="step-more" aria-expanded={open} onClick={() => view.toggle(step)}>
          {open ? "Show less" : "Show all"}
        </button>
      )}
    </div>
  );
}

function Action({ step, view }: StepProps) {
  const { name, summary } = describe(step);
  const open = view.isOpen(step);
  const note = step.kind === "note";
  return (
    <>
      <button
        type="button"
        class={fromGuard(step.record) ? "action guard" : "action"}
        aria-expanded={open}
        onClick={() => view.toggle(step)}
      >
        <Icon name="chevron" />
        <Text class="truncate action-name">{name}</Text>
        <span class={note ? "truncate muted" : "truncate muted mono"}>
          <Marked runs={termRuns(summary.slice(0, 300), view.terms)} />
        </span>
        <Outcome step={step} />
        {durationOf(step) !== undefined && (
          <span class="muted small">
            <Took step={step} />
          </span>
        )}
      </button>
      {open && (
        <Detail step={step} terms={view.terms} session={view.session.uuid} elsewhere={note ? undefined : "waterfall"} />
      )}
    </>
  );
}

function Subagent({ step }: { step: Step }) {
  const { name, summary } = describe(step);
  return (
    <div class="row subagent wrap">
      <Badge tone="accent">Subagent</Badge>
      {step.subagent?.role && (
        <strong>
          <Text>{name}</Text>
        </strong>
      )}
      <Text>{summary}</Text>
      <span class="muted small">
        <Sum of={step.spent} />
      </span>
    </div>
  );
}

function TurnEnd({ step, view }: StepProps) {
  const { text } = step.record;
  return (
    <div class="turn-end">
      <div class="row muted small">
        <span>{step.depth ? "Subagent ended" : "Turn ended"}</span>
        <Outcome step={step} />
        <Sum of={step.spent} />
      </div>
      {text && <Prose text={briefOf(text)} terms={view.terms} />}
    </div>
  );
}

function Sum({ of }: { of: Spent | undefined }) {
  if (!of?.requests) return null;
  return (
    <span>
      {plural(of.requests, "model call")} · <Tokens count={of.tokens} /> tokens · {of.costUsd === null && "cost "}
      <Cost of={of} />
    </span>
  );
}
