import type { ComponentChildren } from "preact";
import { formatClock, Text } from "../ui";
import type { Standing } from "./standing";
import type { Loop, Note, ToolCall } from "./types";

const shownEntries = 12;
const speakers = { user: "Prompt", assistant: "Reply", system: "Notice" };
const actions = {
  halt: "Halted",
  steer: "Hint given",
  resume: "Resumed",
  hint_sent: "Hint delivered",
  turn_ended: "Turn ended",
};

interface Entry {
  at: number;
  label: string;
  text?: string;
  code?: boolean;
  failure?: string;
}

function callEntry({ timestamp, name, summary, inputPreview, status, exitCode, outcome }: ToolCall): Entry {
  const failure = status === "error" ? (exitCode ? `exit ${exitCode}` : (outcome ?? "failed")) : undefined;
  return { at: timestamp, label: name, text: summary || inputPreview, code: true, failure };
}

function noteEntry({ type, data, timestamp: at }: Note): Entry {
  switch (type) {
    case "intervention":
      return { at, label: actions[data.action] ?? data.action, text: data.text };
    case "error":
      return { at, label: "Error", text: data.message };
    default:
      return { at, label: type === "loop_detected" ? "Loop" : "Budget", text: data.summary };
  }
}

function Line({ entry: { at, label, text, code, failure }, children }: { entry: Entry; children?: ComponentChildren }) {
  return (
    <li class="live-line">
      <span class="live-split small">
        <span>
          <strong>
            <Text>{label}</Text>
          </strong>{" "}
          {failure && <span class="live-failure">{failure}</span>}
        </span>
        <span class="muted num">{formatClock(at)}</span>
      </span>
      <Text class={code ? "mono" : undefined}>{text}</Text>
      {children}
    </li>
  );
}

/** The latest messages, tool calls and interventions, newest first. */
export function Activity({ standing: { instance, notes } }: { standing: Standing }) {
  const { messages, toolCalls } = instance.session;
  const entries: Entry[] = [
    ...messages.map(({ timestamp, role, contentPreview }) => ({
      at: timestamp,
      label: speakers[role],
      text: contentPreview,
    })),
    ...toolCalls.map(callEntry),
    ...notes.map(noteEntry),
  ];
  if (entries.length === 0) return <p class="muted">Nothing yet.</p>;
  const latest = entries
    .sort((a, b) => a.at - b.at)
    .slice(-shownEntries)
    .reverse();
  return (
    <ol class="plain">
      {latest.map((entry, index) => (
        <Line key={index} entry={entry} />
      ))}
    </ol>
  );
}

/** The calls that make a loop. Those that are alike show once, with their count. */
export function LoopEvidence({ loop }: { loop: Loop }) {
  const alike = Map.groupBy(loop.evidence, (call) =>
    JSON.stringify([call.name, call.inputPreview, call.outputPreview]),
  );
  return (
    <section class="live-evidence" aria-label="Evidence of the loop">
      <ol class="plain">
        {[...alike].map(([key, calls]) => {
          const last = calls.at(-1) as ToolCall;
          return (
            <Line key={key} entry={{ ...callEntry(last), label: `${last.name} × ${calls.length}` }}>
              {last.outputPreview && <Text class="mono muted">{last.outputPreview}</Text>}
            </Line>
          );
        })}
      </ol>
    </section>
  );
}
