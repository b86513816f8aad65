import "./usage.css";

export { InsightView } from "./InsightView";
export { UsageView } from "./UsageView";
