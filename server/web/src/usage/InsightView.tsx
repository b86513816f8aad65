import { url, useFresh } from "../api";
import { setQuery, useRoute } from "../app/router";
import { Card, Cost, Empty, formatCost, formatCount, Loaded, Page, Segmented, Stat, Stats, Unknown } from "../ui";
import { periods } from "./choices";
import { Retention } from "./Retention";
import { chosen } from "./shared";
import { formatRate, ToolScores, ToolUse } from "./Tools";

interface Overview {
  totalSessions: number;
  successRate: number;
  avgCostPerSession: number | null;
  avgCostPerSuccess: number | null;
  costKnown: boolean;
  loopDetectionRate: number;
  avgToolsPerSession: number;
  totalSessionsChange: number;
  successRateChange: number;
  costPerSuccessChange: number | null;
  loopDetectionRateChange: number;
}

const spans = periods.filter((period) => period.days > 1);

export function InsightView() {
  const { value, days } = chosen(spans, useRoute().query.get("period"), periods[2]);
  const overview = useFresh<Overview>(url("/v1/analytics/overview", { from: value }));
  // The API reckons changes from zero where the period before had no session, so that is asked too.
  const before = useFresh<Overview>(url("/v1/analytics/overview", { from: `${2 * days}d`, to: value }));
  return (
    <Page
      title="Insight"
      subtitle="How sessions end, and which tools go with the good ones."
      actions={<Segmented label="Period" value={value} options={spans} onChange={(period) => setQuery({ period })} />}
    >
      <Loaded resource={overview}>
        {(present) =>
          present.totalSessions ? (
            <>
              <Figures present={present} before={before.data} days={days} />
              <div class="usage-pair">
                <ToolUse from={value} />
                <ToolScores />
              </div>
              <Retention days={days} />
            </>
          ) : (
            <Card>
              <Empty title={`No session began in the last ${days} days`}>
                Run an agent, or choose a longer period.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function Figures({ present, before, days }: { present: Overview; before?: Overview; days: number }) {
  const { costKnown } = present;
  const compared = Boolean(before?.totalSessions);
  const points = (size: number) => `${size.toFixed(1)} points`;
  const costChange = present.successRate && before?.successRate ? present.costPerSuccessChange : null;
  return (
    <div class="stack tight">
      <Stats>
        <Stat
          label="Sessions"
          hint={compared && <Change by={present.totalSessionsChange} least={0.05} format={formatRate} />}
        >
          {formatCount(present.totalSessions)}
        </Stat>
        <Stat
          label="Ended well"
          hint={compared && <Change by={present.successRateChange} least={0.05} format={points} good="up" />}
        >
          {formatRate(present.successRate)}
        </Stat>
        <Stat
          label="Had a loop"
          hint={compared && <Change by={present.loopDetectionRateChange} least={0.05} format={points} good="down" />}
        >
          {formatRate(present.loopDetectionRate)}
        </Stat>
        <Stat
          label="Cost per success"
          hint={compared && <Change by={costChange} least={0.005} format={formatCost} good="down" />}
        >
          {present.successRate ? (
            <Cost of={{ costUsd: present.avgCostPerSuccess, costKnown }} />
          ) : (
            <Unknown why="No session ended well" />
          )}
        </Stat>
        <Stat label="Cost per session">
          <Cost of={{ costUsd: present.avgCostPerSession, costKnown }} />
        </Stat>
        <Stat label="Tool calls per session">{present.avgToolsPerSession.toFixed(1)}</Stat>
      </Stats>
      <p class="muted small">
        {compared && `Changes are since the ${days} days before. `}
        {before && !compared && `The ${days} days before had no session to compare with. `}
        Loops count only if amp was running.
      </p>
    </div>
  );
}

interface ChangeProps {
  by: number | null;
  /** A smaller change shows as none. */
  least: number;
  format(size: number): string;
  good?: "up" | "down";
}

function Change({ by, least, format, good }: ChangeProps) {
  if (by === null)
    return <Unknown why="Both periods need a success, and a price for every call">Change unknown</Unknown>;
  if (Math.abs(by) < least) return <>No change</>;
  const way = by > 0 ? "up" : "down";
  return (
    <span class={good && (way === good ? "usage-better" : "usage-worse")}>
      {way === "up" ? "Up" : "Down"} {format(Math.abs(by))}
    </span>
  );
}
