import { url } from "./client";
import { useFresh } from "./resource";
import type { UsagePage } from "./types";

/** What filters and reports call the host of whatever was not forwarded. */
export const localHost = "local";

/** Whether history has another machine's usage. Until it does, the page says nothing of hosts. */
export function useIsHub(): boolean {
  const report = useFresh<UsagePage>(url("/api/history/usage", { by: "host", limit: 2, wait: "false" }));
  return report.data?.rows.some((row) => row.key !== localHost) ?? false;
}
