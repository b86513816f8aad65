import { expect, test } from "./harness";

test.use({ settings: { server: { behindProxy: true } } });

test("a project's key signs in on a hub's own origin, and shows its own until it is revoked", async ({
  page,
  daemon,
}) => {
  const key = daemon.run("projects", "create", "shop");
  const spans = (traceId: string) => ({
    spans: [{ traceId, spanId: "1", type: "llm", model: traceId, inputTokens: 5, outputTokens: 7 }],
  });
  await daemon.api("/v1/ingest", spans("owners-model"));
  const addresses: string[] = [];
  page.on("websocket", (socket) => addresses.push(socket.url()));

  // The browser resolves such a name to loopback, and to amp it is a foreign one.
  await page.goto(daemon.url.replace("127.0.0.1", "hub.localhost"));
  await page.getByLabel("Token or key").fill(key);
  await page.getByRole("button", { name: "Sign in" }).click();
  await expect(page.getByText("No agent is running")).toBeVisible();
  await fetch(`${daemon.url}/v1/ingest`, {
    method: "POST",
    headers: { "X-API-Key": key, "Content-Type": "application/json" },
    body: JSON.stringify(spans("shops-model")),
  });
  await expect(page.locator('a[href*="/live/trace-"]')).toHaveAttribute("href", /shops-model/);
  expect(addresses.join()).not.toContain(key);

  await page.getByRole("link", { name: "Sessions" }).click();
  await expect(page.getByRole("combobox", { name: "Model" }).getByRole("option")).toHaveText(["All", "shops-model"]);

  await page.getByRole("link", { name: "Live" }).click();
  daemon.run("projects", "keys", "revoke", "shop", "default");
  await expect(page.getByText("Sign in to see your agents")).toBeVisible();
});
