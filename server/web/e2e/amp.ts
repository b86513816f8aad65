import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const program = process.env.AMP_BIN ?? "amp";

/** One amp, with a home of its own. */
export class Amp {
  readonly home = mkdtempSync(join(tmpdir(), "amp-"));
  url = "";
  token = "";
  /** What it has printed and logged. */
  output = "";
  private child?: ChildProcess;
  private readonly env = { PATH: process.env.PATH, HOME: this.home, TMPDIR: this.home, AMP_PRICES_REFRESH: "off" };

  constructor() {
    if (!process.env.ISOLATED_HOME) throw new Error("amp would see this machine's agents: run the specs with e2e/run");
  }

  async startDemo(): Promise<void> {
    this.token = await this.launch(["demo", "--port=0"], /own token.*: (\S+)/);
  }

  /** Starts the daemon, on the port that it had before if it had one. The settings are those of config.yaml. */
  async start(settings: object = {}): Promise<void> {
    const config = join(this.home, "config.yaml");
    writeFileSync(config, JSON.stringify(settings));
    const port = this.url ? new URL(this.url).port : "0";
    await this.launch([`--config=${config}`, `--port=${port}`, "--proxy-port=0"], /(listening) on/);
    this.token = this.run("token");
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (this.child?.kill(signal)) await once(this.child, "exit");
  }

  /** Runs a command, and returns what it prints. */
  run(...args: string[]): string {
    return execFileSync(program, args, { env: this.env, encoding: "utf8" }).trim();
  }

  /** Calls the API as the owner. With a body it is a POST, of JSON unless the body is a string. */
  async api<T>(path: string, body?: unknown): Promise<T> {
    const text = typeof body === "string";
    const response = await fetch(this.url + path, {
      method: body === undefined ? "GET" : "POST",
      headers: { Authorization: `Bearer ${this.token}`, "Content-Type": text ? "text/plain" : "application/json" },
      body: text ? body : JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return response.json();
  }

  /** Resolves to what `ready` captures, once a line has it. */
  private launch(args: string[], ready: RegExp): Promise<string> {
    const child = spawn(program, args, { env: this.env });
    this.child = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        this.output += chunk;
      });
    }
    return new Promise((resolve, reject) => {
      child.on("error", reject).on("exit", () => reject(new Error(`amp ended:\n${this.output}`)));
      createInterface(child.stdout).on("line", (line) => {
        this.url ||= /listening on (http:\/\/[\d.]+:\d+)/.exec(line)?.[1] ?? "";
        const captured = ready.exec(line)?.[1];
        if (captured) resolve(captured);
      });
    });
  }
}
