import type { SessionRecord } from "./types";

/** Subagents and spans nest at most this deep. Deeper ones are laid out beside their parent. */
const MAX_DEPTH = 8;

/** Notes that the Trust View tells of, and that are no part of the conversation. */
const EVIDENCE_NOTES = new Set(["connection", "credential", "capability", "proxied"]);

/** The sum of some model calls. */
export interface Spent {
  requests: number;
  /** Undefined if no call gave its usage. */
  tokens: number | undefined;
  costUsd: number | null;
  costKnown: boolean;
}

/** A record in its place: a subagent's work follows the call that started it. */
export interface Step {
  key: string;
  /** A subagent's step heads its work, and has the first of its records. */
  kind: SessionRecord["kind"] | "subagent";
  record: SessionRecord;
  depth: number;
  /** Unix milliseconds, where known. */
  start: number | undefined;
  end: number | undefined;
  /** What a turn used with its subagents, what a subagent used, or what a model call did. */
  spent?: Spent;
  subagent?: { role: string; title: string };
}

interface Thread {
  role: string;
  title: string;
  startedBy?: string;
  records: SessionRecord[];
}

export function failed(record: SessionRecord): boolean {
  return (record.outcome !== undefined && record.outcome !== "succeeded") || Boolean(record.tool?.exitCode);
}

export function durationOf({ start, end }: Step): number | undefined {
  return start !== undefined && end !== undefined && end > start ? end - start : undefined;
}

/** Whether a record is a model call that is part of its session's totals. */
export function counted(record: SessionRecord): boolean {
  return record.kind === "model_call" && record.call !== undefined && !record.call.superseded && !record.copied;
}

export function sumSpent(records: readonly SessionRecord[]): Spent {
  const sum: Spent = { requests: 0, tokens: undefined, costUsd: null, costKnown: true };
  for (const record of records.filter(counted)) {
    const used = record.call?.tokens;
    sum.requests++;
    if (used)
      sum.tokens =
        (sum.tokens ?? 0) + (used.input ?? 0) + (used.cacheRead ?? 0) + (used.cacheWrite ?? 0) + (used.output ?? 0);
    if (record.costUsd === undefined) sum.costKnown = false;
    else sum.costUsd = (sum.costUsd ?? 0) + record.costUsd;
  }
  return sum;
}

function isStep(record: SessionRecord): boolean {
  if (record.kind === "note") return !EVIDENCE_NOTES.has(record.name ?? "");
  if (record.kind === "model_call") return !record.call?.superseded;
  return record.kind !== "session" && record.kind !== "status" && record.kind !== "quota";
}

const millis = (time: string | undefined) => (time ? Date.parse(time) : undefined);

function splitThreads(records: readonly SessionRecord[]) {
  const callers = new Map(records.filter((r) => r.kind === "tool_call").map((r) => [r.id, r.subagent]));
  const threads = new Map<string, Thread>();
  const started = new Map<string, string[]>();
  const root: SessionRecord[] = [];
  for (const record of records) {
    const { subagent, parent, info } = record;
    // A subagent's first record marks its place, in case no call is known to have started it.
    if (!subagent || !threads.has(subagent)) root.push(record);
    if (!subagent) continue;
    const thread = threads.get(subagent) ?? { role: "", title: "", records: [] };
    threads.set(subagent, thread);
    thread.records.push(record);
    thread.role = info?.role ?? thread.role;
    thread.title = info?.title ?? thread.title;
    if (parent && !thread.startedBy && callers.has(parent) && callers.get(parent) !== subagent) {
      thread.startedBy = parent;
      started.set(parent, [...(started.get(parent) ?? []), subagent]);
    }
  }
  return { root, threads, started };
}

/** Lays out a session's records, which are in time order, as `amp show` does. */
export function arrange(records: readonly SessionRecord[]): Step[] {
  const { root, threads, started } = splitThreads(records);
  const steps: Step[] = [];
  const seen = new Map<string, number>();

  const add = (kind: Step["kind"], record: SessionRecord, depth: number): Step => {
    const name = `${kind} ${record.subagent ?? ""} ${record.id ?? record.start ?? ""}`;
    const repeats = seen.get(name) ?? 0;
    seen.set(name, repeats + 1);
    const step = {
      key: `${repeats} ${name}`,
      kind,
      record,
      depth,
      start: millis(record.start),
      end: millis(record.end),
    };
    steps.push(step);
    return step;
  };
  const spentSince = (index: number) =>
    sumSpent(steps.slice(index).flatMap((step) => (step.kind === "model_call" ? [step.record] : [])));

  const addSubagent = (id: string, depth: number) => {
    const thread = threads.get(id);
    if (!thread?.records[0] || depth > MAX_DEPTH) return;
    threads.delete(id);
    const head = add("subagent", thread.records[0], depth);
    const from = steps.length;
    addThread(id, thread.records, depth);
    head.subagent = { role: thread.role, title: thread.title };
    head.spent = spentSince(from);
    head.end = thread.records.reduce((last, r) => Math.max(last, millis(r.end ?? r.start) ?? 0), 0) || undefined;
  };

  const addThread = (id: string, own: readonly SessionRecord[], depth: number) => {
    let turnStart = steps.length;
    for (const record of own) {
      if (record.subagent && record.subagent !== id) {
        if (!threads.get(record.subagent)?.startedBy) addSubagent(record.subagent, depth + 1);
      } else if (isStep(record)) {
        const step = add(record.kind, record, depth);
        if (record.kind === "model_call") step.spent = sumSpent([record]);
        if (record.kind === "tool_call")
          for (const child of started.get(record.id ?? "") ?? []) addSubagent(child, depth + 1);
        if (record.kind === "turn_end") [step.spent, turnStart] = [spentSince(turnStart), steps.length];
      }
    }
  };

  addThread("", root, 0);
  // Left are those that are nested too deep, or that name each other as their starters.
  for (const id of threads.keys()) addSubagent(id, 1);
  return steps;
}

/** The step of a record's id. A reply may share the id of its model call, and then wins unless kind says otherwise. */
export function findStep(steps: readonly Step[], id: string, kind: string): Step | undefined {
  const named = id
    ? steps.filter((step) => step.kind !== "subagent" && (step.record.id === id || step.record.audit?.id === id))
    : [];
  return named.find((step) => step.kind === kind) ?? named.find((step) => step.kind !== "model_call") ?? named[0];
}

/** Whether a step has the text anywhere, whatever its case. */
export function mentions({ record, subagent }: Step, lowerText: string): boolean {
  const texts = subagent
    ? [subagent.role, subagent.title]
    : [
        record.text,
        record.name,
        record.call?.model,
        record.span?.name,
        record.tool?.summary,
        record.tool?.input,
        record.tool?.output,
      ];
  return texts.some((text) => text?.toLowerCase().includes(lowerText));
}
