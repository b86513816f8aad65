// A trace in amp, with nothing but fetch. Copy this file into your own agent.
// With amp stopped it warns, and the agent goes on.
import { setTimeout as sleep } from "node:timers/promises";

const url = process.env.AGENTLENS_API_URL ?? "http://localhost:9527";
const key = process.env.AGENTLENS_API_KEY;
if (!key) throw new Error("Set AGENTLENS_API_KEY to a key from `amp projects create NAME`.");

async function call(path, body) {
  try {
    const response = await fetch(url + path, {
      method: body ? "POST" : "GET",
      headers: { "X-API-Key": key, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(5000),
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(`${response.status} ${answer.message}`);
    return answer;
  } catch (error) {
    console.warn(`amp: ${path}: ${error.cause?.code ?? error.message}`);
  }
}

// Runs an agent as one trace, which fails if the agent throws.
export async function traced(task, agent) {
  const traceId = crypto.randomUUID();

  // Sends a span that has just ended, after durationMs.
  function span({ durationMs = 0, ...fields }) {
    const now = Date.now();
    const times = { startedAt: new Date(now - durationMs), endedAt: new Date(now) };
    const spans = [{ traceId, spanId: crypto.randomUUID(), ...times, ...fields }];
    return call("/v1/ingest", { spans, sessionMeta: { task } });
  }

  // Sends a tool call. Its input is an object, and its output is text.
  function tool({ name, input, output, failed, durationMs }) {
    return span({
      type: "tool", name, durationMs, toolName: name, toolInputPreview: input,
      toolOutputPreview: { output }, toolOutputStatus: failed ? "error" : "success",
    });
  }

  // Waits while amp halts the trace, and returns the hint for the model, if any.
  async function wait() {
    for (let halted = false; ; await sleep(500)) {
      const answer = await call(`/v1/interventions/${traceId}`);
      if (answer) halted = answer.status === "pending";
      if (!halted) return answer?.hint;
    }
  }

  try {
    const result = await agent({ span, tool, wait });
    await span({ type: "system", name: "trace.success" });
    return result;
  } catch (error) {
    await span({ type: "system", name: "trace.failure", status: "error", attributes: { errorMessage: error.message } });
    throw error;
  }
}
