// An agent that is traced with OpenTelemetry's SDK. Arguments: protobuf or json, and the model's base URL.
import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { BatchSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import OpenAI from "openai";

const [encoding, baseURL] = process.argv.slice(2);
const { OTLPTraceExporter } = await import(`@opentelemetry/exporter-trace-otlp-${encoding === "json" ? "http" : "proto"}`);

// With two exporters every span is sent twice, as after a retry.
const spanProcessors = ["none", "gzip"].map((compression) => new BatchSpanProcessor({ exporter: new OTLPTraceExporter({ compression }) }));
const provider = new TracerProvider({ spanProcessors });
const tracer = provider.getTracer("agent");
const run = tracer.startSpan("invoke_agent", {
  attributes: { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "looker", "user.email": "someone@example.com" },
});
const step = (operation) =>
  tracer.startSpan(operation, { attributes: { "gen_ai.operation.name": operation } }, trace.setSpan(ROOT_CONTEXT, run));

const openai = new OpenAI({ baseURL, apiKey: "sk-made-up" });
let input = 0;
for (const content of ["Say hello", "Say more"]) {
  const chat = step("chat");
  const { id, model, usage } = await openai.chat.completions.create({ model: "gpt-4.1", messages: [{ role: "user", content }] });
  input += usage.prompt_tokens;
  chat.setAttributes({
    "gen_ai.provider.name": "openai",
    "gen_ai.response.id": id,
    "gen_ai.response.model": model,
    "gen_ai.usage.input_tokens": usage.prompt_tokens,
    "gen_ai.usage.cache_read.input_tokens": usage.prompt_tokens_details.cached_tokens,
    "gen_ai.usage.output_tokens": usage.completion_tokens,
    "gen_ai.usage.reasoning.output_tokens": usage.completion_tokens_details.reasoning_tokens,
  });
  chat.end();
}
step("execute_tool").setAttribute("gen_ai.tool.name", "ls").setStatus({ code: SpanStatusCode.ERROR, message: "no such file" }).end();
run.setAttribute("gen_ai.usage.input_tokens", input).end();
await provider.forceFlush();
await provider.shutdown();
