// Usage: node anthropic.mjs TASK
// An agent on @anthropic-ai/sdk, streaming, that reports to amp.
import Anthropic from "@anthropic-ai/sdk";
import { traced } from "./amp.mjs";
import { run, shell } from "./shell.mjs";

const task = process.argv[2] ?? "What is in this folder?";
const anthropic = new Anthropic();
const tools = [{ name: shell.name, description: shell.description, input_schema: shell.parameters }];

console.log(await traced(task, async (trace) => {
  const messages = [{ role: "user", content: task }];
  for (let step = 0; step < 20; step++) {
    const hint = await trace.wait();
    if (hint) messages.push({ role: "user", content: hint });

    const began = Date.now();
    const stream = anthropic.messages.stream({ model: "claude-sonnet-5-5", max_tokens: 4096, messages, tools });
    const { id, model, usage, content } = await stream.finalMessage();
    // Anthropic's counts are disjoint already, as amp's are.
    await trace.span({
      type: "llm", provider: "anthropic", model, responseId: id, durationMs: Date.now() - began,
      inputTokens: usage.input_tokens, outputTokens: usage.output_tokens,
      cacheReadTokens: usage.cache_read_input_tokens ?? 0, cacheWriteTokens: usage.cache_creation_input_tokens ?? 0,
    });

    const calls = content.filter((block) => block.type === "tool_use");
    if (calls.length === 0) return content.map((block) => block.text ?? "").join("");
    const results = [];
    for (const call of calls) {
      const result = run(call.input);
      await trace.tool(result);
      results.push({ type: "tool_result", tool_use_id: call.id, content: result.output, is_error: result.failed });
    }
    messages.push({ role: "assistant", content }, { role: "user", content: results });
  }
  throw new Error("No answer after 20 steps");
}));
