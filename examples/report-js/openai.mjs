// Usage: node openai.mjs TASK
// An agent on the openai package and the Responses API that reports to amp.
import OpenAI from "openai";
import { traced } from "./amp.mjs";
import { run, shell } from "./shell.mjs";

const task = process.argv[2] ?? "What is in this folder?";
const openai = new OpenAI();

console.log(await traced(task, async (trace) => {
  const input = [{ role: "user", content: task }];
  for (let step = 0; step < 20; step++) {
    const hint = await trace.wait();
    if (hint) input.push({ role: "user", content: hint });

    const began = Date.now();
    const response = await openai.responses.create({ model: "gpt-5.5", input, tools: [{ type: "function", ...shell }] });
    const { usage } = response;
    // OpenAI's input_tokens includes the cache, and amp's inputTokens does not.
    const { cached_tokens: read = 0, cache_write_tokens: written = 0 } = usage.input_tokens_details ?? {};
    await trace.span({
      type: "llm", provider: "openai", model: response.model, responseId: response.id, durationMs: Date.now() - began,
      inputTokens: usage.input_tokens - read - written, cacheReadTokens: read, cacheWriteTokens: written,
      outputTokens: usage.output_tokens,
    });

    const calls = response.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) return response.output_text;
    input.push(...response.output);
    for (const call of calls) {
      const result = run(JSON.parse(call.arguments));
      await trace.tool(result);
      input.push({ type: "function_call_output", call_id: call.call_id, output: result.output });
    }
  }
  throw new Error("No answer after 20 steps");
}));
