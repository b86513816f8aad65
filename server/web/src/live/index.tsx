import "./live.css";
import { useEffect } from "preact/hooks";
import { localHost } from "../api";
import { navigate, setQuery, useRoute } from "../app/router";
import { Card, Cost, Empty, formatTokens, Loading, Page, plural, Select, SignIn, Stat, Stats, visible } from "../ui";
import { liveHref } from "./address";
import { Detail } from "./Detail";
import { connection, type Live, live } from "./feed";
import { Burn, Elapsed } from "./parts";
import { Quotas } from "./Quotas";
import { Roster, rowId } from "./Roster";
import { burnRate, type Standing, standings } from "./standing";
import type { Instance } from "./types";

/** #/live, and #/live/ID with one instance open. */
export function LiveView() {
  const now = live.use();
  const link = connection.use();
  return (
    <Page title="Live" actions={now && <HostChoice instances={now.instances} />}>
      {link === "locked" && <SignIn to="see your agents" />}
      {link === "connecting" && <Loading />}
      {link === "lost" && !now && <Empty title="Nothing to show until amp answers" />}
      {now && <Board now={now} />}
    </Page>
  );
}

const hostOf = (instance: Instance) => instance.host ?? localHost;

/** Shows only on a hub. */
function HostChoice({ instances }: { instances: Instance[] }) {
  const chosen = useRoute().query.get("host") ?? "";
  if (!chosen && !instances.some(({ host }) => host)) return null;
  const hosts = [...new Set([chosen, ...instances.map(hostOf)])].filter(Boolean).sort((a, b) => a.localeCompare(b));
  const options = [{ value: "", label: "All" }, ...hosts.map((value) => ({ value, label: visible(value) }))];
  return <Select label="Host" value={chosen} options={options} onChange={(host) => setQuery({ host })} />;
}

/** What the instances of one host have used. Two that share a session both count it. */
function usageOf(instances: Instance[]) {
  const costs = instances.flatMap(({ stats }) => stats.costUsd ?? []);
  return {
    totalTokens: instances.reduce((sum, { stats }) => sum + stats.totalTokens, 0),
    costUsd: costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) : null,
    costKnown: instances.every(({ stats }) => stats.costKnown || stats.requestCount === 0),
  };
}

function Board({ now: everywhere }: { now: Live }) {
  const { path, query } = useRoute();
  const [, selected] = path;
  const host = query.get("host");
  const instances = everywhere.instances.filter((instance) => !host || hostOf(instance) === host);
  const now = host
    ? { ...everywhere, instances, summary: { ...everywhere.summary, ...usageOf(instances) } }
    : everywhere;
  const all = standings(now);
  const open = (host ? standings(everywhere) : all).find(({ instance }) => instance.id === selected);
  useEscape(selected);
  return (
    <div class={selected ? "stack live-selecting" : "stack"}>
      <Totals now={now} all={all} />
      <div class="live-board">
        {all.length > 0 ? (
          <Roster standings={all} selected={selected} />
        ) : (
          <Card>
            <Empty title={host ? "No agent is running on this host" : "No agent is running"}>
              Start one as you always do, and it appears here. If it does not, <code>amp doctor</code> says why.
            </Empty>
          </Card>
        )}
        {open && <Detail key={selected} standing={open} />}
        {selected && !open && (
          <Card>
            <Empty title="This agent is not running">
              Find what it did under <a href="#/sessions">Sessions</a>, or <a href={liveHref()}>close this</a>.
            </Empty>
          </Card>
        )}
        {!selected && !host && now.summary.quota.length > 0 && <Quotas quotas={now.summary.quota} />}
      </div>
    </div>
  );
}

/** Esc closes the open instance, unless a hint would be lost. Closing it leads back to its row. */
function useEscape(selected: string | undefined): void {
  useEffect(() => {
    if (!selected) return;
    const close = (event: KeyboardEvent) => {
      if (event.key === "Escape" && !document.querySelector("textarea")?.value) navigate(liveHref());
    };
    addEventListener("keydown", close);
    return () => {
      removeEventListener("keydown", close);
      if (document.activeElement === document.body) document.getElementById(rowId(selected))?.focus();
    };
  }, [selected]);
}

function Totals({ now: { instances, summary }, all }: { now: Live; all: Standing[] }) {
  const waiting = all.filter(({ group }) => group === "Needs you");
  const current = instances.filter(({ stale }) => !stale);
  const stale = instances.length - current.length;
  const working = current.filter(({ state }) => state === "thinking" || state === "executing");
  const perMinute = current.reduce((sum, { stats }) => sum + stats.tokensPerMinute, 0);
  return (
    <Stats>
      <Stat
        label="Waiting for you"
        hint={
          waiting[0] ? (
            <>
              longest for <Elapsed since={waiting[0].since} />
            </>
          ) : (
            "nothing to answer"
          )
        }
      >
        {waiting.length}
      </Stat>
      <Stat label="At work" hint={`of ${plural(instances.length, "agent")}${stale ? `, ${stale} stale` : ""}`}>
        {working.length}
      </Stat>
      <Stat label="Cost so far" hint={summary.totalTokens > 0 && `${formatTokens(summary.totalTokens)} tokens`}>
        <Cost of={instances.length > 0 ? summary : { costUsd: 0 }} />
      </Stat>
      <Stat label="Burn rate" hint={perMinute > 0 && `${formatTokens(perMinute)} tokens/min`}>
        <Burn of={burnRate(current)} />
      </Stat>
    </Stats>
  );
}
