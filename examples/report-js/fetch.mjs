// Usage: node fetch.mjs TASK
// An agent with no packages, for any Chat Completions endpoint, that reports to amp.
import { traced } from "./amp.mjs";
import { run, shell } from "./shell.mjs";

const task = process.argv[2] ?? "What is in this folder?";

async function complete(messages) {
  const response = await fetch(`${process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1"}/chat/completions`, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.OPENAI_API_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify({ model: "gpt-5.5", messages, tools: [{ type: "function", function: shell }] }),
  });
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  return response.json();
}

console.log(await traced(task, async (trace) => {
  const messages = [{ role: "user", content: task }];
  for (let step = 0; step < 20; step++) {
    const hint = await trace.wait();
    if (hint) messages.push({ role: "user", content: hint });

    const began = Date.now();
    const { id, model, usage, choices: [{ message }] } = await complete(messages);
    // prompt_tokens includes the cache, and amp's inputTokens does not.
    const cached = usage.prompt_tokens_details?.cached_tokens ?? 0;
    await trace.span({
      type: "llm", provider: "openai", model, responseId: id, durationMs: Date.now() - began,
      inputTokens: usage.prompt_tokens - cached, cacheReadTokens: cached, outputTokens: usage.completion_tokens,
    });

    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls) {
      const result = run(JSON.parse(call.function.arguments));
      await trace.tool(result);
      messages.push({ role: "tool", tool_call_id: call.id, content: result.output });
    }
  }
  throw new Error("No answer after 20 steps");
}));
