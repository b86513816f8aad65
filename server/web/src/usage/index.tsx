import { Page } from "../ui";

export function UsageView() {
  return <Page title="Usage" />;
}

export function InsightView() {
  return <Page title="Insight" />;
}
