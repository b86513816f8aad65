import { useLayoutEffect } from "preact/hooks";
import { Cost, plural, Text } from "../ui";
import { liveHref } from "./address";
import { Burn, ContextFill, Elapsed, StateBadge } from "./parts";
import { groups, rateOf, type Standing } from "./standing";

export const rowId = (instance: string) => `row-${instance}`;

/** Every instance, grouped by how much it needs its user. */
export function Roster({ standings, selected }: { standings: Standing[]; selected?: string }) {
  // A row that moves to another group is made anew, which would drop the keyboard's place.
  const focused = document.activeElement?.closest(".live-row")?.id;
  useLayoutEffect(() => {
    if (focused && document.activeElement === document.body)
      document.getElementById(focused)?.focus({ preventScroll: true });
  });
  return (
    <div class="stack live-roster">
      {groups.map((group) => {
        const members = standings.filter((standing) => standing.group === group);
        return (
          members.length > 0 && (
            <section key={group} class="stack tight" aria-label={group}>
              <h2>
                {group} <span class="muted">{members.length}</span>
              </h2>
              <ul class="card plain">
                {members.map((standing) => (
                  <Row key={standing.instance.id} standing={standing} selected={standing.instance.id === selected} />
                ))}
              </ul>
            </section>
          )
        );
      })}
    </div>
  );
}

function Row({ standing, selected }: { standing: Standing; selected: boolean }) {
  const { instance, name, agent, why, since, tone, group } = standing;
  const subagents = instance.subagents?.length ?? 0;
  const about = [instance.host, agent, instance.branch, subagents > 0 && plural(subagents, "subagent")];
  return (
    <li>
      <a
        id={rowId(instance.id)}
        class={`live-row tone-${tone} ${group === "Needs you" ? "urgent" : ""} ${instance.stale ? "stale" : ""}`}
        href={liveHref(instance.id)}
        aria-current={selected ? "true" : undefined}
      >
        <span class="live-state">
          <StateBadge standing={standing} />
          <span class="live-since small">
            for <Elapsed since={since} />
          </span>
        </span>
        <span class="live-what">
          <span class="truncate">
            <strong>
              <Text>{name}</Text>
            </strong>{" "}
            <Text class="muted small">{about.filter((part) => part && part !== name).join(" · ")}</Text>
          </span>
          <Text class="truncate live-why">{why}</Text>
        </span>
        <span class="live-context">
          <ContextFill context={instance.context} />
          <span class="muted small">context</span>
        </span>
        <span class="live-cost">
          <Cost of={instance.stats} />
          <span class="muted small">
            {instance.stats.costUsd === null || instance.stale ? "cost" : <Burn of={{ costUsd: rateOf(instance) }} />}
          </span>
        </span>
      </a>
    </li>
  );
}
