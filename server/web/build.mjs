// Bundles the page into dist, or into --outdir. With --check it writes nothing, and fails if dist is stale.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const maxGzippedBytes = 200_000;
const here = import.meta.dirname;
const { outdir, check } = parseArgs({
  options: { outdir: { type: "string", default: join(here, "dist") }, check: { type: "boolean" } },
}).values;

const { outputFiles } = await build({
  absWorkingDir: here,
  entryPoints: { app: "src/app/main.tsx", icon: "src/app/icon.svg" },
  entryNames: "[name]-[hash]",
  loader: { ".svg": "copy" },
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome117", "firefox121", "safari17.4"],
  write: false,
}).catch(() => process.exit(1));

const files = new Map(outputFiles.map((file) => [basename(file.path), file.text]));
const hashed = (extension) => [...files.keys()].find((name) => name.endsWith(extension));
const page = readFileSync(join(here, "src/app/index.html"), "utf8");
files.set(
  "index.html",
  page.replace(/\/ui\/\w+(\.\w+)/g, (_, extension) => `/ui/${hashed(extension)}`),
);

const size = [...files.values()].reduce((sum, text) => sum + gzipSync(text).length, 0);
console.log(`${size} bytes gzipped, of ${maxGzippedBytes} allowed`);
if (size > maxGzippedBytes) process.exit(1);

mkdirSync(outdir, { recursive: true });
const present = readdirSync(outdir);
if (check) {
  const same = (name) => files.get(name) === readFileSync(join(outdir, name), "utf8");
  if (present.length !== files.size || !present.every(same)) {
    console.error("dist is stale: run `npm run build` in server/web, and commit the result");
    process.exit(1);
  }
} else {
  for (const [name, text] of files) writeFileSync(join(outdir, name), text);
  for (const name of present) if (/^(app|icon)-/.test(name) && !files.has(name)) rmSync(join(outdir, name));
}
