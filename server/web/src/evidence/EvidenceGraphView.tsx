import { useMemo, useState } from "preact/hooks";
import type { Session } from "../api";
import { hrefWith, setQuery, useRoute } from "../app/router";
import { Button, Card, Empty, formatCount, Loaded, plural, Text, visible } from "../ui";
import { useAudit } from "./audit";
import { spaced } from "./eventText";
import { BasisMark, CloseButton, EventsLink, useFirst } from "./parts";
import { type Group, type Line, layOutReach, orderPrompts, type ReachedType } from "./reach";
import type { EvidenceGraph, EvidenceNode, Support } from "./types";

const rowHeight = 34;
const promptsPerPage = 12;
const firstOfType = 5;
const moreOfType = 25;

const types: Record<EvidenceNode["type"], { name: string; series: number }> = {
  prompt: { name: "Prompt", series: 8 },
  endpoint: { name: "Endpoint", series: 2 },
  background_worker: { name: "Worker", series: 4 },
  memory_store: { name: "Memory store", series: 5 },
  file: { name: "File", series: 1 },
  output: { name: "Output", series: 3 },
};

const colour = (type: EvidenceNode["type"]) => `var(--series-${types[type].series})`;

export function EvidenceGraphView({ session }: { session: Session }) {
  const resource = useAudit<EvidenceGraph>(session, "/evidence-graph");
  return <Loaded resource={resource}>{(graph) => <Graph graph={graph} />}</Loaded>;
}

function Graph({ graph }: { graph: EvidenceGraph }) {
  const { query } = useRoute();
  const nodes = useMemo(() => new Map(graph.nodes.map((node) => [node.id, node])), [graph]);
  const all = useMemo(() => orderPrompts(graph), [graph]);
  const [limits, setLimits] = useState<Partial<Record<ReachedType, number>>>({});
  if (nodes.size === 0) {
    return (
      <Empty title="Nothing to draw">This session has no prompts, files or traffic. Its Events tab has the rest.</Empty>
    );
  }

  const pages = Math.ceil(all.length / promptsPerPage);
  const page = Math.max(1, Math.min(pages, Math.floor(Number(query.get("page"))) || 1));
  const prompts = all.slice((page - 1) * promptsPerPage, page * promptsPerPage);
  const prompt = prompts.find(({ id }) => id === query.get("prompt"));
  const selected = nodes.get(query.get("node") ?? "") ?? prompt;
  const limit = (type: ReachedType) => limits[type] ?? firstOfType;
  const { groups, lines, rows } = layOutReach(graph, { prompts, only: prompt?.id, limit });
  const turnTo = (page: number) => setQuery({ page, prompt: null, node: null });

  const pager = pages > 1 && (
    <>
      <Button disabled={page === 1} onClick={() => turnTo(page - 1)}>
        Earlier
      </Button>
      <span class="muted small num">{`${page} of ${formatCount(pages)}`}</span>
      <Button disabled={page === pages} onClick={() => turnTo(page + 1)}>
        Later
      </Button>
    </>
  );
  return (
    <div class={selected ? "with-detail chosen" : "with-detail"}>
      <Card title="What each prompt led to" subtitle="A dashed line rests on the agent's word alone" actions={pager}>
        <div class="reach" style={{ "--row": `${rowHeight}px` }}>
          <div>
            <h3>{plural(all.length, "prompt")}</h3>
            {prompts.map((node) => (
              <NodeLink key={node.id} node={node} selected={node === prompt} />
            ))}
          </div>
          <svg
            class="graph-lines"
            viewBox={`0 0 100 ${rows}`}
            preserveAspectRatio="none"
            height={rows * rowHeight}
            aria-hidden="true"
          >
            {lines.map((line) => (
              <Curve key={line.edge.id} {...line} to={nodes.get(line.edge.to)} selected={selected} />
            ))}
          </svg>
          <div>
            {groups.map((group) => (
              <Reached
                key={group.type}
                group={group}
                selected={selected}
                onMore={() => setLimits({ ...limits, [group.type]: limit(group.type) + moreOfType })}
              />
            ))}
            {groups.length === 0 && <p class="muted">Nothing that amp saw</p>}
          </div>
        </div>
      </Card>
      {selected ? (
        <Detail key={selected.id} graph={graph} nodes={nodes} node={selected} />
      ) : (
        <Card>
          <p class="muted">
            Choose a prompt, or something that it reached, to see how that is known and the events behind it.
          </p>
        </Card>
      )}
    </div>
  );
}

function Curve({ edge, fromRow, toRow, to, selected }: Line & { to?: EvidenceNode; selected?: EvidenceNode }) {
  const [from, end] = [fromRow + 0.5, toRow + 0.5];
  const emphasis = selected?.id === edge.to ? "heavy" : selected && selected.id !== edge.from ? "faint" : "";
  return (
    <path
      class={emphasis}
      style={{ stroke: to && colour(to.type) }}
      stroke-dasharray={edge.metadata.bases.every((basis) => basis === "self_reported") ? "4 4" : undefined}
      d={`M0 ${from}C50 ${from} 50 ${end} 100 ${end}`}
    />
  );
}

function Reached({ group, selected, onMore }: { group: Group; selected?: EvidenceNode; onMore(): void }) {
  const hidden = group.total - group.nodes.length;
  const name = types[group.type].name.toLowerCase();
  return (
    <>
      <h3>{plural(group.total, name)}</h3>
      {group.nodes.map((node) => (
        <NodeLink key={node.id} node={node} selected={node === selected} />
      ))}
      {hidden > 0 && (
        <Button variant="quiet" onClick={onMore}>
          <span class="truncate">{plural(hidden, `more ${name}`)}</span>
        </Button>
      )}
    </>
  );
}

/** Choosing a node again lets it go. */
function NodeLink({ node, selected }: { node: EvidenceNode; selected: boolean }) {
  const id = selected ? null : node.id;
  return (
    <a
      class={`graph-node reach-node ${node.type === "file" ? "path" : ""}`}
      style={{ borderLeftColor: colour(node.type) }}
      href={hrefWith(node.type === "prompt" ? { prompt: id, node: null } : { node: id })}
      title={visible(node.label)}
      aria-current={selected}
    >
      <span class="truncate">
        <Text>{node.label}</Text>
      </span>
    </a>
  );
}

function Detail({
  graph,
  nodes,
  node,
}: {
  graph: EvidenceGraph;
  nodes: Map<string, EvidenceNode>;
  node: EvidenceNode;
}) {
  const isPrompt = node.type === "prompt";
  const edges = graph.edges.filter((edge) => (isPrompt ? edge.from : edge.to) === node.id);
  const [shown, more] = useFirst(edges, 8);
  const close = <CloseButton onClick={() => setQuery({ prompt: null, node: null })} />;
  return (
    <Card title={types[node.type].name} actions={close} flush>
      <ul class="plain supports" aria-label="Evidence">
        <li>
          <strong>
            <Text>{node.label}</Text>
          </strong>
          <Supported about={node.label} {...node} />
        </li>
        {shown.map((edge) => {
          const [from, to] = [nodes.get(edge.from)?.label, nodes.get(edge.to)?.label];
          const verb = edge.type === "transforms" ? "leads to" : edge.type;
          return (
            <li key={edge.id}>
              {!isPrompt && <Text>{from}</Text>} <span class="muted">{isPrompt ? verb : `${verb} this`}</span>{" "}
              {isPrompt && <Text>{to}</Text>}
              <Supported about={`${from} ${verb} ${to}`} {...edge} />
            </li>
          );
        })}
        {!isPrompt && edges.length === 0 && <li class="muted">No prompt was seen to use it.</li>}
      </ul>
      {more}
    </Card>
  );
}

function Supported({ about, event_ids, metadata }: Support & { about: string }) {
  const { bases, requests, blocked, named, failed, loopback, credential_kinds } = metadata;
  const notes = [
    requests && plural(requests, "request"),
    blocked && `${formatCount(blocked)} blocked`,
    named && `named in ${plural(named, "call")}, which proves no contact`,
    failed && plural(failed, "failed call"),
    loopback && "on this machine",
    credential_kinds && `credentials: ${spaced(credential_kinds.join(", "))}`,
  ].filter(Boolean);
  return (
    <div class="row small">
      {bases.map((basis) => (
        <BasisMark key={basis} basis={basis} />
      ))}
      <EventsLink about={about} ids={event_ids} />
      {notes.length > 0 && <Text class="muted">{notes.join(" · ")}</Text>}
    </div>
  );
}
