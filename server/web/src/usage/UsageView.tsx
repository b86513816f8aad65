import { url, useFresh, useIsHub } from "../api";
import { setQuery, useRoute } from "../app/router";
import {
  Button,
  Card,
  Cost,
  Empty,
  Field,
  formatCost,
  formatCount,
  formatDateTime,
  formatPercent,
  formatTokens,
  Loaded,
  Notice,
  Page,
  plural,
  Segmented,
  Stat,
  Stats,
  Text,
  Unknown,
  zone,
} from "../ui";
import { BarChart } from "../ui/chart";
import { Breakdown, CostliestSessions, Measured, TokenKinds } from "./Breakdown";
import { countDays, formatDay, isDay, today } from "./calendar";
import { type Choices, choicesOf, measures, periods, splits } from "./choices";
import { amount, isPartial, type Report, sharesOf, sum, type Timeline, timelineOf, unknownKey } from "./report";

export function UsageView() {
  const choices = choicesOf(useRoute().query);
  const { filter, split } = choices;
  const report = useFresh<Report>(
    url("/api/history/usage", { ...filter, by: "day", split: split.value, tz: zone, limit: 10_000 }),
  );
  return (
    <Page
      title="Usage"
      subtitle="Estimated at API prices. A subscription is billed differently."
      actions={
        <div class="usage-periods">
          <Segmented
            label="Period"
            value={choices.period}
            options={periods}
            onChange={(period) => setQuery({ period, since: "", until: "" })}
          />
        </div>
      }
    >
      <Toolbar {...choices} />
      <Loaded resource={report}>
        {(data) => (data.rows.length ? <Spending report={data} choices={choices} /> : <Nothing {...choices} />)}
      </Loaded>
    </Page>
  );
}

function Toolbar({ filter, measure, split }: Choices) {
  const isHub = useIsHub();
  const offered = splits.filter(({ value }) => value !== "host" || isHub || value === split.value);
  const dateField = (label: string, name: "since" | "until") => (
    <Field label={label}>
      <input
        type="date"
        value={filter[name]}
        onChange={({ currentTarget: { value } }) => {
          // While a year is being typed, the field holds 0002, 0020 and 0202.
          if (value && value < "1970") return;
          setQuery({ period: "all", since: filter.since, until: filter.until, [name]: value }, { replace: true });
        }}
      />
    </Field>
  );
  return (
    <div class="toolbar">
      <Segmented label="Measure" value={measure.value} options={measures} onChange={(m) => setQuery({ measure: m })} />
      <Segmented label="Split by" value={split.value} options={offered} onChange={(by) => setQuery({ by })} />
      {splits
        .filter(({ value }) => filter[value])
        .map(({ value, label }) => (
          <span key={value} class="usage-filter">
            <Button icon="close" title="Remove this filter" onClick={() => setQuery({ [value]: "" })}>
              {label}: <Text class="truncate">{filter[value]}</Text>
            </Button>
          </span>
        ))}
      <div class="usage-dates">
        {dateField("From", "since")}
        {dateField("To", "until")}
      </div>
    </div>
  );
}

function Nothing({ filter }: Choices) {
  return (
    <Card>
      {Object.values(filter).some(Boolean) ? (
        <Empty title="No model calls match">
          Choose a longer period, or <a href="#/usage?period=all">show all usage</a>.
        </Empty>
      ) : (
        <Empty title="No usage yet">
          Run an agent, and its calls appear here. If you have, <code>amp doctor</code> tells where amp looks.
        </Empty>
      )}
    </Card>
  );
}

function Spending({ report, choices }: { report: Report; choices: Choices }) {
  const { filter, measure, split } = choices;
  const shares = sharesOf(report, split.value, measure.value);
  const timeline = timelineOf(report, shares, filter.since, filter.until);
  const total = sum("", report.rows);
  return (
    <>
      <Totals report={report} timeline={timeline} />
      <Gaps report={report} since={filter.since} />
      {timeline.bars.length > 1 && <OverTime timeline={timeline} choices={choices} />}
      <Breakdown shares={shares} total={total} choices={choices} />
      <div class="columns">
        <CostliestSessions choices={choices} />
        <TokenKinds total={total} />
      </div>
    </>
  );
}

function Totals({ report, timeline: { first, last } }: { report: Report; timeline: Timeline }) {
  const total = sum("", report.rows);
  const days = countDays(first, [today(), last].toSorted().find((day) => day >= first) ?? last);
  const latest = report.rows.find((row) => row.key === today()) ?? sum("", []);
  const read = total.totalTokens - total.outputTokens;
  return (
    <Stats>
      <Stat label="Cost" hint={plural(total.requests, "model call")}>
        <Cost of={total} />
      </Stat>
      {days > 1 && (
        <Stat label="Per day" hint={`Mean of ${plural(days, "day")}`}>
          <Cost of={{ ...total, costUsd: total.costUsd && total.costUsd / days }} />
        </Stat>
      )}
      {first < today() && today() <= last && (
        <Stat label="Today" hint={plural(latest.requests, "model call")}>
          <Cost of={latest} />
        </Stat>
      )}
      <Stat label="Tokens" hint={total.totalTokens > 0 && `${formatTokens(total.outputTokens)} of them output`}>
        <Measured row={total} measure="tokens" />
      </Stat>
      <Stat label="From the cache" hint="Share of all input">
        {read ? formatPercent(total.cacheReadTokens / read) : <Unknown why="No input was reported" />}
      </Stat>
    </Stats>
  );
}

/** Tells what the figures leave out. */
function Gaps({ report: { totals, rows, prunedBefore }, since }: { report: Report; since: string }) {
  const undated = rows.find((row) => row.key === unknownKey);
  const pruned = prunedBefore && (!isDay(since) || Date.parse(`${since}T00:00`) < prunedBefore);
  const gaps = [
    totals.unpricedModels.length > 0 && (
      <p key="price">
        The cost leaves out <Text>{totals.unpricedModels.join(", ")}</Text>, for want of a price. Run{" "}
        <code>amp prices update</code>, or add your own to <code>prices.yaml</code>.
      </p>
    ),
    totals.unmeasuredRequests && (
      <p key="usage">Model calls that reported no usage: {formatCount(totals.unmeasuredRequests)}.</p>
    ),
    undated && <p key="time">Model calls with no time, which the chart leaves out: {formatCount(undated.requests)}.</p>,
    pruned && <p key="pruned">History before {formatDateTime(prunedBefore)} was pruned.</p>,
  ].filter(Boolean);
  return gaps.length > 0 && <Notice>{gaps}</Notice>;
}

function OverTime({ timeline, choices }: { timeline: Timeline; choices: Choices }) {
  const { first, last, grain, bars, series } = timeline;
  const measure = choices.measure.value;
  const title = `${choices.measure.label} per ${grain.unit.toLowerCase()}, by ${choices.split.value}`;
  return (
    <Card title={title} subtitle={`${formatDay(first)} to ${formatDay(last)}`}>
      <BarChart
        label={title}
        unit={grain.unit}
        bars={bars.map((bar) => ({
          label: grain.label(bar.key),
          tick: grain.tick(bar.key),
          partial: isPartial(bar, measure),
        }))}
        series={series.map(({ name, colour, cells }) => ({
          name,
          colour,
          values: cells.map((cell) => (cell ? amount(cell, measure) : 0)),
        }))}
        whole={measure === "tokens"}
        format={measure === "cost" ? formatCost : formatTokens}
        figure={(bar, index) => {
          const row = index === undefined ? bars[bar] : series[index]?.cells[bar];
          return row && <Measured row={row} measure={measure} />;
        }}
      />
    </Card>
  );
}
