import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Usage } from "../api";
import { formatAgo, formatCost, formatCount, formatDateTime, formatTokens, visible } from "./format";

/** Text that an agent or its user wrote. It cannot reorder what is around it. */
export function Text({ children, class: className }: { children: string | undefined; class?: string }) {
  return <bdi class={className}>{visible(children ?? "")}</bdi>;
}

export function Unknown({ why, children = "unknown" }: { why?: string; children?: ComponentChildren }) {
  return (
    <span class="unknown" title={why}>
      {children}
    </span>
  );
}

export function Guessed({ why = "amp's best guess", children }: { why?: string; children: ComponentChildren }) {
  return (
    <span class="guessed" title={why}>
      <span aria-hidden="true">~</span>
      {children}
      <span class="sr-only"> (guessed)</span>
    </span>
  );
}

/** Dollars. A sum that leaves out unpriced calls shows as a lower bound. */
export function Cost({ of }: { of: { costUsd?: Usage["costUsd"]; costKnown?: boolean } }) {
  if (of.costUsd == null) return <Unknown why="No call could be priced" />;
  if (of.costKnown !== false) return <span class="num">{formatCost(of.costUsd)}</span>;
  const floor = of.costUsd < 0.005 ? 0 : of.costUsd;
  return (
    <span class="num guessed" title="At least this: some calls have no price">
      ≥{formatCost(floor)}
    </span>
  );
}

export function Tokens({ count }: { count: number | null | undefined }) {
  if (count == null) return <Unknown why="No usage was reported" />;
  return (
    <span class="num" title={`${formatCount(count)} tokens`}>
      {formatTokens(count)}
    </span>
  );
}

/** The present time, renewed at the given interval. */
export function useNow(everyMs: number): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

/** "5m ago" within a week, and otherwise, or with `absolute`, the date. Takes milliseconds or RFC 3339. */
export function Time({ at, absolute }: { at: number | string | null | undefined; absolute?: boolean }) {
  const now = useNow(30_000);
  const date = new Date(at || Number.NaN);
  const age = now - date.getTime();
  if (Number.isNaN(age)) return <Unknown />;
  return (
    <time class="num" dateTime={date.toISOString()} title={date.toLocaleString()}>
      {absolute || age > 7 * 86_400_000 ? formatDateTime(date.getTime()) : formatAgo(age)}
    </time>
  );
}
