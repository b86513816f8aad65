import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { type Session, useResource } from "../api";
import { href, hrefWith, useRoute } from "../app/router";
import {
  baseName,
  Card,
  Cost,
  Empty,
  formatCost,
  formatCount,
  formatDuration,
  formatPercent,
  formatTokens,
  Loaded,
  Loading,
  Notice,
  Page,
  plural,
  Table,
  Text,
  Time,
  Tokens,
  Unknown,
} from "../ui";
import { MAX_RECORDS, sessionPath, useSteps } from "./load";
import { Prose } from "./Prose";
import { Byline, lengthOf, Standing, titleOf, tokensOf } from "./parts";
import { namesOf, type Profile, profileOf } from "./profile";
import { picksOf } from "./SessionList";
import { briefOf } from "./stepText";

interface Side {
  session: Session;
  profile: Profile;
}

interface Measure {
  name: string;
  /** Undefined unless it is known in full. */
  of(side: Side): number | undefined;
  format(value: number): string;
  /** Draws a value that may be known in part. */
  draw?(side: Side): ComponentChildren;
}

const stored = (name: string, count: (side: Side) => number): Measure => ({
  name,
  of: (side) => (side.session.countsOnly ? undefined : count(side)),
  format: formatCount,
});

const tokens = (name: string, field: keyof Session & `${string}Tokens`): Measure => ({
  name,
  of: ({ session }) => (tokensOf(session) === undefined ? undefined : session[field]),
  format: formatTokens,
});

const measures: Measure[] = [
  {
    name: "Cost",
    of: ({ session }) => (session.costKnown ? (session.costUsd ?? undefined) : undefined),
    format: formatCost,
    draw: ({ session }) => <Cost of={session} />,
  },
  tokens("Tokens", "totalTokens"),
  tokens("Uncached input", "inputTokens"),
  tokens("Cache reads", "cacheReadTokens"),
  tokens("Cache writes", "cacheWriteTokens"),
  tokens("Output", "outputTokens"),
  { name: "Length", of: ({ session }) => lengthOf(session), format: formatDuration },
  { name: "Time in tools", of: ({ profile }) => profile.toolMs, format: formatDuration },
  stored("Prompts", ({ session }) => session.prompts),
  { name: "Model calls", of: ({ session }) => session.requests, format: formatCount },
  stored("Tool calls", ({ session }) => session.toolCalls),
  stored("Failed tool calls", ({ session }) => session.toolErrors),
  stored("Subagents", ({ profile }) => profile.subagents),
];

export function Compare() {
  const [first, second] = picksOf(useRoute().query);
  const a = useResource<Session>(first ? sessionPath(first) : null);
  const b = useResource<Session>(second ? sessionPath(second) : null);
  const swap = (
    <a class="button" href={hrefWith({ pick: `${second},${first}` })}>
      Swap
    </a>
  );
  return (
    <Page
      title="Compare two sessions"
      subtitle={<a href={hrefWith({ view: "" })}>Choose others</a>}
      actions={second && swap}
    >
      {second ? (
        <Loaded resource={a}>
          {(a) => <Loaded resource={b}>{(b) => <Pair key={a.uuid + b.uuid} sessions={[a, b]} />}</Loaded>}
        </Loaded>
      ) : (
        <Empty title="Two sessions are needed">Tick them in the list of sessions.</Empty>
      )}
    </Page>
  );
}

function Pair({ sessions }: { sessions: [Session, Session] }) {
  const first = useSteps(sessions[0]);
  const second = useSteps(sessions[1]);
  const a = { session: sessions[0], profile: useMemo(() => profileOf(first.data?.steps ?? []), [first.data?.steps]) };
  const b = { session: sessions[1], profile: useMemo(() => profileOf(second.data?.steps ?? []), [second.data?.steps]) };
  const unready = [first, second].find(({ data, error }) => error || !data || data.progress !== undefined);
  if (unready) return <Loaded resource={unready}>{() => <Loading />}</Loaded>;

  const sideBySide = <Row,>(cell: (side: Side, row: Row) => ComponentChildren) => [
    { header: "A", numeric: true, cell: (row: Row) => cell(a, row) },
    { header: "B", numeric: true, cell: (row: Row) => cell(b, row) },
  ];
  const named = (header: string) => ({ header, cell: (name: string) => (name ? <Text>{name}</Text> : <Unknown />) });
  const tools = namesOf(a.profile.tools, b.profile.tools, (tally) => tally.calls);
  const models = namesOf(a.profile.models, b.profile.models, (spent) => spent.requests);
  return (
    <>
      {(first.data?.cut || second.data?.cut) && (
        <Notice tone="warn">
          Tools, models and subagents are counted in the first {formatCount(MAX_RECORDS)} records.
        </Notice>
      )}
      <div class="columns">
        <Summary letter="A" {...a} />
        <Summary letter="B" {...b} />
      </div>
      <div class="columns comparison">
        <Card title="Totals" flush>
          <Table
            label="Totals of both"
            rows={measures}
            columns={[
              { header: "Measure", cell: (measure) => measure.name },
              ...sideBySide(measured),
              { header: "B less A", numeric: true, cell: (measure) => difference(measure, a, b) },
            ]}
          />
        </Card>
        <div class="stack">
          <Card title="Models" flush>
            <Table label="Models of both" rows={models} columns={[named("Model"), ...sideBySide(modelUse)]} />
          </Card>
          <Card title="Tool calls" flush>
            <Table label="Tool calls of both" rows={tools} columns={[named("Tool"), ...sideBySide(toolUse)]} />
          </Card>
        </div>
      </div>
    </>
  );
}

function measured(side: Side, measure: Measure) {
  const value = measure.of(side);
  return measure.draw?.(side) ?? (value === undefined ? <Unknown /> : measure.format(value));
}

function difference({ of, format }: Measure, a: Side, b: Side) {
  const [from, to] = [of(a), of(b)];
  if (from === undefined || to === undefined) return <Unknown why="One side is not known in full" />;
  if (from === to) return <span class="muted">same</span>;
  const [sign, change] = [to > from ? "+" : "−", Math.abs(to - from)];
  return (
    <>
      {sign + format(change)} {from > 0 && <span class="muted small share">{sign + formatPercent(change / from)}</span>}
    </>
  );
}

function modelUse({ profile }: Side, name: string) {
  const spent = profile.models.get(name);
  if (!spent?.requests) return <span class="muted">not used</span>;
  return (
    <>
      <Cost of={spent} />
      <div class="muted small">
        {plural(spent.requests, "call")} · <Tokens count={spent.tokens} />
      </div>
    </>
  );
}

function toolUse({ session, profile }: Side, name: string) {
  if (session.countsOnly) return <Unknown />;
  const { calls = 0, failures = 0 } = profile.tools.get(name) ?? {};
  return (
    <>
      {failures > 0 && <span class="muted small">{formatCount(failures)} failed of </span>}
      {formatCount(calls)}
    </>
  );
}

function Summary({ letter, session, profile }: Side & { letter: string }) {
  const title = (
    <span class="wrap">
      {letter}:{" "}
      <a href={href(["sessions", session.uuid])}>
        <Text>{titleOf(session)}</Text>
      </a>
    </span>
  );
  const subtitle = (
    <span class="wrap">
      <Byline of={[session.agent, baseName(session.project), session.branch]} /> ·{" "}
      <Time at={session.startedAt} absolute />
    </span>
  );
  return (
    <Card title={title} subtitle={subtitle} actions={<Standing session={session} />}>
      <div class="stack tight">
        {Object.entries({ "First prompt": profile.firstPrompt, "Last reply": profile.lastReply }).map(
          ([name, text]) => (
            <div key={name}>
              <h3 class="muted small">{name}</h3>
              {text ? (
                <Prose text={briefOf(text) === text ? text : `${briefOf(text)}…`} terms={[]} />
              ) : (
                <Unknown>None is stored.</Unknown>
              )}
            </div>
          ),
        )}
      </div>
    </Card>
  );
}
