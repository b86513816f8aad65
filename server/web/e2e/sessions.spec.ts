import { readFileSync } from "node:fs";
import { snippetRuns } from "../src/sessions/highlight";
import { arrange, findStep } from "../src/sessions/steps";
import { expect, expectAccessible, open, test } from "./harness";
import { addLongSession, listManySessions, scrollUntil } from "./largeHistory";
import { manyTurns, transcript } from "./transcript";

test("a search hit opens its session at that record", async ({ page, daemon }) => {
  const needle = {
    prompt: "Run it",
    commands: [{ command: "migrate --to=quokka", output: "no such table" }],
    reply: "Done",
  };
  await daemon.api("/api/ingest", { raw: transcript("haystack", manyTurns(150).toSpliced(120, 0, needle)) });
  await open(page, daemon, "#/sessions");
  await page.getByRole("searchbox").fill("quokka");
  await expect(page.locator("mark")).toHaveText("quokka");
  await expectAccessible(page);
  await page.getByRole("link", { name: "migrate" }).click();

  const hit = page.locator("[aria-current=location]");
  await expect(hit).toContainText("no such table");
  await expect(hit).toBeInViewport();
  await expectAccessible(page);
  await page.reload();
  await expect(hit).toBeInViewport();

  await hit.getByRole("link", { name: "Show in the waterfall" }).click();
  await expect(page.getByLabel("Waterfall").locator(hit)).toBeInViewport();
  await expectAccessible(page);
  await page.goBack();
  await page.goBack();
  await expect(page.getByRole("searchbox")).toHaveValue("quokka");

  const { events } = await daemon.api<{ events: { id: string; payload: { title?: string } }[] }>(
    "/api/sessions/haystack",
  );
  const event = events.find(({ payload }) => payload.title === "Mend part 99")?.id;
  await page.goto(`${daemon.url}/#/sessions/haystack/conversation?event=${event}`);
  await expect(hit).toContainText("Mend part 99");
});

test("a match at the end of a long reply is brought into view on a phone", async ({ page, daemon }) => {
  const turn = { prompt: "Explain", reply: `${"A line.\n".repeat(200)}The quokka.` };
  await daemon.api("/api/ingest", { raw: transcript("lengthy", [...manyTurns(30), turn]) });
  await page.setViewportSize({ width: 360, height: 740 });
  await open(page, daemon, "#/sessions?q=quokka");
  await page.getByRole("link", { name: "quokka" }).click();
  await expect(page.getByLabel("Conversation").locator("mark")).toBeInViewport();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Mend part 0");
});

test("markup in an agent's text stays text", async ({ page, daemon }) => {
  const markup = `<img src=x onerror="alert(1)"><script>alert(2)</script> [a](javascript:alert(3))`;
  const text = `${markup} \u202eolleh`;
  const turn = { prompt: text, commands: [{ command: text, output: text }], reply: `**${text}**` };
  await daemon.api("/api/ingest", { raw: transcript("markup", [turn]) });
  await open(page, daemon);
  for (const address of [
    "?q=onerror",
    "/markup/waterfall",
    "/markup/conversation",
    "?view=compare&pick=markup,markup",
  ]) {
    await page.goto(`${daemon.url}/#/sessions${address}`);
    if (address.startsWith("/")) await page.getByRole("button", { name: "Bash" }).click();
    await expect(page.locator("main :is(.hit, .step-detail, .prose)").first()).toContainText(markup);
    await expect(page.locator("main :is(img, script, a[href^=javascript])")).toHaveCount(0);
    await expect(page.locator("main")).not.toContainText("\u202e");
  }
});

test("20,000 records and 10,000 sessions make few elements", async ({ page, daemon }) => {
  const elements = () => page.locator("main *").count();
  await addLongSession(daemon, "long");
  await listManySessions(page, daemon, 10_000);
  await open(page, daemon, "#/sessions/long/conversation");
  await scrollUntil(page, "Part 1999 is mended");
  await page.getByLabel("Conversation").press("Home");
  await expect(page.getByText("Part 0 is mended")).toBeInViewport();
  expect(await elements()).toBeLessThan(1500);

  await page.getByRole("link", { name: "Waterfall" }).click();
  await page.getByLabel("Waterfall").press("End");
  await expect(page.getByLabel("Waterfall").locator("[aria-posinset='16000']")).toBeInViewport({ ratio: 0.9 });
  expect(await elements()).toBeLessThan(1500);
  await page.getByRole("searchbox").fill("vet ./part1234");
  await expect(page.getByLabel("Waterfall").getByRole("listitem")).toHaveText([/Turn 1235/, /part1234/]);

  await page.getByRole("link", { name: "Sessions" }).click();
  await scrollUntil(page, "Task 10000");
  await expect(page.getByText("10,000 sessions", { exact: true })).toBeVisible();
  expect(await elements()).toBeLessThan(1500);
});

test("an open session grows, and Back returns to the list's filters", async ({ page, daemon }) => {
  await daemon.api("/api/ingest", { raw: transcript("growing", manyTurns(1)) });
  await page.clock.install();
  await open(page, daemon, "#/sessions?project=elsewhere");
  await page.getByRole("link", { name: "Clear the filters" }).click();
  await page.getByLabel("Project").selectOption("fixture");
  await page.getByRole("listitem").getByRole("link").click();
  await expect(page.getByText("Part 0 is mended")).toHaveCount(1);
  await daemon.api("/api/ingest", { raw: transcript("growing", manyTurns(2)) });
  await page.clock.fastForward(5000);
  await expect(page.getByText(/Part \d is mended/)).toHaveCount(2);
  await page.goBack();
  await expect(page.getByLabel("Project")).toHaveValue("/srv/fixture");
});

test("the list gains a new session by itself", async ({ page, daemon }) => {
  await page.clock.install();
  await open(page, daemon, "#/sessions");
  await expect(page.getByText("No sessions yet")).toBeVisible();
  await daemon.api("/api/ingest", { raw: transcript("new", manyTurns(8)) });
  await page.clock.fastForward(5000);
  await page.getByRole("link", { name: "Mend part 0" }).click();
  await expect(page.locator(".session-figures")).toContainText("24 (3 failed)");
});

test("logs are imported, compared and exported", async ({ page, daemon }) => {
  const file = (name: string, text: string, encoding?: "utf16le") => ({
    name,
    mimeType: "text/plain",
    buffer: Buffer.from(text, encoding),
  });
  await open(page, daemon, "#/sessions");
  await expect(page.getByText("No sessions yet")).toBeVisible();
  await page.getByRole("link", { name: "Import a log" }).click();
  await page
    .getByLabel("Files")
    .setInputFiles([
      file("one.jsonl", `\ufeff${transcript("one", manyTurns(1)).replaceAll("\n", "\r\n")}`),
      file("three.jsonl", `\ufeff${transcript("three", manyTurns(3))}`, "utf16le"),
      file("empty.jsonl", ""),
    ]);
  await page.getByRole("button", { name: "Import" }).click();
  await expect(page.getByRole("link", { name: "Open the session" })).toHaveCount(2);
  await expect(page.getByRole("alert")).toHaveText("empty.jsonl was not imported: the raw log is empty");
  await expectAccessible(page);

  await page.goto(`${daemon.url}/#/sessions?sort=tokens`);
  await page.getByRole("checkbox").last().check();
  await page.getByRole("checkbox").first().check();
  await expectAccessible(page);
  await page.getByRole("link", { name: "Compare" }).click();
  const cells = (name: RegExp) => page.getByRole("row", { name }).getByRole("cell");
  await expect(cells(/^Tokens/)).toHaveText(["Tokens", "480", "1.44K", "+960 +200%"]);
  await expect(cells(/^Bash/)).toHaveText(["Bash", "3", "9"]);
  await expectAccessible(page);

  await page.goto(`${daemon.url}/#/sessions/three`);
  const download = async (name: string) => {
    const [saved] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name }).click()]);
    return readFileSync(await saved.path(), "utf8");
  };
  expect(await download("Records")).toMatch(/Mend part 2.*"complete":true/s);
  const exported = await download("Export");

  await page.goto(`${daemon.url}/#/sessions?view=import`);
  await page.getByLabel("Or paste a log").fill(exported.replaceAll("three", "copy"));
  await page.getByRole("button", { name: "Import" }).click();
  await page.getByRole("link", { name: "Open the session" }).click();
  await expect(page.getByLabel("Conversation")).toContainText("Mend part 0");
});

test("a subagent's work follows its call, and counts in its turn", () => {
  const call = { tokens: { input: 7, output: 3, reasoning: 2 } };
  const steps = arrange([
    { kind: "tool_call", id: "first" },
    { kind: "tool_call", id: "second" },
    { kind: "model_call", id: "m1", subagent: "a", parent: "first", call, costUsd: 0.5 },
    { kind: "reply", id: "m1", subagent: "a" },
    { kind: "model_call", id: "unpriced", call },
    { kind: "model_call", id: "copied", call, costUsd: 9, copied: true },
    { kind: "turn_end", id: "end" },
    { kind: "tool_call", id: "x", subagent: "b", parent: "y" },
    { kind: "tool_call", id: "y", subagent: "c", parent: "x" },
  ]);
  const told = steps.filter((step) => step.kind !== "subagent").map((step) => `${step.record.id}/${step.depth}`);
  expect(told.join(" ")).toBe("first/0 m1/1 m1/1 second/0 unpriced/0 copied/0 end/0 x/1 y/2");
  expect(findStep(steps, "end", "")?.spent).toEqual({ requests: 2, tokens: 20, costUsd: 0.5, costKnown: false });
  expect(findStep(steps, "m1", "")?.kind).toBe("reply");
});

test("a hit's matches are counted in code points", () => {
  const runs = snippetRuns({ snippet: "😀 a schema", matches: [{ start: 4, end: 10 }] });
  expect(runs.filter((run) => run.match)).toEqual([{ text: "schema", match: true }]);
});
