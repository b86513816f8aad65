import config from "../playwright.config";

/** `npm test -- -c e2e/bench.config.ts` runs the benchmarks, which assert nothing and are no part of CI. */
export default { ...config, testDir: ".", testMatch: "*.bench.ts", timeout: 600_000 };
