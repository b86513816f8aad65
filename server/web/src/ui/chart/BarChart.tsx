import "uplot/dist/uPlot.min.css";
import "./chart.css";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type uPlot from "uplot";
import { theme } from "../../app/theme";
import { visible } from "../format";
import { Table } from "../Table";
import { Text } from "../values";
import { type Drawing, plot, rightMargin } from "./plot";

interface Props extends Drawing {
  label: string;
  /** What a bar is, such as "Day". */
  unit: string;
  /** A bar's figure for one series or, with none, in all. It is undefined where the series has no part in the bar. */
  figure(bar: number, series?: number): ComponentChildren;
}

export function Swatch({ colour }: { colour: number }) {
  return <span class="swatch" style={{ background: `var(--series-${colour})` }} />;
}

/** Stacked bars, read by pointer, by arrow keys, or as a table. */
export function BarChart(props: Props) {
  const { label, bars, series } = props;
  const host = useRef<HTMLDivElement>(null);
  const chart = useRef<uPlot>();
  const [chosen, choose] = useState<number>();
  const [tabled, setTabled] = useState(false);

  useLayoutEffect(() => {
    if (host.current) chart.current = plot(host.current, props);
    return () => chart.current?.destroy();
  }, [JSON.stringify([label, bars, series]), theme.use()]);

  const last = bars.length - 1;
  const within = (index: number) => Math.min(last, Math.max(0, index));
  const point = (event: PointerEvent) => {
    const area = chart.current?.over.getBoundingClientRect();
    if (area) choose(within(Math.floor(((event.clientX - area.left) / area.width) * bars.length)));
  };
  const step = (event: KeyboardEvent) => {
    if (event.key === "Escape") choose(undefined);
    const at = chosen ?? last;
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(within(to));
  };

  return (
    <figure class="stack tight">
      <div class="chart">
        <div
          ref={host}
          role="slider"
          tabIndex={0}
          aria-label={label}
          aria-valuemin={0}
          aria-valuemax={last}
          aria-valuenow={within(chosen ?? last)}
          aria-valuetext={bars[within(chosen ?? last)]?.label}
          onPointerMove={point}
          onPointerDown={point}
          onPointerLeave={(event) => event.pointerType === "mouse" && choose(undefined)}
          onFocus={() => choose((at) => at ?? last)}
          onBlur={() => choose(undefined)}
          onKeyDown={step}
        />
        <div aria-live="polite">
          {chosen !== undefined && chart.current && (
            <Reading {...props} at={within(chosen)} area={chart.current.over} />
          )}
        </div>
      </div>
      <figcaption class="chart-legend">
        {series.map(({ name, colour }) => (
          <span key={colour} class="chart-name">
            <Swatch colour={colour} />
            <Text class="truncate">{name}</Text>
          </span>
        ))}
        {bars.some((bar) => bar.partial) && <span>+ leaves out what is unknown</span>}
      </figcaption>
      <details class="chart-table" onToggle={(event) => setTabled(event.currentTarget.open)}>
        <summary>Show as a table</summary>
        {tabled && <Figures {...props} />}
      </details>
    </figure>
  );
}

/** Marks one bar, and lists its parts from the top down, on the side that has more room. */
function Reading({ bars, series, figure, at, area }: Props & { at: number; area: HTMLElement }) {
  // In shares of the width, so that it keeps its place when the window is resized.
  const width = `(100% - ${area.offsetLeft + rightMargin}px) / ${bars.length}`;
  const left = `${area.offsetLeft}px + ${at} * ${width}`;
  const band = { left: `calc(${left})`, width: `calc(${width})`, top: area.offsetTop, height: area.offsetHeight };
  const beside = at < bars.length / 2 ? `${left} + ${width} + 8px` : `${left} - 8px - 16rem`;
  return (
    <>
      <div class="chart-band" style={band} />
      <div class="chart-reading" style={{ left: `clamp(0px, ${beside}, 100% - 16rem)` }}>
        <strong>{bars[at]?.label}</strong>
        <strong>{figure(at)}</strong>
        {series
          .map(({ name, colour }, index) => ({ name, colour, value: figure(at, index) }))
          .filter(({ value }) => value !== undefined)
          .reverse()
          .flatMap(({ name, colour, value }) => [
            <span key={colour} class="chart-name">
              <Swatch colour={colour} />
              <Text class="truncate">{name}</Text>
            </span>,
            <span key={-colour}>{value}</span>,
          ])}
      </div>
    </>
  );
}

function Figures({ label, unit, bars, series, figure }: Props) {
  const none = <span class="muted">none</span>;
  return (
    <Table
      label={`${label}, as a table`}
      rows={[...bars.keys()].reverse()}
      columns={[
        { header: unit, cell: (bar) => <span class="num">{bars[bar]?.label}</span> },
        { header: "Total", numeric: true, cell: (bar) => figure(bar) },
        ...series.map(({ name }, index) => ({
          header: visible(name),
          numeric: true,
          cell: (bar: number) => figure(bar, index) ?? none,
        })),
      ]}
    />
  );
}
