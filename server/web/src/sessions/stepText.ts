import type { Step } from "./steps";
import type { SessionRecord } from "./types";

/** The bit of a record's source that stands for amp's own guard. */
const FROM_GUARD = 16;

const guardNotes: Record<string, string> = {
  loop_detected: "Loop detected",
  budget_exceeded: "Budget",
  "intervention:halt": "Halted",
  "intervention:steer": "Steered",
  "intervention:resume": "Resumed",
  "intervention:hint_sent": "Hint sent",
  "intervention:turn_ended": "Turn ended at the hold limit",
};

/** An agent may name a note as it likes, so only the source tells that amp wrote one. */
export const fromGuard = (record: SessionRecord) => ((record.source ?? 0) & FROM_GUARD) !== 0;

/** A step's name, and a line about it. */
export function describe({ kind, record, subagent }: Step): { name: string; summary: string } {
  const { name = "", text = "" } = record;
  switch (kind) {
    case "subagent":
      return { name: subagent?.role || "Subagent", summary: subagent?.title ?? "" };
    case "model_call":
      return { name: "Model", summary: [record.call?.model, record.call?.purpose].filter(Boolean).join(", ") };
    case "tool_call":
      return { name: name || "Tool", summary: record.tool?.summary ?? record.tool?.input ?? "" };
    case "span":
      return { name: record.span?.name ?? (name || "Span"), summary: text };
    default: {
      const own = fromGuard(record) && (guardNotes[name] ?? guardNotes[name.split(":")[0] ?? ""]);
      return { name: own || `Note: ${name.replace(/^audit:/, "").replaceAll("_", " ")}`, summary: text };
    }
  }
}

/** A tool's arguments by name, if they are a JSON object, and otherwise whole. Strings lose their escapes. */
export function argumentsOf(input: string): [name: string, value: string][] {
  try {
    const parsed: unknown = JSON.parse(input);
    if (parsed?.constructor === Object) return entriesOf(parsed);
  } catch {
    // Some tools take plain text, and a long input is cut.
  }
  return [["Input", input]];
}

export function entriesOf(fields: object | undefined): [name: string, value: string][] {
  return Object.entries(fields ?? {}).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value, null, 2),
  ]);
}

/** A message shows this much until it is opened. */
const BRIEF = { lines: 12, characters: 1200 };

export function briefOf(text: string): string {
  const lines = text.slice(0, BRIEF.characters).split("\n");
  return lines
    .slice(0, BRIEF.lines)
    .join("\n")
    .replace(/[\ud800-\udbff]$/, "");
}
