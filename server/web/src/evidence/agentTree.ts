import type { Agent } from "./types";

export interface PlacedAgent {
  agent: Agent;
  column: number;
  row: number;
  parent?: PlacedAgent;
}

/**
 * Places each agent on a grid: a column to the right of its parent, and the first child on its parent's row.
 * The result is in reading order, parents first, so any start of it is a whole tree too.
 * An agent whose parents form a circle is placed once, as a root.
 */
export function placeAgents(agents: Agent[]): PlacedAgent[] {
  const byStart = [...agents].sort((a, b) => a.start_seq - b.start_seq);
  const ids = new Set(agents.map((agent) => agent.agent_id));
  const children = Map.groupBy(byStart, (agent) => agent.parent_agent_id);
  const roots = byStart.filter((agent) => !ids.has(agent.parent_agent_id ?? ""));

  const placed = new Map<string, PlacedAgent>();
  const pending: { agent: Agent; parent?: PlacedAgent }[] = [...roots, ...byStart]
    .reverse()
    .map((agent) => ({ agent }));
  let last: PlacedAgent | undefined;
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { agent, parent } = next;
    if (placed.has(agent.agent_id)) continue;
    const row = parent && parent === last ? parent.row : (last?.row ?? -1) + 1;
    last = { agent, parent, row, column: parent ? parent.column + 1 : 0 };
    placed.set(agent.agent_id, last);
    for (const child of children.get(agent.agent_id)?.toReversed() ?? []) pending.push({ agent: child, parent: last });
  }
  return [...placed.values()];
}
