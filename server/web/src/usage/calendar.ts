// A day is "2026-03-09", in the browser's zone. Reckoning is done in UTC, where every day is as long.

const dayMs = 86_400_000;
const maxBars = 100;

const dayAt = (ms: number) => new Date(ms).toISOString().slice(0, 10);
export const isDay = (text: string) => /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
export const addDays = (day: string, count: number) => dayAt(Date.parse(day) + count * dayMs);
export const countDays = (first: string, last: string) => (Date.parse(last) - Date.parse(first)) / dayMs + 1;
export const today = () => dayAt(Date.now() - new Date().getTimezoneOffset() * 60_000);

function writer(options: Intl.DateTimeFormatOptions) {
  const format = new Intl.DateTimeFormat(undefined, { ...options, timeZone: "UTC" });
  return (day: string) => format.format(Date.parse(day));
}

const short = writer({ month: "short", day: "numeric" });
const month = writer({ month: "short", year: "numeric" });
export const formatDay = writer({ dateStyle: "medium" });

/** How much time one bar stands for. */
export interface Grain {
  unit: string;
  days: number;
  /** The first day of the bar that a day is in. */
  start(day: string): string;
  label(start: string): string;
  tick(start: string): string;
}

const yearly: Grain = {
  unit: "Year",
  days: 366,
  start: (day) => `${day.slice(0, 4)}-01-01`,
  label: (day) => day.slice(0, 4),
  tick: (day) => day.slice(0, 4),
};
export const daily: Grain = {
  unit: "Day",
  days: 1,
  start: (day) => day,
  label: writer({ weekday: "short", month: "short", day: "numeric" }),
  tick: short,
};
const grains: Grain[] = [
  daily,
  {
    unit: "Week",
    days: 7,
    start: (day) => addDays(day, -((new Date(day).getUTCDay() + 6) % 7)),
    label: (day) => `Week of ${formatDay(day)}`,
    tick: short,
  },
  { unit: "Month", days: 31, start: (day) => `${day.slice(0, 7)}-01`, label: month, tick: month },
];

/** The finest grain at which the days fit in a chart. */
export function grainFor(first: string, last: string): Grain {
  return grains.find((grain) => countDays(first, last) <= grain.days * maxBars) ?? yearly;
}

/** The start of every bar from one day to another, those with nothing in them too. */
export function startsOf(grain: Grain, first: string, last: string): string[] {
  const starts = [grain.start(first)];
  for (let at = grain.start(first); at < grain.start(last); starts.push(at)) at = grain.start(addDays(at, grain.days));
  return starts;
}
