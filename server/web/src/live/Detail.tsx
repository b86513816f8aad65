import { useEffect, useRef } from "preact/hooks";
import { href } from "../app/router";
import { Badge, Cost, Facts, Icon, Text, Tokens, Unknown } from "../ui";
import { Activity, LoopEvidence } from "./Activity";
import { liveHref } from "./address";
import { Control } from "./Control";
import { Burn, ContextFill, Elapsed, StateBadge } from "./parts";
import { looks, rateOf, type Standing } from "./standing";
import type { Instance, Subagent } from "./types";

/** One instance: why it stands as it does, what can be done about it, and what it has been doing. */
export function Detail({ standing }: { standing: Standing }) {
  const { instance, name, why, since, loop } = standing;
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <section class="card live-detail" aria-label="Selected agent">
      <div class="stack tight">
        <div class="live-split">
          <h2 ref={heading} tabIndex={-1}>
            <Text>{name}</Text>
          </h2>
          <a class="button quiet" href={liveHref()} aria-label="Close" title="Esc">
            <Icon name="close" />
          </a>
        </div>
        <div class="row">
          <StateBadge standing={standing} />
          <span class="muted small">
            for <Elapsed since={since} />
          </span>
        </div>
        {why && (
          <p>
            <Text>{why}</Text>
          </p>
        )}
        {instance.state === "waiting" && !instance.halt && !instance.host && (
          <p class="muted small">
            Answer it in its terminal:{" "}
            <code>
              amp focus <Text>{instance.id}</Text>
            </code>
          </p>
        )}
        {loop && <LoopEvidence loop={loop} />}
        {instance.host ? (
          <p class="muted small">
            It runs on <Text>{instance.host}</Text>. Only amp on that machine can halt or steer it.
          </p>
        ) : (
          <Control instance={instance} />
        )}
      </div>
      <About standing={standing} />
      {!!instance.subagents?.length && <Subagents subagents={instance.subagents} />}
      <div class="stack tight">
        <div class="live-split">
          <h3>Latest activity</h3>
          {instance.sessionId && <a href={href(["sessions", sessionName(instance)])}>Whole session</a>}
        </div>
        <Activity standing={standing} />
      </div>
    </section>
  );
}

/** Another host may have a session with the same id. */
const sessionName = ({ sessionId = "", host }: Instance) => (host ? `${sessionId}@${host}` : sessionId);

function About({ standing: { instance, agent } }: { standing: Standing }) {
  const { stats, terminal } = instance;
  const known = (text?: string) => (text ? <Text>{text}</Text> : undefined);
  const unmeasured = stats.totalTokens === 0;
  return (
    <Facts
      of={{
        Agent: known(agent),
        Host: known(instance.host),
        Id: known(instance.id),
        Task: known(instance.title),
        Folder: known(instance.projectPath),
        Branch: known(instance.branch),
        Model: known(instance.model) ?? <Unknown />,
        Terminal: known(terminal?.tmux ?? terminal?.tty),
        Context: <ContextFill context={instance.context} />,
        Tokens: (
          <>
            {!stats.usageKnown && !unmeasured && "at least "}
            <Tokens count={unmeasured ? null : stats.totalTokens} />
          </>
        ),
        Cost: <Cost of={stats} />,
        "Burn rate": <Burn of={{ costUsd: rateOf(instance) }} />,
      }}
    />
  );
}

function Subagents({ subagents }: { subagents: Subagent[] }) {
  return (
    <div class="stack tight">
      <h3>Subagents</h3>
      <ul class="plain stack tight">
        {subagents.map(({ id, role, title, state, totalTokens }) => (
          <li key={id} class="live-split">
            <Text class="truncate">{[role, title].filter(Boolean).join(": ") || id}</Text>
            <span class="num small">
              <Tokens count={totalTokens} /> tokens <Badge tone={looks[state].tone}>{looks[state].label}</Badge>
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}
