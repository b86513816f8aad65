import { plural } from "../ui/format";
import type { AuditEvent, AuditLog, Basis } from "./types";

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

/** An event, and how amp itself knows of it, whatever basis the event states. */
export interface Entry {
  event: AuditEvent;
  basis: Basis;
}

export function entriesOf({ events, unvouched_event_ids }: AuditLog): Entry[] {
  const unvouched = new Set(unvouched_event_ids);
  const firm = ["observed", "forensic", "transcript"] as const;
  return events.map((event) => {
    const stated = firm.find((basis) => basis === event.basis);
    return { event, basis: stated && !unvouched.has(event.id) ? stated : "self_reported" };
  });
}

/** The task of each subagent that has one, by the agent's id. */
export function agentNames(events: AuditEvent[]): Map<string | undefined, string> {
  const spawns = events.filter(({ kind, payload }) => kind === "background_activity" && payload.action === "spawn");
  return new Map(spawns.map(({ scope, payload }) => [scope?.agent_id, textOf(payload.title)]));
}

export const hasFailed = (event: AuditEvent) => fieldsOf(event.payload.details).failed === true;

export function kindOf(event: AuditEvent): string {
  if (event.kind === "token_usage_checkpoint") return event.payload.hidden ? "Hidden model call" : "Model call";
  if (event.kind === "intent" && event.actor.type === "user") return "Prompt";
  if (event.payload.artifact_type === "assistant_message") return "Reply";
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

export function filterEvents(entries: Entry[], { text, kind, basis, agent, cited }: EventFilter): Entry[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const ids = new Set(cited);
  return entries.filter(
    ({ event, basis: known }) =>
      (ids.size === 0 || ids.has(event.id)) &&
      (!kind || kindOf(event) === kind) &&
      (!basis || known === basis) &&
      (!agent || event.scope?.agent_id === agent) &&
      words.every((word) => mentions([kindOf(event), event.payload], word)),
  );
}
