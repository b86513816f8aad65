import uPlot from "uplot";

export interface Bar {
  /** Names the bar in full, and `tick` briefly, for the axis. */
  label: string;
  tick: string;
  /** The bar leaves something out, and gets a "+" on top. */
  partial?: boolean;
}

export interface Series {
  name: string;
  /** The N of --series-N. */
  colour: number;
  /** One for each bar. */
  values: number[];
}

export interface Drawing {
  bars: Bar[];
  series: Series[];
  /** Writes a value on the axis. */
  format(value: number): string;
  /** The values are counts, so the axis has no fractions. */
  whole?: boolean;
}

/** Leaves room for the last label of the axis. */
export const rightMargin = 26;
const height = 240;
const barShare = 0.72;
const widestBar = 56;
const tickRoom = 72;
const steps = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/** The height that each series reaches on top of those before it. */
function stack(series: Series[]): number[][] {
  let below: number[] = [];
  return series.map(({ values }) => {
    below = values.map((value, index) => value + (below[index] ?? 0));
    return below;
  });
}

/** Draws stacked bars in the present theme's colours, and follows the host's width until `destroy`. */
export function plot(host: HTMLElement, { bars, series, format, whole }: Drawing): uPlot {
  const style = getComputedStyle(host);
  const token = (name: string) => style.getPropertyValue(name);
  const axis = { stroke: token("--text-muted"), font: `12px ${token("--font")}`, ticks: { show: false } };
  const tops = stack(series);
  const totals = tops.at(-1) ?? [];
  const tallest = Math.max(whole ? 1 : 0.02, ...totals);
  const paths = uPlot.paths.bars?.({ size: [barShare, widestBar] });

  // A line of the surface's colour parts two series, for those who cannot tell their colours apart.
  const markBars = ({ ctx, bbox, valToPos }: uPlot) => {
    const scale = devicePixelRatio;
    const width = Math.min((bbox.width / bars.length) * barShare, widestBar * scale) + 2;
    ctx.save();
    ctx.font = `600 ${12 * scale}px ${token("--font")}`;
    ctx.textAlign = "center";
    ctx.textBaseline = "bottom";
    bars.forEach((bar, index) => {
      const x = valToPos(index, "x", true);
      const total = totals[index] ?? 0;
      ctx.fillStyle = token("--surface");
      for (const top of tops.map((each) => each[index] ?? 0)) {
        if (top > 0 && top < total) ctx.fillRect(x - width / 2, Math.round(valToPos(top, "y", true)), width, scale);
      }
      ctx.fillStyle = token("--text-muted");
      if (bar.partial) ctx.fillText("+", x, valToPos(total, "y", true));
    });
    ctx.restore();
  };

  const resizing = new ResizeObserver(() => chart.setSize({ width: host.clientWidth, height }));
  const chart = new uPlot(
    {
      width: host.clientWidth,
      height,
      padding: [12, rightMargin, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: [-0.5, bars.length - 0.5] }, y: { range: [0, tallest * 1.08] } },
      axes: [
        {
          ...axis,
          size: 28,
          grid: { show: false },
          splits: ({ bbox }) => {
            const every = Math.ceil((bars.length * tickRoom * devicePixelRatio) / Math.max(1, bbox.width));
            return [...bars.keys()].filter((index) => (bars.length - 1 - index) % every === 0);
          },
          values: (_, indexes) => indexes.map((index) => bars[index]?.tick ?? ""),
        },
        {
          ...axis,
          size: 18 + 7 * format(tallest).length,
          space: 44,
          incrs: whole ? steps : steps.map((step) => step / 100),
          grid: { stroke: token("--border"), width: 1 },
          values: (_, values) => values.map(format),
        },
      ],
      // The tallest is drawn first, and each lower one over it.
      series: [
        {},
        ...series
          .map(({ colour }) => ({ fill: token(`--series-${colour}`), width: 0, paths, points: { show: false } }))
          .reverse(),
      ],
      hooks: { draw: [markBars], destroy: [() => resizing.disconnect()] },
    },
    [[...bars.keys()], ...tops.toReversed()],
    host,
  );
  resizing.observe(host);
  return chart;
}
