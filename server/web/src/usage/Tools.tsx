import { url, useFresh, useResource } from "../api";
import { setQuery, useRoute } from "../app/router";
import { Badge, Card, Empty, formatCount, formatDuration, Guessed, Loaded, Segmented, Text, Unknown } from "../ui";
import { chosen, Gauge, ShortTable } from "./shared";

interface Tool {
  toolName: string;
  totalCalls: number;
  errorRate: number;
  retryRate: number;
  avgDurationMs: number | null;
}

interface Score {
  toolName: string;
  qValue: number;
  sampleSize: number;
  recommendation: string;
  projectId: string | null;
}

/** A score from fewer sessions is too uncertain to be given a verdict. */
const fewSessions = 5;

const orders = [
  { value: "calls", label: "Calls", weight: (tool: Tool) => tool.totalCalls },
  { value: "errors", label: "Errors", weight: (tool: Tool) => tool.errorRate },
  { value: "time", label: "Time", weight: (tool: Tool) => tool.avgDurationMs ?? -1 },
] as const;

/** Takes a percentage. */
export const formatRate = (rate: number) => (rate > 0 && rate < 0.05 ? "<0.1%" : `${Number(rate.toFixed(1))}%`);

const toolName = ({ toolName }: { toolName: string }) => (
  <span title={toolName}>
    <Text class="mono truncate usage-tool">{toolName}</Text>
  </span>
);

const noTools = <Empty title="No tool calls yet">They appear once an agent has used a tool.</Empty>;

export function ToolUse({ from }: { from: string }) {
  const tools = useFresh<Tool[]>(url("/v1/analytics/tools", { from }));
  const order = chosen(orders, useRoute().query.get("sort"), orders[0]);
  const table = (rows: Tool[]) => (
    <ShortTable<Tool>
      label="Calls of each tool"
      rows={rows.toSorted((a, b) => order.weight(b) - order.weight(a))}
      columns={[
        { header: "Tool", cell: toolName },
        { header: "Calls", numeric: true, cell: (tool) => formatCount(tool.totalCalls) },
        {
          header: "Errors",
          cell: ({ errorRate }) => (
            <Gauge value={errorRate / 100} tone="danger">
              {formatRate(errorRate)}
            </Gauge>
          ),
        },
        { header: "Retries", numeric: true, cell: (tool) => formatRate(tool.retryRate) },
        {
          header: "Mean time",
          numeric: true,
          cell: ({ avgDurationMs: ms }) => (ms === null ? <Unknown why="No call was timed" /> : formatDuration(ms)),
        },
      ]}
    />
  );
  return (
    <Card
      title="Tool efficiency"
      subtitle="In this period."
      actions={
        <Segmented label="Sort by" value={order.value} options={orders} onChange={(sort) => setQuery({ sort })} />
      }
      flush
    >
      <Loaded resource={tools}>{(rows) => (rows.length ? table(rows) : noTools)}</Loaded>
    </Card>
  );
}

function Verdict({ qValue, sampleSize, recommendation }: Score) {
  if (sampleSize < fewSessions) return <Unknown why={recommendation}>too few</Unknown>;
  const [tone, text] =
    qValue >= 0.7
      ? (["ok", "High"] as const)
      : qValue >= 0.4
        ? (["neutral", "Moderate"] as const)
        : (["warn", "Low"] as const);
  return (
    <Badge tone={tone} title={recommendation}>
      {text}
    </Badge>
  );
}

function Value({ qValue, sampleSize }: Score) {
  const few = sampleSize < fewSessions;
  // Rounded down, so that 0.698 does not show as 0.70 beside "Moderate".
  const score = (Math.floor(qValue * 100) / 100).toFixed(2);
  return (
    <Gauge value={qValue} tone={few ? "neutral" : "accent"}>
      {few ? <Guessed why="Too few sessions to rely on">{score}</Guessed> : score}
    </Gauge>
  );
}

export function ToolScores() {
  const scores = useFresh<Score[]>("/v1/analytics/rl-insights");
  const ofTenants = scores.data?.some((score) => score.projectId);
  const tenants = useResource<{ id: string; name: string }[]>(ofTenants ? "/v1/projects" : null).data;
  const name = (score: Score) => (
    <>
      {toolName(score)}
      {score.projectId && (
        <Text class="muted small truncate usage-tool">
          {tenants?.find((tenant) => tenant.id === score.projectId)?.name ?? score.projectId}
        </Text>
      )}
    </>
  );
  const table = (rows: Score[]) => (
    <>
      <ShortTable
        label="Score of each tool"
        rows={rows.toSorted((a, b) => Number(a.sampleSize < fewSessions) - Number(b.sampleSize < fewSessions))}
        columns={[
          { header: "Tool", cell: name },
          { header: "Score", cell: (score) => <Value {...score} /> },
          { header: "Sessions", numeric: true, cell: (score) => formatCount(score.sampleSize) },
          { header: "Value", cell: (score) => <Verdict {...score} /> },
        ]}
      />
      <p class="usage-foot muted small">
        A tool scores near 1 if its sessions end well, soon and on few tokens. That does not show that it was the cause.
      </p>
    </>
  );
  return (
    <Card title="Learned scores" subtitle="From the latest 1,000 sessions, whatever the period." flush>
      <Loaded resource={scores}>{(rows) => (rows.length ? table(rows) : noTools)}</Loaded>
    </Card>
  );
}
