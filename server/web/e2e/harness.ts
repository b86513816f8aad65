import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { Amp } from "./amp";

export { Amp, expect };

interface Fixtures {
  /** A daemon for this test alone, with no history. */
  daemon: Amp;
  /** The daemon's settings, for `test.use`. */
  settings: object;
}

/** Every test also fails on an uncaught error, a breach of the CSP, or a request that leaves amp. */
export const test = base.extend<Fixtures, { demo: Amp }>({
  demo: [
    async ({ browserName: _ }, use) => {
      const amp = new Amp();
      await amp.startDemo();
      await use(amp);
      await amp.stop();
    },
    { scope: "worker" },
  ],
  settings: [{}, { option: true }],
  daemon: async ({ settings }, use) => {
    const amp = new Amp();
    await amp.start(settings);
    await use(amp);
    await amp.stop();
  },
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => {
      if (!request.isNavigationRequest() && new URL(request.url()).origin !== new URL(page.url()).origin) {
        faults.push(`foreign request: ${request.url()}`);
      }
    });
    if (process.env.AMP_WEB_DIST) await serveBundle(page, process.env.AMP_WEB_DIST);
    await use(page);
    expect(faults).toEqual([]);
  },
});

async function serveBundle(page: Page, dist: string): Promise<void> {
  await page.context().grantPermissions(["local-network-access"]);
  await page.route(
    (url) => url.pathname.startsWith("/ui/"),
    (route) => route.fulfill({ path: join(dist, new URL(route.request().url()).pathname.slice("/ui/".length)) }),
  );
  await page.route(
    (url) => url.pathname === "/",
    async (route) => {
      const policy = (await route.fetch()).headers()["content-security-policy"] ?? "";
      await route.fulfill({ path: join(dist, "index.html"), headers: { "content-security-policy": policy } });
    },
  );
}

/** Opens an address such as "#/usage", signed in. */
export async function open(page: Page, amp: Amp, address = ""): Promise<void> {
  await page.addInitScript((token) => localStorage.setItem("amp.token", token), amp.token);
  await page.goto(`${amp.url}/${address}`);
}

/** Holds what is on show to WCAG AA in both themes, and to a phone's width. */
export async function expectAccessible(page: Page): Promise<void> {
  const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
  for (const theme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme: theme });
    await expect(page.locator("html")).toHaveAttribute("data-theme", theme);
    const axe = new AxeBuilder({ page }).setLegacyMode();
    const { violations } = await (theme === "dark" ? axe.withRules("color-contrast") : axe.withTags(tags)).analyze();
    expect(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${theme} ${id}: ${node.html}`))).toEqual([]);
  }
  const size = page.viewportSize();
  await page.setViewportSize({ width: 360, height: 740 });
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  if (size) await page.setViewportSize(size);
}
