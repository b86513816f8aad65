import { durationOf, failed, type Spent, type Step, sumSpent } from "./steps";
import type { SessionRecord } from "./types";

export interface ToolTally {
  calls: number;
  failures: number;
}

/** What a session's records tell beyond its totals, to set beside another's. */
export interface Profile {
  subagents: number;
  /** The summed time of the tool calls that have one and start no subagent, or undefined if there is none. */
  toolMs: number | undefined;
  tools: Map<string, ToolTally>;
  models: Map<string, Spent>;
  firstPrompt: string | undefined;
  lastReply: string | undefined;
}

export function profileOf(steps: readonly Step[]): Profile {
  const profile: Profile = {
    subagents: 0,
    toolMs: undefined,
    tools: new Map(),
    models: new Map(),
    firstPrompt: undefined,
    lastReply: undefined,
  };
  const calls = new Map<string, SessionRecord[]>();
  for (const [i, step] of steps.entries()) {
    const { kind, record, depth } = step;
    if (record.copied) continue;
    if (kind === "subagent") profile.subagents++;
    if (kind === "prompt" && depth === 0) profile.firstPrompt ??= record.text;
    if (kind === "reply" && depth === 0) profile.lastReply = record.text;
    if (kind === "model_call") {
      const model = record.call?.model ?? "";
      if (!calls.get(model)?.push(record)) calls.set(model, [record]);
    }
    if (kind === "tool_call") {
      const tally = profile.tools.get(record.name ?? "") ?? { calls: 0, failures: 0 };
      profile.tools.set(record.name ?? "", {
        calls: tally.calls + 1,
        failures: tally.failures + Number(failed(record)),
      });
      const delegates = steps[i + 1]?.kind === "subagent";
      const took = durationOf(step);
      if (took !== undefined && !delegates) profile.toolMs = (profile.toolMs ?? 0) + took;
    }
  }
  for (const [model, records] of calls) profile.models.set(model, sumSpent(records));
  return profile;
}

/** The names in either map, those that weigh most in both first. */
export function namesOf<T>(a: Map<string, T>, b: Map<string, T>, weigh: (value: T) => number): string[] {
  const weight = (name: string) =>
    [a.get(name), b.get(name)].reduce((sum, value) => sum + (value ? weigh(value) : 0), 0);
  return [...new Set([...a.keys(), ...b.keys()])].sort((x, y) => weight(y) - weight(x) || x.localeCompare(y));
}
