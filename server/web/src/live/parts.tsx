import { Badge, Cost, formatElapsed, formatPercent, formatTokens, Guessed, Meter, Unknown, useNow } from "../ui";
import type { Standing } from "./standing";
import type { Instance } from "./types";

export function StateBadge({ standing: { tone, icon, label, instance } }: { standing: Standing }) {
  return (
    <Badge tone={tone} icon={icon}>
      {instance.guessed && !instance.stale ? (
        <Guessed why="Inferred from weak signs. `amp hooks install` makes it exact.">{label}</Guessed>
      ) : (
        label
      )}
    </Badge>
  );
}

export function Elapsed({ since }: { since: number }) {
  return <span class="num">{formatElapsed(useNow(1000) - since)}</span>;
}

export const fillTone = (percent: number) => (percent >= 90 ? "danger" : percent >= 75 ? "warn" : "accent");

export function ContextFill({ context }: Pick<Instance, "context">) {
  if (!context) return <Unknown why="No model call has told of it" />;
  const { usedTokens, windowTokens, percent, guessed } = context;
  const used = formatTokens(usedTokens);
  if (percent === undefined) return <span title="The size of the model's window is unknown">{used} tokens</span>;
  const share = formatPercent(percent / 100);
  return (
    <span class="live-fill num" title={windowTokens ? `${used} of ${formatTokens(windowTokens)} tokens` : undefined}>
      <Meter value={percent / 100} tone={fillTone(percent)} />
      {guessed ? <Guessed why="The size of the model's window is guessed">{share}</Guessed> : share}
    </span>
  );
}

export function Burn({ of }: { of: { costUsd: number | null; costKnown?: boolean } }) {
  if (of.costUsd === null) return <Unknown why="Recent calls were not seen, or have no price" />;
  return (
    <span class="num">
      <Cost of={of} />
      /h
    </span>
  );
}
