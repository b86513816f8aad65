import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Amp, expect, expectAccessible, open, test } from "./harness";
import { transcript } from "./transcript";

const laptops: Amp[] = [];
test.afterEach(() => Promise.all(laptops.splice(0).map((amp) => amp.stop("SIGKILL"))));

/** A machine that forwards to hub, and has a session with the id "twin" and as many turns as prompts. */
async function laptop(hub: Amp, host: string, text: string, prompts: string[] = []): Promise<Amp> {
  const amp = new Amp();
  const folder = join(amp.home, ".claude", "projects", "-srv-fixture");
  mkdirSync(folder, { recursive: true });
  const turns = prompts.map((prompt) => ({ prompt, reply: "Done." }));
  writeFileSync(join(folder, "twin.jsonl"), transcript("twin", turns).replaceAll("msg_", `msg_${host}`));
  await amp.start({ forward: { url: hub.url, key: hub.token, host, text } });
  laptops.push(amp);
  return amp;
}

async function askPermission(amp: Amp, name: string): Promise<void> {
  const call = { session_id: name, cwd: `/srv/${name}`, tool_name: "Bash", tool_input: { command: "git push" } };
  for (const event of ["UserPromptSubmit", "PreToolUse", "PermissionRequest"]) {
    await amp.api("/api/hooks/claude-code", { ...call, hook_event_name: event, prompt: "Ship it", tool_use_id: "1" });
  }
}

test("a lone laptop's page says nothing of hosts", async ({ page, demo }) => {
  for (const [view, loaded] of Object.entries({ live: "Burn rate", sessions: "Tick two", usage: "By model" })) {
    await open(page, demo, `#/${view}`);
    await expect(page.locator("main")).toContainText(loaded);
    await expect(page.locator("main")).not.toContainText("Host");
  }
});

test("another machine's agent has no controls, and stops waiting when that goes silent", async ({ page, daemon }) => {
  const [ana, ci] = await Promise.all([laptop(daemon, "ana", "preview"), laptop(daemon, "ci", "none")]);
  await askPermission(ana, "shop");
  await askPermission(ci, "blog");
  await open(page, daemon);
  const rows = (group: string) => page.getByRole("region", { name: group }).getByRole("link");
  await expect(rows("Needs you")).toHaveText([/shop.*ana.*git push/, /blog.*ci/]);

  await page.getByLabel("Host").selectOption("ana");
  await rows("Needs you").click();
  await expect(page.getByText("Only amp on that machine can halt or steer it")).toBeVisible();
  await expect(page.getByRole("button", { name: /Halt|Steer/ })).toHaveCount(0);
  await page.keyboard.press("Escape");
  await expect(rows("Needs you")).toHaveCount(1);
  await page.getByLabel("Host").selectOption("");

  await ci.stop();
  await expect(rows("Out of touch")).toHaveText([/Stale.*blog.*Nothing from ci since/]);
  await expect(page).toHaveTitle("(1) Live · amp");
  await expectAccessible(page);
});

test("two machines' sessions of one id stay apart", async ({ page, daemon }) => {
  await laptop(daemon, "ana", "full", ["Mend the cart"]);
  await laptop(daemon, "ci", "none", ["Run the tests", "Again"]);
  const calls = async () => (await daemon.api<{ totals: { requests: number } }>("/api/history/usage")).totals.requests;
  await expect.poll(calls).toBe(3);

  await open(page, daemon, "#/usage");
  await page.getByRole("button", { name: "Host" }).click();
  await expect(page.getByRole("region", { name: "Usage by host" }).getByRole("link")).toHaveText(["ci", "ana"]);

  await open(page, daemon, "#/sessions");
  const sessions = page.locator(".session-name a");
  await expect(sessions).toHaveCount(2);
  await page.getByLabel("Host").selectOption("ci");
  await expect(sessions).toHaveCount(1);
  await sessions.click();
  await expect(page.getByText("ci sends it only if its forward.text is set")).toBeVisible();

  await open(page, daemon, "#/sessions/twin@ana");
  await expect(page.locator(".message.prompt")).toContainText("Mend the cart");
  await expect(page.getByText("This session's text is not here")).toHaveCount(0);
});
