import { Page } from "../ui";

export function LiveView() {
  return <Page title="Live" />;
}
