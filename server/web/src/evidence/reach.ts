import type { EvidenceEdge, EvidenceGraph, EvidenceNode } from "./types";

/** What a prompt can reach, with what bears most on trust first. */
const reachedTypes = ["endpoint", "background_worker", "memory_store", "file", "output"] as const;

export type ReachedType = (typeof reachedTypes)[number];

export interface Group {
  type: ReachedType;
  /** The row of the heading. The nodes take the rows after it. */
  row: number;
  nodes: EvidenceNode[];
  total: number;
}

export interface Line {
  edge: EvidenceEdge;
  fromRow: number;
  toRow: number;
}

/**
 * Puts prompts in the order of their `transforms` edges, since the API sorts them by id.
 * Where one prompt leads to several, subagents' tasks come before the long branch that goes on with the session.
 */
export function orderPrompts({ nodes, edges }: EvidenceGraph): EvidenceNode[] {
  const prompts = nodes.filter((node) => node.type === "prompt");
  const earlier = new Map(edges.filter((edge) => edge.type === "transforms").map((edge) => [edge.to, edge.from]));
  const later = Map.groupBy(prompts, (prompt) => earlier.get(prompt.id));
  const walk = () => {
    const order: EvidenceNode[] = [];
    const pending = later.get(undefined)?.toReversed() ?? [];
    for (let prompt = pending.pop(); prompt; prompt = pending.pop()) {
      order.push(prompt);
      pending.push(...(later.get(prompt.id)?.toReversed() ?? []));
    }
    return order;
  };

  const size = new Map<string | undefined, number>();
  const sizeOf = (id: string | undefined) => size.get(id) ?? 1;
  for (const { id } of walk().reverse()) size.set(earlier.get(id), sizeOf(earlier.get(id)) + sizeOf(id));
  const intents = new Map<string | undefined, string | undefined>(
    prompts.map((prompt) => [prompt.id, prompt.intent_id]),
  );
  for (const [id, branches] of later) {
    const moves = (prompt: EvidenceNode) => Number(prompt.intent_id !== intents.get(id));
    branches.sort((a, b) => moves(a) - moves(b) || sizeOf(a.id) - sizeOf(b.id));
  }
  return walk();
}

export interface ReachOptions {
  /** The prompts of the left column, whose first row is a heading. */
  prompts: EvidenceNode[];
  /** Narrows the right column to what this prompt reached. */
  only?: string;
  /** How many nodes of a type to place. The rest take one row. */
  limit: (type: ReachedType) => number;
}

/** Lays out what some prompts reached as the rows of a second column, the best supported of each type first. */
export function layOutReach(graph: EvidenceGraph, { prompts, only, limit }: ReachOptions) {
  const promptRows = new Map(prompts.map((prompt, i) => [prompt.id, i + 1]));
  const edges = graph.edges.filter((edge) => (only ? edge.from === only : promptRows.has(edge.from)));
  const reached = new Set(edges.map((edge) => edge.to));
  const linked = new Set(graph.edges.map((edge) => edge.to));
  // What is only configured has no edge, and belongs to the whole session.
  const shown = graph.nodes.filter((node) => reached.has(node.id) || (!only && !linked.has(node.id)));
  const byType = Map.groupBy(shown, (node) => node.type);

  const groups: Group[] = [];
  const rowOf = new Map<string, number>();
  let row = 0;
  for (const type of reachedTypes) {
    const all = byType.get(type)?.sort((a, b) => b.event_ids.length - a.event_ids.length);
    if (!all) continue;
    // The row that tells of one more may as well be that one.
    const nodes = all.length > limit(type) + 1 ? all.slice(0, limit(type)) : all;
    groups.push({ type, row, nodes, total: all.length });
    for (const node of nodes) rowOf.set(node.id, ++row);
    row += nodes.length < all.length ? 2 : 1;
  }

  const lines = edges.flatMap((edge): Line[] => {
    const [fromRow, toRow] = [promptRows.get(edge.from), rowOf.get(edge.to)];
    return fromRow === undefined || toRow === undefined ? [] : [{ edge, fromRow, toRow }];
  });
  return { groups, lines, rows: Math.max(row, prompts.length + 1) };
}
