import { useMemo } from "preact/hooks";
import type { Session } from "../api";
import { hrefWith, setQuery, useRoute } from "../app/router";
import {
  Badge,
  Card,
  Empty,
  Facts,
  formatCount,
  formatDuration,
  Guessed,
  Loaded,
  Meter,
  plural,
  Text,
  Tokens,
  Unknown,
  visible,
} from "../ui";
import { type PlacedAgent, placeAgents } from "./agentTree";
import { useFollowedAudit } from "./audit";
import { sentence } from "./eventText";
import { CloseButton, EventsLink, LevelBadge, PricedCost, useFirst } from "./parts";
import type { Agent, Bottleneck, Handoff, SubagentGraph } from "./types";

/** An agent's box, and the distance from one to the next, in pixels. */
const box = { width: 248, height: 84 };
const step = { x: 296, y: 96 };

const statuses = {
  active: { tone: "neutral", icon: "dots" },
  completed: { tone: "ok", icon: "check" },
  failed: { tone: "danger", icon: "alert" },
} as const;

const bottlenecks: Record<Bottleneck["type"], string> = {
  verification_fail: "A check failed",
  cost_waste: "Much context, little output",
  handoff_wait: "A slow handoff",
  retry_loop: "Repeated retries",
};

export function SubagentsTab({ session }: { session: Session }) {
  const resource = useFollowedAudit<SubagentGraph>(session, "/subagent-graph");
  return <Loaded resource={resource}>{(graph) => <Subagents graph={graph} />}</Loaded>;
}

function Subagents({ graph }: { graph: SubagentGraph }) {
  const placed = useMemo(() => placeAgents(graph.nodes), [graph]);
  const chosen = useRoute().query.get("agent");
  const selected = placed.find(({ agent }) => agent.agent_id === chosen) ?? placed[0];
  const alone = !selected || placed.length === 1;
  return (
    <div class="stack">
      {alone ? (
        <Empty title="No subagents">When an agent hands work to others, they show here with what each one spent.</Empty>
      ) : (
        <div class={chosen ? "with-detail chosen" : "with-detail"}>
          <Card
            title={plural(placed.length, "agent")}
            subtitle="A heavy line follows the most tokens. A dashed one is a guess."
            flush
          >
            <Tree graph={graph} placed={placed} selected={selected} />
          </Card>
          <Detail {...selected} handoff={handoffTo(graph, selected)} chosen={chosen !== null} />
        </div>
      )}
      {graph.bottlenecks.length > 0 && <Bottlenecks graph={graph} />}
    </div>
  );
}

const handoffTo = ({ edges }: SubagentGraph, { agent, parent }: PlacedAgent) =>
  edges.find((edge) => edge.to_agent_id === agent.agent_id && edge.from_agent_id === parent?.agent.agent_id);

/** A line from a parent's right side, down a trunk that its children share, to the child's left side. */
function branch(parent: PlacedAgent, child: PlacedAgent): string {
  const [left, right] = [parent.column * step.x + box.width, child.column * step.x];
  const [top, bottom] = [parent.row * step.y + box.height / 2, child.row * step.y + box.height / 2];
  if (top === bottom) return `M${left} ${top}H${right}`;
  return `M${left} ${top}H${(left + right) / 2 - 8}q8 0 8 8V${bottom - 8}q0 8 8 8H${right}`;
}

function Tree({ graph, placed, selected }: { graph: SubagentGraph; placed: PlacedAgent[]; selected: PlacedAgent }) {
  const [shown, more] = useFirst(placed, 100, placed.indexOf(selected) + 1);
  const critical = ({ agent }: PlacedAgent) => graph.critical_path.includes(agent.agent_id);
  const size = {
    width: Math.max(...shown.map(({ column }) => column)) * step.x + box.width,
    height: (shown.at(-1)?.row ?? 0) * step.y + box.height,
  };
  const lines = (children: PlacedAgent[], kind: string) =>
    children.map((child) => {
      const dashes = handoffTo(graph, child)?.guessed ? "4 4" : undefined;
      return (
        child.parent && (
          <path key={child.agent.agent_id} class={kind} stroke-dasharray={dashes} d={branch(child.parent, child)} />
        )
      );
    });
  return (
    <>
      <div class="agent-scroll">
        <div class="agent-tree" style={size}>
          <svg class="graph-lines" {...size} aria-hidden="true">
            {lines(
              shown.filter((child) => !critical(child)),
              "",
            )}
            {lines(shown.filter(critical), "heavy")}
          </svg>
          <ul class="plain" aria-label="Agents">
            {shown.map((place) => (
              <li key={place.agent.agent_id} style={{ ...box, left: place.column * step.x, top: place.row * step.y }}>
                <AgentBox {...place} whole={graph.summary.token_total} selected={place === selected} />
              </li>
            ))}
          </ul>
        </div>
      </div>
      {more}
    </>
  );
}

function AgentBox({ agent, parent, whole, selected }: PlacedAgent & { whole: number; selected: boolean }) {
  return (
    <a class="graph-node agent-box" href={hrefWith({ agent: agent.agent_id })} aria-current={selected}>
      <strong class="truncate" title={visible(agent.label)}>
        <Name agent={agent} />
      </strong>
      {parent && <Text class="sr-only">{`under ${parent.agent.label}`}</Text>}
      <span class="agent-figures small">
        <Badge {...statuses[agent.status]}>{sentence(agent.status)}</Badge>
        {agent.token_total > 0 ? (
          <span class="truncate">
            <Tokens count={agent.token_total} /> · <PricedCost of={agent} />
          </span>
        ) : (
          <Unknown>no usage seen</Unknown>
        )}
      </span>
      <Meter value={whole && agent.token_total / whole} />
    </a>
  );
}

function Name({ agent }: { agent: Agent }) {
  const name = <Text>{agent.label}</Text>;
  return agent.synthetic ? <Guessed why="It stands for events that name no agent">{name}</Guessed> : name;
}

function Detail({ agent, parent, handoff, chosen }: PlacedAgent & { handoff?: Handoff; chosen: boolean }) {
  const from = parent && <Name agent={parent.agent} />;
  return (
    <Card title={<Name agent={agent} />} actions={chosen && <CloseButton onClick={() => setQuery({ agent: null })} />}>
      <Facts
        of={{
          Status: sentence(agent.status),
          "Own tokens": <Tokens count={agent.token_total || null} />,
          "Own cost": <PricedCost of={agent} />,
          Deliverables: formatCount(agent.deliverable_count),
          "Started by": handoff?.guessed ? <Guessed why="No event states this handoff">{from}</Guessed> : from,
          Handoff: handoff && `${handoff.handoff_status}, after ${formatDuration(handoff.wait_ms)}`,
          Retries: handoff && formatCount(handoff.retry_count),
          Evidence: <EventsLink about={agent.label} ids={agent.evidence_event_ids} total={agent.event_count} />,
        }}
      />
    </Card>
  );
}

function Bottlenecks({ graph }: { graph: SubagentGraph }) {
  const [shown, more] = useFirst(graph.bottlenecks, 10);
  const agentOf = ({ agent_id, edge_id }: Bottleneck) => {
    const id = agent_id ?? graph.edges.find((edge) => edge.edge_id === edge_id)?.to_agent_id;
    return graph.nodes.find((agent) => agent.agent_id === id)?.label;
  };
  return (
    <Card
      title="Bottlenecks"
      subtitle="By rules of thumb: an agent that was only asked to read has little output too"
      flush
    >
      <ul class="plain statements">
        {shown.map((found) => (
          <li key={`${found.type} ${found.agent_id} ${found.edge_id}`}>
            <LevelBadge level={found.severity} />
            <div>
              <strong>{bottlenecks[found.type]}</strong> · <Text>{agentOf(found)}</Text>
              <p class="muted">
                <Text>{found.reason}</Text>
              </p>
            </div>
            <div class="statement-source">
              <EventsLink about={bottlenecks[found.type]} ids={found.evidence_event_ids} />
            </div>
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}
