import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { eventfulLog, longLog } from "./auditLog";
import { type Amp, expect, expectAccessible, open, test } from "./harness";
import { manyTurns, transcript } from "./transcript";

/** Imports a log, and opens one of its session's tabs. */
async function openLog(page: Page, amp: Amp, content: string, address: string): Promise<void> {
  await amp.api("/api/import/mcp", { files: [{ content }] });
  await open(page, amp, `#/sessions/${address}`);
}

const items = (page: Page, name: string) => page.getByRole("list", { name, exact: true }).getByRole("listitem");
const eventRows = (page: Page) => page.getByRole("region", { name: "Events", exact: true }).getByRole("listitem");

test("tokens are split by prompt, and a cost with no price is unknown", async ({ page, daemon }) => {
  await openLog(page, daemon, eventfulLog("checkout"), "checkout/tokens");
  const rows = page.getByRole("region", { name: "Tokens by prompt" }).getByRole("row");
  await expect(rows.nth(1)).toContainText(/rounded twice50K\$0\.17/);
  await expect(rows.nth(2)).toContainText("5Kunknown");
  await expect(page.getByText("Costs below leave out 1 call with no price.")).toBeVisible();
  await expectAccessible(page);

  await rows.getByRole("link", { name: "3 calls" }).click();
  await expect(eventRows(page)).toHaveText([/12,000 tokens/, /30,000 tokens/, /8,000 tokens/]);
});

test("a call that states no cost is priced as the session's header prices it", async ({ page, daemon }) => {
  const log = eventfulLog("checkout").replaceAll(/,"estimated_cost_usd":[\d.]+/g, "");
  await openLog(page, daemon, log, "checkout/tokens");
  await expect(page.getByRole("row", { name: /rounded twice/ })).toContainText("50K$0.17");
  await expect(page.getByText("Costs below leave out 1 call with no price.")).toBeVisible();
  expect(JSON.stringify(await daemon.api("/api/sessions/checkout/export"))).not.toContain("estimated_cost_usd");
});

test("an event leads to its place in the conversation, and a model call to the waterfall", async ({ page, daemon }) => {
  await daemon.api("/api/ingest", { raw: transcript("watched", manyTurns(3)) });
  await openLog(page, daemon, eventfulLog("checkout"), "");
  for (const [address, tab, step] of [
    ["watched/events?q=vet+./part2", "conversation", "go vet ./part2"],
    ["watched/events?kind=Model+call", "waterfall", "claude-sonnet-4-5"],
    ["checkout/events?q=Read+src/cart.ts", "conversation", "src/cart.ts"],
    ["checkout/events?kind=Network+egress", "conversation", /./],
  ] as const) {
    await page.goto(`${daemon.url}/#/sessions/${address}`);
    await eventRows(page).first().getByRole("link").click();
    await page.getByRole("link", { name: `Show in the ${tab}` }).click();
    await expect(page.locator("[aria-current=location]")).toContainText(step);
  }
});

test("subagents hang from their parents, and the chosen one outlasts a reload", async ({ page, daemon }) => {
  await openLog(page, daemon, eventfulLog("checkout"), "checkout/subagents");
  const agents = items(page, "Agents");
  await expect(agents).toHaveText([/^main/, /^scoutunder main/, /^readerunder scout/, /^testerunder mainFailed/]);
  const corners = await agents.evaluateAll((boxes) => boxes.map((box) => box.getBoundingClientRect()));
  const rank = (side: "x" | "y") =>
    corners.map((box) => [...new Set(corners.map((other) => other[side]))].indexOf(box[side]));
  expect([rank("x"), rank("y")]).toEqual([
    [0, 1, 2, 1],
    [0, 0, 0, 1],
  ]);

  await agents.getByRole("link", { name: /^tester/ }).press("Enter");
  await page.reload();
  await expect(page.getByRole("heading", { name: "tester" })).toBeVisible();
  await expect(page.getByText("A check failed", { exact: true })).toBeVisible();
  await expect(page.getByText(/^About \d+,\d{3} tokens went/).first()).toBeVisible();
  await expectAccessible(page);
});

test("each statement of the Trust View has its basis, and leads to its events", async ({ page, daemon }) => {
  await openLog(page, daemon, eventfulLog("checkout"), "checkout/trust");
  await expect(items(page, "Safety modes").filter({ hasText: "No telemetry" })).toHaveText(/^Fail.*Self-reported/);
  await expect(items(page, "Transparency")).toContainText(['<img src=x onerror="document.title=1"> \ufffdevil']);
  await expect(page.locator("main img")).toHaveCount(0);
  const row = page.getByRole("row", { name: /metrics\.example\.com/ });
  await expect(row).toContainText("2.05 kBunknownSelf-reported");
  await expectAccessible(page);

  await row.getByRole("link", { name: "1 event" }).click();
  await expect(eventRows(page).locator("pre")).toContainText('"bytes_out": 2048');
  await expect(eventRows(page).locator("pre")).toBeInViewport();
  await expectAccessible(page);
  await page.goBack();
  await expect(row).toBeVisible();
});

test("the evidence graph leads from a prompt, through a file, to the event", async ({ page, daemon }) => {
  await openLog(page, daemon, eventfulLog("checkout"), "checkout/trust?view=graph");
  await expect(page.getByRole("link", { name: "src/tax.ts" })).toBeVisible();
  await page.getByRole("link", { name: /^<img/ }).click();
  await expect(page.getByRole("link", { name: "src/tax.ts" })).toHaveCount(0);
  await page.getByRole("link", { name: "src/cart.ts" }).click();
  await expect(items(page, "Evidence")).toHaveCount(3);
  await expectAccessible(page);

  await items(page, "Evidence").filter({ hasText: "writes this" }).getByRole("link").click();
  await expect(page.getByRole("link", { expanded: true })).toContainText("Edit · src/cart.ts");
});

test("an imported log cannot pass its events off as observed", async ({ page, daemon }) => {
  const claiming = eventfulLog("checkout").replaceAll('"schema_version"', '"basis":"observed","schema_version"');
  await openLog(page, daemon, claiming, "checkout/events?kind=Network+egress");
  await expect(eventRows(page)).toHaveText([/metrics\.example\.comSelf-reported$/]);
});

test("a long log opens at the event that the address names, and draws little", async ({ page, daemon }) => {
  await openLog(page, daemon, longLog("long", 3000), "long/events?event=long-2750");
  const chosen = page.getByRole("link", { expanded: true });
  await expect(chosen).toContainText("src/part2750.ts");
  await expect(chosen).toBeInViewport();
  expect(await eventRows(page).count()).toBeLessThan(60);

  await page.getByLabel("Find in events").fill("edit PART1234.ts");
  await expect(eventRows(page)).toHaveText([/src\/part1234\.ts/]);

  await page.goto(`${daemon.url}/#/sessions/long/trust?view=graph&page=3`);
  await expect(page.getByRole("link", { name: /^Step/ })).toHaveText([25, 26, 27, 28, 29, 30].map((n) => `Step ${n}`));
  await expect(page.getByRole("link", { name: /^src/ })).toHaveCount(5);
});

test("a follow-up is copied and downloaded as the API gives it", async ({ page, daemon }) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await openLog(page, daemon, eventfulLog("checkout"), "checkout/follow-ups");
  await page.getByLabel("Strictness").selectOption("hard");
  await expect(page.locator("pre")).toContainText("only once the user agrees");
  const { artifacts } = await daemon.api<{ artifacts: { skill_draft: string; rule_spec: object }[] }>(
    "/api/followup/generate",
    { session_id: "checkout", mode: "session", strictness: "hard" },
  );
  await page.getByRole("button", { name: "Copy", exact: true }).click();
  await expect(page.getByText("Copied")).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(artifacts[0]?.skill_draft);
  await expectAccessible(page);

  await page.getByRole("button", { name: "Rule" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download" }).click();
  expect(JSON.parse(readFileSync(await (await download).path(), "utf8"))).toEqual(artifacts[0]?.rule_spec);
});

test("a bare session says what each tab lacks, and its subagents appear as it grows", async ({ page, daemon }) => {
  const bare = { id: "e1", session_id: "bare", ts: new Date().toISOString(), kind: "note" };
  await openLog(page, daemon, JSON.stringify(bare), "bare/events?event=e1");
  await expect(page.getByRole("link", { expanded: true })).toContainText("Note");
  for (const [tab, says] of [
    ["Tokens", "No token counts"],
    ["Trust", "amp saw none of this session's traffic"],
    ["Subagents", "No subagents"],
  ] as const) {
    await page.getByRole("link", { name: tab, exact: true }).click();
    await expect(page.getByText(says)).toBeVisible();
  }

  const scope = { agent_id: "late", parent_agent_id: "main" };
  const more = { ...bare, id: "e2", ts: new Date(Date.now() + 1000).toISOString(), scope };
  await daemon.api("/api/import/mcp", { files: [{ content: JSON.stringify([bare, more]) }] });
  await expect(items(page, "Agents")).toHaveText([/^main/, /^late/]);
});
