import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Badge, Button, type Column, Cost, formatCount, plural, Table, type Tone, visible } from "../ui";
import { type Citation, citationHref } from "./audit";
import { sentence } from "./eventText";
import type { Basis, Level, Priced } from "./types";

export const bases: Record<Basis, { label: string; meaning: string }> = {
  observed: { label: "Observed", meaning: "It passed amp's proxy, or amp did it." },
  forensic: { label: "Forensic", meaning: "An attachment shows it." },
  transcript: { label: "Transcript", meaning: "The agent's own files or hooks have it." },
  self_reported: { label: "Self-reported", meaning: "The agent said so, or an imported log does." },
  none: { label: "No evidence", meaning: "amp saw nothing either way." },
};

/** How something is known. The fuller its dot, the firmer. */
export function BasisMark({ basis }: { basis: Basis }) {
  const { label, meaning } = bases[basis];
  return (
    <span class="basis" data-basis={basis} title={meaning}>
      {label}
    </span>
  );
}

export const levelTones: Record<Level, Tone> = { low: "neutral", medium: "warn", high: "danger" };

export function LevelBadge({ level }: { level: Level }) {
  return <Badge tone={levelTones[level]}>{sentence(level)}</Badge>;
}

/** Leads to the events behind a statement. */
export function EventsLink({ children, ...citation }: Citation & { children?: ComponentChildren }) {
  if (citation.ids.length === 0) return null;
  return (
    <a class="unbroken" href={citationHref(citation)} title={`The events behind: ${visible(citation.about)}`}>
      {children ?? plural(citation.total ?? citation.ids.length, "event")}
    </a>
  );
}

export function CloseButton({ onClick }: { onClick(): void }) {
  return <Button variant="quiet" icon="close" aria-label="Close" onClick={onClick} />;
}

export function PricedCost({ of }: { of: Priced & { unmeasured_calls?: number } }) {
  return <Cost of={{ costUsd: of.estimated_cost_usd, costKnown: !of.unpriced_calls && !of.unmeasured_calls }} />;
}

/** The start of a list, and a button that shows more of it. */
export function useFirst<T>(items: readonly T[], step: number, atLeast = 0): [T[], ComponentChildren] {
  const [asked, setAsked] = useState(step);
  const count = Math.max(asked, atLeast);
  const more = count < items.length && (
    <div class="row show-more">
      <Button onClick={() => setAsked(count + step)}>Show more</Button>
      <span class="muted small">{`${formatCount(count)} of ${formatCount(items.length)}`}</span>
    </div>
  );
  return [items.slice(0, count), more];
}

export function LongTable<Row>({ rows, ...table }: { label: string; columns: Column<Row>[]; rows: Row[] }) {
  const [first, more] = useFirst(rows, 25);
  return (
    <div class="long-table">
      <Table {...table} rows={first} />
      {more}
    </div>
  );
}
