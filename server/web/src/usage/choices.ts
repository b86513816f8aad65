import { addDays, isDay, today } from "./calendar";
import { chosen } from "./shared";

export const periods = [
  { value: "today", label: "Today", days: 1 },
  { value: "7d", label: "7 days", days: 7 },
  { value: "30d", label: "30 days", days: 30 },
  { value: "90d", label: "90 days", days: 90 },
  { value: "all", label: "All", days: 0 },
] as const;

export const measures = [
  { value: "cost", label: "Cost" },
  { value: "tokens", label: "Tokens" },
] as const;

export const splits = [
  { value: "model", label: "Model" },
  { value: "agent", label: "Agent" },
  { value: "project", label: "Project" },
  { value: "host", label: "Host" },
] as const;

/** Reads what the Usage view's address asks for. Dates outrank a period. */
export function choicesOf(query: URLSearchParams) {
  const day = (name: string) => [query.get(name) ?? ""].find(isDay) ?? "";
  const dated = Boolean(day("since") || day("until"));
  const period = chosen(periods, query.get("period"), periods[2]);
  return {
    period: dated ? "" : period.value,
    measure: chosen(measures, query.get("measure"), measures[0]),
    split: chosen(splits, query.get("by"), splits[0]),
    filter: {
      since: dated || !period.days ? day("since") : addDays(today(), 1 - period.days),
      until: day("until"),
      model: query.get("model") ?? "",
      host: query.get("host") ?? "",
      agent: query.get("agent") ?? "",
      project: query.get("project") ?? "",
    },
  };
}

export type Choices = ReturnType<typeof choicesOf>;
