import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "e2e",
  outputDir: `${process.env.TMPDIR}/results`,
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: 30_000 },
  use: { launchOptions: { executablePath: process.env.CHROMIUM }, viewport: { width: 1280, height: 800 } },
});
