import { plural } from "../ui/format";
import type { AuditEvent, Basis } from "./types";

const maxSummary = 300;

/** The fields that tell most of an event of any kind, the most telling first. */
const telling = [
  "title",
  "goal",
  "summary",
  "statement",
  "action",
  "target",
  "method",
  "endpoint",
  "path",
  "credential_kind",
  "transform_type",
  "worker_type",
  "type",
  "name",
  "key",
  "op",
  "store",
  "file",
  "command",
  "result",
  "outcome",
  "level",
  "mode",
  "uri",
  "label",
  "source",
];

const fieldsOf = (value: unknown) => (typeof value === "object" && value ? (value as Record<string, unknown>) : {});
const textOf = (value: unknown) => (typeof value === "string" ? value : "");

export const spaced = (name: string) => name.replaceAll("_", " ");

export const sentence = (name: string) => spaced(name).replace(/^./, (first) => first.toUpperCase());

/** An event that states no basis is the agent's own word. */
export const basisOf = (event: AuditEvent): Basis => event.basis ?? "self_reported";

export const hasFailed = (event: AuditEvent) => fieldsOf(event.payload.details).failed === true;

export function kindOf(event: AuditEvent): string {
  if (event.kind === "token_usage_checkpoint") return event.payload.hidden ? "Hidden model call" : "Model call";
  if (event.kind === "tool_call" && event.actor.type === "tool") return "Tool result";
  return sentence(event.kind);
}

/** One line about an event. */
export function summaryOf({ kind, actor, payload }: AuditEvent): string {
  const details = fieldsOf(payload.details);
  let parts = telling.map((name) => payload[name]);
  if (kind === "token_usage_checkpoint") {
    const usage = { ...payload, ...fieldsOf(payload.usage) };
    parts = [
      usage.model,
      typeof usage.total_tokens === "number" ? plural(usage.total_tokens, "token") : "usage unknown",
      payload.purpose,
    ];
  } else if (actor.type === "tool") {
    parts = [payload.action, textOf(details.output) || details.outcome];
  } else if (details.summary) {
    parts = [payload.action, details.summary];
  }
  const told = new Set(parts.map((part) => textOf(part).slice(0, maxSummary)).filter(Boolean));
  return [...told].slice(0, 3).join(" · ").replace(/\s+/g, " ");
}

function mentions(value: unknown, word: string): boolean {
  if (typeof value === "string") return value.toLowerCase().includes(word);
  return Object.values(fieldsOf(value)).some((inner) => mentions(inner, word));
}

export interface EventFilter {
  text: string;
  kind: string;
  basis: string;
  agent: string;
  /** The ids to keep. With none, all are kept. */
  cited: string[];
}

export function filterEvents(events: AuditEvent[], { text, kind, basis, agent, cited }: EventFilter): AuditEvent[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const ids = new Set(cited);
  return events.filter(
    (event) =>
      (ids.size === 0 || ids.has(event.id)) &&
      (!kind || kindOf(event) === kind) &&
      (!basis || basisOf(event) === basis) &&
      (!agent || event.scope?.agent_id === agent) &&
      words.every((word) => mentions([kindOf(event), event.payload], word)),
  );
}
