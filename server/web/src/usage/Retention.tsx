import { url, useFresh } from "../api";
import { Card, formatCount, Loaded, plural, zone } from "../ui";
import { BarChart } from "../ui/chart";
import { addDays, daily, startsOf, today } from "./calendar";
import { formatRate } from "./Tools";

interface Day {
  date: string;
  uniqueAgents: number;
  returningAgents: number;
}

/** The share of each active day's agents that ran on the next one, over the days from `first`. */
function overallRate(active: Day[], first: string): number | undefined {
  let could = 0;
  let did = 0;
  active.forEach((day, index) => {
    const before = active[index - 1];
    if (!before || day.date < first) return;
    could += before.uniqueAgents;
    did += day.returningAgents;
  });
  return could ? (100 * did) / could : undefined;
}

export function Retention({ days }: { days: number }) {
  const resource = useFresh<Day[]>(url("/v1/analytics/retention", { days: days + 1, tz: zone }));
  const first = addDays(today(), 1 - days);
  const rate = overallRate(resource.data ?? [], first);
  const chart = (active: Day[]) => {
    const dates = startsOf(daily, first, today());
    const found = dates.map((date) => active.find((day) => day.date === date));
    const series = [
      { name: "Returning", colour: 1, values: found.map((day) => day?.returningAgents ?? 0) },
      { name: "Others", colour: 8, values: found.map((day) => (day ? day.uniqueAgents - day.returningAgents : 0)) },
    ];
    return (
      <BarChart
        label="Agents per day"
        unit={daily.unit}
        bars={dates.map((date) => ({ label: daily.label(date), tick: daily.tick(date) }))}
        series={series}
        whole
        format={formatCount}
        figure={(bar, index) =>
          index === undefined
            ? plural(found[bar]?.uniqueAgents ?? 0, "agent")
            : formatCount(series[index]?.values[bar] ?? 0)
        }
      />
    );
  };
  return (
    <Card
      title="Retention"
      subtitle="An agent is one type in one project, or a trace's identity. It returns if it also ran on the active day before."
      actions={rate !== undefined && <strong>{formatRate(rate)} came back</strong>}
    >
      <Loaded resource={resource}>{chart}</Loaded>
    </Card>
  );
}
