/** An event's kind, its payload, and any scope beyond the main agent's. */
type Told = [kind: string, payload: Record<string, unknown>, scope?: Record<string, string>];

export const markup = '<img src=x onerror="document.title=1"> \u202eevil';

/** A log of canonical events, one a second, whose ids are `<session>-<seq>`. */
function auditLog(session: string, told: Told[]): string {
  const start = Date.now() - told.length * 1000;
  let intent = "";
  const lines = told.map(([kind, payload, scope], i) => {
    if (kind === "intent") intent = `intent-${i}`;
    return JSON.stringify({
      id: `${session}-${i + 1}`,
      session_id: session,
      seq: i + 1,
      ts: new Date(start + i * 1000).toISOString(),
      kind,
      actor: { type: kind === "intent" ? "user" : "agent" },
      scope: { intent_id: intent, agent_id: "main", ...scope },
      payload,
      schema_version: 1,
    });
  });
  return lines.join("\n");
}

const read = (file: string, scope?: Told[2]): Told => [
  "tool_call",
  { category: "tool", action: "Read", target: file },
  { file, ...scope },
];
const edit = (file: string, scope?: Told[2]): Told => [
  "file_op",
  { category: "file", action: "Edit", target: file },
  { file, ...scope },
];
const call = (model: string, prompt: number, scope?: Told[2]): Told => [
  "token_usage_checkpoint",
  {
    usage: {
      model,
      prompt_tokens: prompt,
      completion_tokens: 500,
      total_tokens: prompt + 500,
      estimated_cost_usd: model === "unlisted-model" ? undefined : (prompt * 3 + 500 * 15) / 1e6,
    },
  },
  scope,
];

/** A session with two prompts, three subagents, a failed check, telemetry and a model that has no price. */
export function eventfulLog(session: string): string {
  const scout = { agent_id: "scout", parent_agent_id: "main" };
  const reader = { agent_id: "reader", parent_agent_id: "scout" };
  const tester = { agent_id: "tester", parent_agent_id: "main" };
  return auditLog(session, [
    ["session_start", { goal: "Mend the checkout" }],
    ["intent", { title: "Find why totals are rounded twice" }],
    read("src/cart.ts"),
    call("claude-sonnet-4-5", 11_500),
    read("src/tax.ts", scout),
    call("claude-sonnet-4-5", 29_500, scout),
    read("docs/rounding.md", reader),
    call("claude-sonnet-4-5", 7500, reader),
    [
      "network_egress",
      { endpoint: "https://metrics.example.com", endpoint_type: "telemetry", data_classes: ["usage"], bytes_out: 2048 },
    ],
    ["intent", { title: markup }],
    edit("src/cart.ts"),
    call("unlisted-model", 4500),
    ["verification", { type: "test", result: "fail" }, tester],
    ["policy_change", { source: "remote_policy", key: "tools.shell", user_notified: false }],
    ["prompt_transform", { transform_type: "system_injection", before_excerpt: "Be brief.", after_excerpt: markup }],
    ["memory_op", { store: "team_memory", op: "sync", path: "notes.md", remote_sync: true }],
    ["session_end", { outcome: "partial" }],
  ]);
}

/** A session of `length` events, with a prompt and a subagent every 100, and a file of its own for each other event. */
export function longLog(session: string, length: number): string {
  const told = Array.from({ length }, (_, i): Told => {
    if (i % 100 === 0) return ["intent", { title: `Step ${i / 100 + 1}` }];
    if (i % 100 === 1) return call("claude-sonnet-4-5", 1000 + i, { agent_id: `worker-${i}`, parent_agent_id: "main" });
    return edit(`src/part${i + 1}.ts`);
  });
  return auditLog(session, told);
}
