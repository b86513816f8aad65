export * from "./BarChart";
export type { Bar, Series } from "./plot";
