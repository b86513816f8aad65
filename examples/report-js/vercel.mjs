// Usage: node vercel.mjs TASK
// An agent on Vercel's ai package that reports to amp from its callbacks.
import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, jsonSchema, tool } from "ai";
import { traced } from "./amp.mjs";
import { run, shell } from "./shell.mjs";

const task = process.argv[2] ?? "What is in this folder?";

const bash = tool({
  description: shell.description,
  inputSchema: jsonSchema(shell.parameters),
  execute(input) {
    const { output, failed } = run(input);
    if (failed) throw new Error(output);
    return output;
  },
});

const { text } = await traced(task, (trace) =>
  generateText({
    model: openai.chat("gpt-5.5"),
    prompt: task,
    tools: { [shell.name]: bash },
    stopWhen: isStepCount(20),

    async prepareStep({ messages }) {
      const hint = await trace.wait();
      if (hint) return { messages: [...messages, { role: "user", content: hint }] };
    },

    onLanguageModelCallEnd: ({ modelId, responseId, usage, performance }) =>
      trace.span({
        type: "llm", provider: "openai", model: modelId, responseId, durationMs: performance.responseTimeMs,
        inputTokens: usage.inputTokenDetails.noCacheTokens, outputTokens: usage.outputTokens,
        cacheReadTokens: usage.inputTokenDetails.cacheReadTokens, cacheWriteTokens: usage.inputTokenDetails.cacheWriteTokens,
      }),

    onToolExecutionEnd: ({ toolCall, toolOutput, toolExecutionMs }) =>
      trace.tool({
        name: toolCall.toolName, input: toolCall.input, durationMs: toolExecutionMs,
        output: toolOutput.output ?? toolOutput.error?.message, failed: toolOutput.type === "tool-error",
      }),
  }),
);
console.log(text);
