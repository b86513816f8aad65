import type { Locator, Page } from "@playwright/test";
import { type Amp, expect, expectAccessible, open, test } from "./harness";

const dayMs = 86_400_000;
const markup = "<img src=x onerror=alert(1)>";

const stat = (page: Page, label: string) =>
  page.locator(".stat", { has: page.getByText(label, { exact: true }) }).locator("dd");
const rowsOf = (page: Page, table: string) =>
  page.getByRole("region", { name: table, exact: true }).locator("tbody tr");
const cellsOf = (row: Locator) => row.getByRole("cell");

/** Reports a session of one model call, of a million input tokens, and one tool call. */
function report(amp: Amp, traceId: string, model: string, at: number, end = "success") {
  const span = { traceId, startedAt: new Date(at).toISOString(), durationMs: 1000 };
  return amp.api("/v1/ingest", {
    sessionMeta: { agentId: "bot" },
    spans: [
      { ...span, spanId: "1", type: "llm", model, inputTokens: 1_000_000, outputTokens: 0 },
      { ...span, spanId: "2", type: "tool", name: markup, status: end === "success" ? "ok" : "error" },
      { ...span, spanId: "3", type: "system", name: `trace.${end}` },
    ],
  });
}

test.use({ locale: "en-US", timezoneId: "Pacific/Auckland" });

test("usage falls on the browser's days, and an unpriced model is never free", async ({ page, daemon }) => {
  await open(page, daemon, "#/usage?period=all");
  await expect(page.getByText("No usage yet")).toBeVisible();

  // gpt-4o takes $2.50 for a million tokens. Noon in London is the next day in Auckland.
  await report(daemon, "a", "gpt-4o", Date.parse("2026-03-01T12:00Z"));
  await report(daemon, "b", "gpt-4o", Date.parse("2026-03-03T12:00Z"));
  await report(daemon, "c", markup, Date.parse("2026-03-03T12:00Z"));
  await page.goto(`${daemon.url}/#/usage?since=2026-03-01&until=2026-03-04`);
  await expect(stat(page, "Cost")).toHaveText(["≥$5.00", "3 model calls"]);
  await expect(stat(page, "Per day")).toHaveText(["≥$1.25", "Mean of 4 days"]);
  await expect(page.getByText(`The cost leaves out ${markup}`)).toBeVisible();
  await expect(cellsOf(rowsOf(page, "Usage by model"))).toHaveText([
    ...["gpt-4o", "$5.00", "100%", "2M", "2"],
    ...[markup, "unknown", "unknown", "1M", "1"],
  ]);

  await page.getByText("Show as a table").click();
  await expect(cellsOf(rowsOf(page, "Cost per day, by model, as a table"))).toHaveText([
    ...["Wed, Mar 4", "≥$2.50", "$2.50", "unknown"],
    ...["Tue, Mar 3", "$0.00", "none", "none"],
    ...["Mon, Mar 2", "$2.50", "$2.50", "none"],
    ...["Sun, Mar 1", "$0.00", "none", "none"],
  ]);

  await page.getByRole("slider").focus();
  await expect(page.locator(".chart-reading")).toHaveText(`Wed, Mar 4≥$2.50${markup}unknowngpt-4o$2.50`);
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowRight");
  await expect(page.locator(".chart-reading")).toHaveText("Mon, Mar 2$2.50gpt-4o$2.50");
  await expect(page.locator("main img")).toHaveCount(0);

  await page.getByLabel("From", { exact: true }).fill("2025-10-01");
  await page.getByRole("slider", { name: "Cost per week, by model" }).focus();
  await expect(page.locator(".chart-reading")).toContainText("Week of Mar 2, 2026≥$5.00");
});

test("models past the last colour are summed as others", async ({ page, daemon }) => {
  for (let n = 0; n < 10; n++) await report(daemon, `t${n}`, `model-${n}`, Date.parse("2026-03-01T00:00Z"));
  await open(page, daemon, "#/usage?measure=tokens&since=2026-02-27&until=2026-03-01");
  await page.getByRole("slider").focus();
  await expect(page.locator(".chart-reading")).toContainText("Sun, Mar 110M3 others3M");
  await expect(rowsOf(page, "Usage by model")).toHaveCount(10);
});

test("a choice narrows usage, and survives a reload and Back", async ({ page, demo }) => {
  await open(page, demo, "#/usage");
  await page.getByRole("button", { name: "Agent", exact: true }).click();
  await page.getByRole("link", { name: "gemini-cli" }).click();
  await page.reload();
  await expect(rowsOf(page, "Usage by model")).toHaveText([/^gemini-2.5-pro.*100%/]);
  await page.goBack();
  await expect(rowsOf(page, "Usage by agent")).toHaveCount(5);
  await expect(rowsOf(page, "Costliest sessions")).toHaveCount(5);
  await page.getByRole("slider").focus();
  await expectAccessible(page);
});

test("insight compares only with a period that had sessions, and doubts a small sample", async ({ page, daemon }) => {
  await report(daemon, "a", "gpt-4o", Date.now() - dayMs);
  await report(daemon, "b", "gpt-4o", Date.now() - 3 * dayMs, "failure");
  await report(daemon, "c", "gpt-4o", Date.now() - 10 * dayMs);
  await open(page, daemon, "#/insight");
  await expect(page.getByText("The 30 days before had no session")).toBeVisible();
  await expect(stat(page, "Ended well")).toHaveText(["66.7%"]);

  await page.getByRole("button", { name: "7 days" }).click();
  await expect(stat(page, "Ended well")).toHaveText(["50%", "Down 50.0 points"]);
  await expect(stat(page, "Cost per success")).toHaveText(["$5.00", "Up $2.50"]);
  await expect(cellsOf(rowsOf(page, "Calls of each tool"))).toHaveText([markup, "2", "50%", "0%", "1.0s"]);
  await expect(cellsOf(rowsOf(page, "Score of each tool"))).toHaveText([markup, /guessed/, "3", "too few"]);
  await expect(page.getByText("100% came back")).toBeVisible();
});

test("insight needs the token, and is accessible", async ({ page, demo }) => {
  await page.goto(`${demo.url}/#/insight`);
  await expect(page.getByText("amp open").first()).toBeVisible();
  await open(page, demo, "#/insight");
  await page.reload();
  await expect(rowsOf(page, "Score of each tool").first()).toBeVisible();
  await expect(page.getByRole("slider", { name: "Agents per day" })).toBeVisible();
  await expectAccessible(page);
});
