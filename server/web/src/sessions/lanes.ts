import type { Step } from "./steps";

/** A turn has a time scale of its own, so that the hours between prompts do not flatten its calls. */
export interface Turn {
  number: number;
  start: number;
  end: number;
}

/** A row of the waterfall: the head of a turn, or a step within it. */
export interface Lane {
  key: string;
  step: Step;
  turn: Turn;
  head: boolean;
  depth: number;
}

const TIMED = new Set<Step["kind"]>(["model_call", "tool_call", "span", "subagent"]);

export function layOutLanes(steps: readonly Step[]): Lane[] {
  const lanes: Lane[] = [];
  const depthOf = spanDepths(steps);
  let turn: Turn | undefined;
  for (const step of steps) {
    const timed = TIMED.has(step.kind);
    if ((step.kind === "prompt" && step.depth === 0) || (timed && !turn)) {
      turn = { number: (turn?.number ?? 0) + 1, start: Infinity, end: -Infinity };
      lanes.push({ key: timed ? "head" : step.key, step, turn, head: true, depth: 0 });
    }
    if (!turn) continue;
    // A note may come long after the work, as when an attachment is added.
    if (step.start !== undefined && step.kind !== "note") {
      turn.start = Math.min(turn.start, step.start);
      turn.end = Math.max(turn.end, step.start, step.end ?? 0);
    }
    if (timed) lanes.push({ key: step.key, step, turn, head: false, depth: step.depth + depthOf(step) });
  }
  return lanes;
}

/** Counts the spans above a step, up to a limit that also ends a circle of parents. */
function spanDepths(steps: readonly Step[]): (step: Step) => number {
  const parents = new Map(steps.flatMap(({ record: { span } }) => (span ? [[span.id, span.parent] as const] : [])));
  return ({ record }) => {
    let depth = 0;
    for (let id = record.span?.parent; id && parents.has(id) && depth < 8; id = parents.get(id)) depth++;
    return depth;
  };
}

/** Where a step lies in its turn, in percent. One with no time lies nowhere. */
export function placeOf({ step: { start, end }, turn }: Lane): { left: number; width: number } | undefined {
  if (start === undefined) return undefined;
  const percent = (ms: number) => (100 * ms) / Math.max(1, turn.end - turn.start);
  return { left: percent(start - turn.start), width: percent(Math.max(0, (end ?? start) - start)) };
}
