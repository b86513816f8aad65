import { type Session, type UsageRow, url, useFresh } from "../api";
import { href, hrefWith } from "../app/router";
import {
  baseName,
  Card,
  Cost,
  formatCount,
  formatPercent,
  Loaded,
  Table,
  Text,
  Time,
  Tokens,
  Unknown,
  zone,
} from "../ui";
import { Swatch } from "../ui/chart";
import type { Choices } from "./choices";
import { amount, type Measure, type Share, unknownKey } from "./report";
import { Gauge, ShortTable } from "./shared";

const isUnknown = (row: UsageRow, measure: Measure) =>
  measure === "cost" ? row.costUsd === null : row.requests > 0 && row.unmeasuredRequests === row.requests;

/** A row's cost or tokens: a lower bound if some calls are left out, and unknown if all are. */
export function Measured({ row, measure }: { row: UsageRow; measure: Measure }) {
  if (measure === "cost") return <Cost of={row} />;
  if (isUnknown(row, measure)) return <Tokens count={null} />;
  const tokens = <Tokens count={row.totalTokens} />;
  return row.unmeasuredRequests ? <span class="num guessed">≥{tokens}</span> : tokens;
}

export function Breakdown({ shares, total, choices }: { shares: Share[]; total: UsageRow; choices: Choices }) {
  const { split, measure } = choices;
  const other = measure.value === "cost" ? "tokens" : "cost";
  const name = (share: Share) => (
    <span class="chart-name usage-name" title={share.key}>
      <Swatch colour={share.colour} />
      {share.key === unknownKey ? (
        <Unknown why={`These calls name no ${split.value}`} />
      ) : (
        <a
          class="truncate"
          href={hrefWith({ [split.value]: share.key, by: split.value === "model" ? "project" : "model" })}
        >
          <Text>{share.name}</Text>
        </a>
      )}
    </span>
  );
  const part = (share: Share) => {
    const fraction = amount(share, measure.value) / (amount(total, measure.value) || 1);
    return isUnknown(share, measure.value) ? <Unknown /> : <Gauge value={fraction}>{formatPercent(fraction)}</Gauge>;
  };
  return (
    <Card title={`By ${split.value}`} subtitle="Choose one to see it alone." flush>
      <ShortTable
        label={`Usage by ${split.value}`}
        rows={shares}
        columns={[
          { header: split.label, cell: name },
          { header: measure.label, numeric: true, cell: (row) => <Measured row={row} measure={measure.value} /> },
          { header: "Share", cell: part },
          {
            header: other === "cost" ? "Cost" : "Tokens",
            numeric: true,
            cell: (row) => <Measured row={row} measure={other} />,
          },
          { header: "Model calls", numeric: true, cell: (row) => formatCount(row.requests) },
        ]}
      />
    </Card>
  );
}

export function TokenKinds({ total }: { total: UsageRow }) {
  const kinds = [
    { name: "Input, uncached", count: total.inputTokens },
    { name: "Cache reads", count: total.cacheReadTokens },
    { name: "Cache writes", count: total.cacheWriteTokens },
    { name: "Output: answers", count: total.outputTokens - total.reasoningTokens },
    { name: "Output: reasoning", count: total.reasoningTokens },
  ];
  if (!total.totalTokens) return null;
  return (
    <Card title="Kinds of token" subtitle="Reasoning counts as an answer unless the provider reports it." flush>
      <Table
        label="Tokens by kind"
        rows={kinds}
        columns={[
          { header: "Kind", cell: (kind) => <span class="num">{kind.name}</span> },
          { header: "Tokens", numeric: true, cell: (kind) => <Tokens count={kind.count} /> },
          {
            header: "Share",
            cell: ({ count }) => (
              <Gauge value={count / total.totalTokens}>{formatPercent(count / total.totalTokens)}</Gauge>
            ),
          },
        ]}
      />
    </Card>
  );
}

export function CostliestSessions({ choices: { filter, measure } }: { choices: Choices }) {
  const found = useFresh<{ sessions: Session[] }>(
    url("/api/history/sessions", { ...filter, tz: zone, sort: measure.value, limit: 5 }),
  );
  const title = measure.value === "cost" ? "Costliest sessions" : "Largest sessions";
  const name = (session: Session) => (
    <a class="truncate usage-name" href={href(["sessions", session.uuid])} title={baseName(session.project)}>
      <Text>{[session.host, session.title || session.id].filter(Boolean).join(" · ")}</Text>
    </a>
  );
  return (
    <Card title={title} subtitle="Each with its whole usage, subagents included." flush>
      <Loaded resource={found}>
        {({ sessions }) => (
          <Table
            label={title}
            rows={sessions}
            columns={[
              { header: "Session", cell: name },
              {
                header: measure.label,
                numeric: true,
                cell: (session) => <Measured row={{ ...session, key: session.id }} measure={measure.value} />,
              },
              { header: "Began", numeric: true, cell: (session) => <Time at={session.startedAt} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
