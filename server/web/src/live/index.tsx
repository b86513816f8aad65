import "./live.css";
import { useEffect } from "preact/hooks";
import { navigate, useRoute } from "../app/router";
import { Card, Cost, Empty, formatTokens, Loading, Page, plural, SignIn, Stat, Stats } from "../ui";
import { Detail } from "./Detail";
import { connection, type Live, live } from "./feed";
import { Burn, Elapsed } from "./parts";
import { Quotas } from "./Quotas";
import { Roster, rowId } from "./Roster";
import { burnRate, type Standing, standings } from "./standing";

/** #/live, and #/live/ID with one instance open. */
export function LiveView() {
  const now = live.use();
  const link = connection.use();
  return (
    <Page title="Live">
      {link === "locked" && <SignIn to="see your agents" />}
      {link === "connecting" && <Loading />}
      {link === "lost" && !now && <Empty title="Nothing to show until amp answers" />}
      {now && <Board now={now} />}
    </Page>
  );
}

function Board({ now }: { now: Live }) {
  const [, selected] = useRoute().path;
  const all = standings(now);
  const open = all.find(({ instance }) => instance.id === selected);
  useEscape(selected);
  return (
    <div class={selected ? "stack live-selecting" : "stack"}>
      <Totals now={now} all={all} />
      <div class="live-board">
        {all.length > 0 ? (
          <Roster standings={all} selected={selected} />
        ) : (
          <Card>
            <Empty title="No agent is running">
              Start one as you always do, and it appears here. If it does not, <code>amp doctor</code> says why.
            </Empty>
          </Card>
        )}
        {open && <Detail key={selected} standing={open} />}
        {selected && !open && (
          <Card>
            <Empty title="This agent is not running">
              Find what it did under <a href="#/sessions">Sessions</a>, or <a href="#/live">close this</a>.
            </Empty>
          </Card>
        )}
        {!selected && now.summary.quota.length > 0 && <Quotas quotas={now.summary.quota} />}
      </div>
    </div>
  );
}

/** Esc closes the open instance, unless a hint would be lost. Closing it leads back to its row. */
function useEscape(selected: string | undefined): void {
  useEffect(() => {
    if (!selected) return;
    const close = (event: KeyboardEvent) => {
      if (event.key === "Escape" && !document.querySelector("textarea")?.value) navigate("#/live");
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
  const working = instances.filter(({ state }) => state === "thinking" || state === "executing");
  const perMinute = instances.reduce((sum, { stats }) => sum + stats.tokensPerMinute, 0);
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
      <Stat label="At work" hint={`of ${plural(instances.length, "agent")}`}>
        {working.length}
      </Stat>
      <Stat label="Cost so far" hint={summary.totalTokens > 0 && `${formatTokens(summary.totalTokens)} tokens`}>
        <Cost of={instances.length > 0 ? summary : { costUsd: 0 }} />
      </Stat>
      <Stat label="Burn rate" hint={perMinute > 0 && `${formatTokens(perMinute)} tokens/min`}>
        <Burn of={burnRate(instances)} />
      </Stat>
    </Stats>
  );
}
