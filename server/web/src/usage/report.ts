import type { UsagePage, UsageRow } from "../api";
import { baseName } from "../ui/format";
import { type Grain, grainFor, isDay, startsOf, today } from "./calendar";

export type Measure = "cost" | "tokens";
export type Split = "model" | "agent" | "project" | "host";

/** A report by day, with `split`. */
export interface Report extends UsagePage {
  rows: (UsageRow & { parts?: UsageRow[] })[];
}

/** The key of calls that lack what a report is by. */
export const unknownKey = "unknown";
const colours = 8;

export const amount = (row: UsageRow, measure: Measure) => (measure === "cost" ? (row.costUsd ?? 0) : row.totalTokens);

export const isPartial = (row: UsageRow, measure: Measure) =>
  measure === "cost" ? !row.costKnown : Boolean(row.unmeasuredRequests);

/** The cost stays unknown if no row has one. */
export function sum(key: string, rows: UsageRow[]): UsageRow {
  const total = (field: Exclude<keyof UsageRow, "key" | "costKnown" | "parts">) =>
    rows.reduce((subtotal, row) => subtotal + (row[field] ?? 0), 0);
  return {
    key,
    requests: total("requests"),
    unmeasuredRequests: total("unmeasuredRequests"),
    inputTokens: total("inputTokens"),
    cacheReadTokens: total("cacheReadTokens"),
    cacheWriteTokens: total("cacheWriteTokens"),
    outputTokens: total("outputTokens"),
    reasoningTokens: total("reasoningTokens"),
    totalTokens: total("totalTokens"),
    costUsd: rows.length && rows.every((row) => row.costUsd === null) ? null : total("costUsd"),
    costKnown: rows.every((row) => row.costKnown),
  };
}

function group<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** One model, agent, project or host over the whole period. */
export interface Share extends UsageRow {
  name: string;
  colour: number;
}

/**
 * Lists the shares, the largest first. Where they outnumber the colours, the smallest have the last one together.
 * Colours go by cost, so that they hold when the measure changes.
 */
export function sharesOf(report: Report, split: Split, measure: Measure): Share[] {
  const parts = report.rows.flatMap((row) => row.parts ?? []);
  const byCost = [...group(parts, (part) => part.key)]
    .map(([key, rows]) => sum(key, rows))
    .sort((a, b) => amount(b, "cost") - amount(a, "cost") || b.totalTokens - a.totalTokens);
  const ranked = byCost.toSorted((a, b) => amount(b, measure) - amount(a, measure));
  const leading = ranked.length > colours ? ranked.slice(0, colours - 1) : ranked;
  const coloured = byCost.filter((row) => leading.includes(row));
  const namesakes = group(ranked, (row) => baseName(row.key));
  return ranked.map((row) => ({
    ...row,
    name: split === "project" && namesakes.get(baseName(row.key))?.length === 1 ? baseName(row.key) : row.key,
    colour: coloured.indexOf(row) + 1 || colours,
  }));
}

export interface Timeline {
  first: string;
  last: string;
  grain: Grain;
  /** Each bar's key is its first day. */
  bars: UsageRow[];
  /** A series has no cell in a bar where it made no call. */
  series: { name: string; colour: number; cells: (UsageRow | undefined)[] }[];
}

/** Lays the report's days out from `since` to `until`, or as far as they reach. Calls with no time are left out. */
export function timelineOf(report: Report, shares: Share[], since?: string, until?: string): Timeline {
  const days = report.rows.filter((row) => isDay(row.key));
  const first = since || (days[0]?.key ?? today());
  const last = until || [first, today(), days.at(-1)?.key].sort().findLast(Boolean) || first;
  const grain = grainFor(first, last);
  const daysByBar = group(days, (day) => grain.start(day.key));
  const starts = startsOf(grain, first, last);
  const partsByBar = starts.map((start) => daysByBar.get(start)?.flatMap((day) => day.parts ?? []) ?? []);
  const series = [...group(shares, (share) => String(share.colour))].map(([colour, members]) => {
    const keys = new Set(members.map((member) => member.key));
    const name = members.length > 1 ? `${members.length} others` : (members[0]?.name ?? "");
    const cells = partsByBar.map((parts) => {
      const own = parts.filter((part) => keys.has(part.key));
      return own.length ? sum(name, own) : undefined;
    });
    return { name, colour: Number(colour), cells };
  });
  return { first, last, grain, series, bars: starts.map((start) => sum(start, daysByBar.get(start) ?? [])) };
}
