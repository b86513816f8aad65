import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Page } from "@playwright/test";
import { type Amp, expect, expectAccessible, open, test } from "./harness";

const markup = '<img src=x onerror="document.title=1"> \u202eevil';

/** Reports the hooks of a Claude Code session in the folder /srv/NAME. */
function agent(amp: Amp, name: string) {
  const hook = (event: string, fields: object = {}) =>
    amp.api("/api/hooks/claude-code", { hook_event_name: event, session_id: name, cwd: `/srv/${name}`, ...fields });
  const bash = (command: string, id = command) => ({ tool_name: "Bash", tool_input: { command }, tool_use_id: id });
  return {
    hook,
    prompt: (prompt: string) => hook("UserPromptSubmit", { prompt }),
    async askFor(command: string) {
      await hook("PreToolUse", bash(command));
      await hook("PermissionRequest", bash(command));
    },
    async run(command: string, id: string, error?: string) {
      await hook("PreToolUse", bash(command, id));
      await hook(error ? "PostToolUseFailure" : "PostToolUse", { ...bash(command, id), error });
    },
  };
}

const rows = (page: Page, group: string) => page.getByRole("region", { name: group }).getByRole("link");

test("a change of state appears at once, and the longest wait leads", async ({ page, daemon }) => {
  await open(page, daemon);
  await expect(page.getByText("No agent is running")).toBeVisible();
  const [shop, blog] = [agent(daemon, "shop"), agent(daemon, "blog")];
  await shop.prompt("Mend the cart");
  await blog.prompt(markup);
  await expect(rows(page, "Working")).toHaveText([/Thinking.*shop/, /Thinking.*blog.*<img src=x.*\ufffdevil/]);
  await expect(page.locator("main")).not.toContainText("$0.00");
  await expect(page.locator("main img")).toHaveCount(0);

  await rows(page, "Working").last().focus();
  await blog.askFor("rm -r public");
  await shop.askFor("git push");
  await expect(rows(page, "Needs you")).toHaveText([/Permission.*blog.*rm -r public/, /Permission.*shop.*git push/]);
  await expect(page).toHaveTitle("(2) Live · amp");

  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "blog" })).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(rows(page, "Needs you").first()).toBeFocused();

  await blog.hook("SessionEnd");
  await expect(rows(page, "Needs you")).toHaveText([/shop/]);
  await expect(page).toHaveTitle("(1) Live · amp");
});

test("a halt holds a request, and the hint reaches the upstream", async ({ page, daemon }) => {
  const received: string[] = [];
  const upstream = createServer(async (request, response) => {
    received.push(await text(request));
    const content = [{ type: "text", text: "Done." }];
    const usage = { input_tokens: 100_000, output_tokens: 10_000 };
    const message = {
      id: `msg_${received.length}`,
      type: "message",
      role: "assistant",
      model: "claude-sonnet-4-5",
      content,
      usage,
    };
    response.setHeader("anthropic-ratelimit-unified-5h-utilization", "0.82");
    response.setHeader("anthropic-ratelimit-unified-5h-reset", Math.round(Date.now() / 1000) + 9000);
    response.setHeader("Content-Type", "application/json").end(JSON.stringify(message));
  })
    .listen(0, "127.0.0.1")
    .unref();
  await once(upstream, "listening");
  await daemon.stop();
  await daemon.start({
    proxy: { upstreams: { anthropic: `http://127.0.0.1:${(upstream.address() as AddressInfo).port}` } },
  });
  const { proxyUrl } = JSON.parse(daemon.run("status", "--json"));
  const ask = (content: string) =>
    fetch(`${proxyUrl}/anthropic/v1/messages`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-AgentLens-Trace-Id": "builder", "X-Api-Key": "made-up" },
      body: JSON.stringify({ model: "claude-sonnet-4-5", max_tokens: 100, messages: [{ role: "user", content }] }),
    }).then((response) => response.text());

  await ask("Build it");
  await open(page, daemon);
  await expect(page.getByText(/5-hour.*82% used.*Resets in 2h/)).toBeVisible();
  await page.getByRole("link", { name: /\$0\.45/ }).click();
  await page.getByRole("button", { name: "Halt" }).click();
  await expect(rows(page, "Needs you")).toHaveText([/Halted/]);

  const held = ask("Try again");
  const hint = page.getByLabel("Hint for the model");
  await hint.fill("x".repeat(9000));
  await hint.press("Control+Enter");
  await expect(page.getByRole("alert")).toContainText("hint");
  await expect(hint).toHaveValue("x".repeat(9000));
  expect(received).toHaveLength(1);

  await hint.fill("There is no Makefile");
  await page.getByRole("button", { name: "Steer and resume" }).click();
  await held;
  expect(received[1]).toContain("There is no Makefile");
  await expect(page.getByText("Hint delivered")).toBeVisible();
  await expect(rows(page, "Needs you")).toHaveCount(0);
});

test("a loop shows its evidence beside the hint box, until the agent moves on", async ({ page, daemon }) => {
  const shop = agent(daemon, "shop");
  await shop.prompt("Build it");
  for (let i = 0; i < 6; i++) await shop.run("make", `make-${i}`, "No rule to make target");
  await open(page, daemon);
  await rows(page, "Worth a look").click();
  await expect(page.getByRole("region", { name: "Evidence of the loop" })).toContainText(
    /Bash × \d.*make.*No rule to make target/,
  );
  await expect(page.getByLabel("Hint for the model")).toBeVisible();
  await expectAccessible(page);

  for (const command of ["ls", "cat README", "go build"]) await shop.run(command, command);
  await expect(rows(page, "Working")).toHaveText([/shop/]);
});

test.describe("where a loop halts its agent", () => {
  const settings = { guard: { onLoop: "halt" } };
  test.use({ settings });

  test("the evidence outlasts a restart", async ({ page, daemon }) => {
    const shop = agent(daemon, "shop");
    await shop.prompt("Build it");
    for (let i = 0; i < 3; i++) await shop.run("make", `make-${i}`, "No rule to make target");
    await open(page, daemon);
    await expect(rows(page, "Needs you")).toHaveText([/Halted/]);
    await daemon.stop();
    await daemon.start(settings);
    await shop.hook("Notification");
    await page.reload();
    await rows(page, "Needs you").click();
    await expect(page.getByRole("region", { name: "Evidence of the loop" })).toContainText("No rule to make target");
  });
});

test("the page recovers from a restart", async ({ page, daemon }) => {
  await agent(daemon, "before").prompt("Mend the cart");
  await open(page, daemon);
  await expect(rows(page, "Working")).toHaveText([/before/]);
  await daemon.stop("SIGKILL");
  await expect(page.getByText("Reconnecting to amp")).toBeVisible();
  await expect(page).toHaveTitle("(offline) Live · amp");

  await daemon.start();
  await agent(daemon, "after").prompt("Mend the blog");
  await expect(rows(page, "Working")).toHaveText([/after/]);
  await expect(page.getByText("Reconnecting to amp")).toBeHidden();
});

test("with no token the page shows Live, and takes a pasted one for the rest", async ({ page, daemon }) => {
  await agent(daemon, "shop").prompt("Mend the cart");
  await page.goto(daemon.url);
  await expect(page.getByText("To halt, steer and see history")).toBeVisible();
  await rows(page, "Working").click();
  for (const [pasted, outcome] of [
    ["wrong", "That is not this amp's token, or a key of one of its projects."],
    [` ${daemon.token} `, "Hint for the model"],
  ] as const) {
    await page.getByLabel("Token").fill(pasted);
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByText(outcome)).toBeVisible();
  }
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("link", { name: "Sessions" }).click();
  await expect(page.getByText("Sign in to see history")).toBeVisible();
  await expectAccessible(page);
});

test.describe("where every route needs the token", () => {
  test.use({ settings: { server: { auth: "all", dialect: "0.2" }, logging: { level: "debug" } } });

  test("the link of amp open signs in once, and shows the token nowhere", async ({ page, daemon }) => {
    await agent(daemon, "shop").askFor("git push");
    const link = daemon.run("open", "--print");
    await page.goto(link);
    await expect(rows(page, "Needs you")).toHaveText([/shop/]);
    await expect(page).toHaveURL(`${daemon.url}/#/live`);
    expect(link + daemon.output).not.toContain(daemon.token);

    await page.getByRole("button", { name: "Sign out" }).click();
    await expect(page.getByText("Sign in to see your agents")).toBeVisible();
    await page.goto(link);
    await expect(page.getByText("That sign-in link is used")).toBeVisible();
    await expect(rows(page, "Needs you")).toHaveCount(0);
  });
});

test("the demo's agents are accessible", async ({ page, demo }) => {
  await open(page, demo);
  await expect(rows(page, "Working").first()).toBeVisible();
  await expectAccessible(page);
});
