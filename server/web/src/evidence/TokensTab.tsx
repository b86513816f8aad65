import type { Session } from "../api";
import { Card, Empty, formatPercent, Guessed, Loaded, Notice, plural, Text, Tokens, Unknown } from "../ui";
import { useFollowedAudit } from "./audit";
import { EventsLink, LongTable, PricedCost } from "./parts";
import type { IntentTokens, Split, TokenBreakdown } from "./types";

interface Share {
  name: string;
  tokens: number;
  series: number;
}

const purposes = (split: Split): Share[] => [
  { name: "Gathering context", tokens: split.context_tokens, series: 4 },
  { name: "Making changes", tokens: split.output_tokens, series: 6 },
  { name: "Neither", tokens: split.unknown_tokens, series: 8 },
];

const buckets = (session: Session): Share[] => [
  { name: "Uncached input", tokens: session.inputTokens, series: 1 },
  { name: "Cache reads", tokens: session.cacheReadTokens, series: 3 },
  { name: "Cache writes", tokens: session.cacheWriteTokens, series: 2 },
  { name: "Output", tokens: session.outputTokens, series: 5 },
];

const colour = (share: Share) => ({ background: `var(--series-${share.series})` });

export function TokensTab({ session }: { session: Session }) {
  const resource = useFollowedAudit<TokenBreakdown>(session, "/token-breakdown");
  return <Loaded resource={resource}>{(breakdown) => <Breakdown session={session} {...breakdown} />}</Loaded>;
}

function Breakdown({ session, totals, intent_breakdown: intents }: TokenBreakdown & { session: Session }) {
  if (totals.total_tokens === 0) {
    return (
      <Empty title="No token counts">
        Nothing in this session reports usage. Start the agent with <code>amp run</code>, and amp counts it on the wire.
      </Empty>
    );
  }
  const gaps = [
    totals.unpriced_calls && `Costs below leave out ${plural(totals.unpriced_calls, "call")} with no price.`,
    totals.unmeasured_calls && `${plural(totals.unmeasured_calls, "call")} gave no usage.`,
  ].filter(Boolean);
  return (
    <div class="stack">
      {gaps.length > 0 && <Notice>{gaps.join(" ")}</Notice>}
      <div class="columns">
        {session.totalTokens > 0 && (
          <Card title="By kind" subtitle="As the model calls state them">
            <Shares shares={buckets(session)} />
          </Card>
        )}
        <Card title="By purpose" subtitle="A rough estimate, from the events around each call">
          <Shares shares={purposes(totals)} guessed />
        </Card>
      </div>
      <Card title="By prompt" subtitle="The largest first, each with its subagents" flush>
        <Prompts intents={intents} />
      </Card>
    </div>
  );
}

function Bar({ shares, whole }: { shares: Share[]; whole: number }) {
  return (
    <span class="share-bar" aria-hidden="true">
      {shares
        .filter((share) => share.tokens > 0)
        .map((share) => (
          <span key={share.name} style={{ ...colour(share), width: `${(share.tokens / whole) * 100}%` }} />
        ))}
    </span>
  );
}

function Shares({ shares, guessed }: { shares: Share[]; guessed?: boolean }) {
  const whole = shares.reduce((sum, share) => sum + share.tokens, 0);
  return (
    <div class="stack tight">
      <Bar shares={shares} whole={whole} />
      <ul class="plain shares">
        {shares.map((share) => (
          <li key={share.name}>
            <span class="share-key" style={colour(share)} />
            <span>{share.name}</span>
            <Estimate tokens={share.tokens} exact={!guessed} />
            <span class="num muted">{formatPercent(share.tokens / whole)}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}

function Estimate({ tokens, exact }: { tokens: number; exact?: boolean }) {
  const count = <Tokens count={tokens} />;
  return exact ? count : <Guessed>{count}</Guessed>;
}

function Prompts({ intents }: { intents: IntentTokens[] }) {
  const largest = intents[0]?.total_tokens ?? 0;
  const measured = (intent: IntentTokens) => intent.total_tokens > 0 || !intent.unmeasured_calls;
  const share = (header: string, field: keyof Split) => ({
    header,
    numeric: true,
    cell: (intent: IntentTokens) => (measured(intent) ? <Estimate tokens={intent[field]} /> : <Unknown />),
  });
  return (
    <LongTable
      label="Tokens by prompt"
      rows={intents}
      columns={[
        {
          header: "Prompt",
          cell: (intent) => (
            <div class="prompt-share">
              <Text class="wrap">{intent.intent_title}</Text>
              <Bar shares={purposes(intent)} whole={largest} />
            </div>
          ),
        },
        {
          header: "Tokens",
          numeric: true,
          cell: (intent) => <Tokens count={measured(intent) ? intent.total_tokens : null} />,
        },
        { header: "Cost", numeric: true, cell: (intent) => <PricedCost of={intent} /> },
        share("Context", "context_tokens"),
        share("Changes", "output_tokens"),
        {
          header: "Model calls",
          numeric: true,
          cell: ({ intent_title, supporting_events: calls }) => (
            <EventsLink about={intent_title} ids={calls.map((call) => call.checkpoint_event_id)}>
              {plural(calls.length, "call")}
            </EventsLink>
          ),
        },
      ]}
    />
  );
}
