import { href } from "../app/router";
import { Badge, Cost, Facts, formatCount, formatDuration, Guessed, Text, Unknown, visible } from "../ui";
import { termRuns } from "./highlight";
import { Duration, Marked } from "./parts";
import { durationOf, failed, type Step } from "./steps";
import { argumentsOf, entriesOf } from "./stepText";
import type { SessionRecord } from "./types";

/** How a call ended, unless it ended well. */
export function Outcome({ step: { kind, record } }: { step: Step }) {
  if (kind === "tool_call" && !record.outcome) return <Badge>no result</Badge>;
  if (kind === "subagent" || !failed(record)) return null;
  const { outcome, tool } = record;
  const refused = outcome === "denied" || outcome === "interrupted";
  return (
    <Badge tone={refused ? "warn" : "danger"}>{!refused && tool?.exitCode ? `exit ${tool.exitCode}` : outcome}</Badge>
  );
}

/** Whether a step's times were made up, because its source gave none. */
export const timeGuessed = ({ span, audit }: SessionRecord) => Boolean(span?.endGuessed || audit?.payload?.ts_guessed);

export function Took({ step }: { step: Step }) {
  const ms = durationOf(step);
  return ms !== undefined && timeGuessed(step.record) ? (
    <Guessed why="Its source gave no time">{formatDuration(ms)}</Guessed>
  ) : (
    <Duration ms={ms} />
  );
}

interface Props {
  step: Step;
  terms: string[];
  session: string;
  /** The other tab that shows this step. */
  elsewhere?: "conversation" | "waterfall";
}

/** All that is stored of a step. */
export function Detail({ step, terms, session, elsewhere }: Props) {
  const { kind, record, start, spent } = step;
  const texts = kind === "subagent" ? [] : textsOf(record);
  return (
    <div class="step-detail stack tight">
      {texts.map(([name, text]) => (
        <div key={name}>
          <Text class="muted small wrap">{name}</Text>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
          <pre tabIndex={0}>
            <Marked runs={termRuns(text, terms)} />
          </pre>
        </div>
      ))}
      {kind === "tool_call" && !record.tool?.output && <span class="muted small">No output is stored.</span>}
      <div class="small">
        <Facts
          of={{
            Began: start === undefined ? <Unknown /> : new Date(start).toLocaleString(),
            Took: kind === "note" ? undefined : <Took step={step} />,
            ...(kind === "model_call" && callFacts(record)),
            "Model calls": kind === "subagent" ? spent?.requests : undefined,
            Cost: record.copied ? "Counted in the session that this was forked from" : spent && <Cost of={spent} />,
            Id: <Text class="wrap">{kind === "subagent" ? record.subagent : (record.id ?? "none")}</Text>,
          }}
        />
      </div>
      {elsewhere && record.id && kind !== "subagent" && (
        <a class="small" href={href(["sessions", session, elsewhere], { event: record.id, kind })}>
          Show in the {elsewhere}
        </a>
      )}
    </div>
  );
}

function textsOf({ text = "", tool, span, attrs, audit, kind }: SessionRecord): [string, string][] {
  const texts: [string, string][] = [
    ["Text", text],
    ...argumentsOf(tool?.input ?? ""),
    ["Output", tool?.output ?? ""],
    ...entriesOf({ ...attrs, ...span?.attrs, ...(kind === "note" && audit?.payload) }),
  ];
  return texts.filter(([, value]) => value);
}

function callFacts({ call }: SessionRecord) {
  const count = (name: "input" | "cacheRead" | "cacheWrite" | "output") =>
    call?.tokens ? formatCount(call.tokens[name] ?? 0) : <Unknown why="No usage was reported" />;
  return {
    Model: call?.model ? visible(call.model) : <Unknown />,
    "First token": call?.firstToken ? formatDuration(call.firstToken / 1e6) : undefined,
    "Uncached input": count("input"),
    "Cache read": count("cacheRead"),
    "Cache write": count("cacheWrite"),
    Output: count("output"),
  };
}
