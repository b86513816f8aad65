// Usage: node sdk.mjs SDK [BASE_URL]
//
// Asks for a reply and for a tool call through a provider's official SDK,
// streamed and not, in each encoding. Prints each answer with its token total.
// Then it makes a call that fails, and prints the status.

const [sdk, baseURL] = process.argv.slice(2);
const keyPrefixes = { anthropic: "sk-ant-api03-", openai: "sk-proj-", openrouter: "sk-or-v1-", gemini: "AIza", ollama: "" };
const apiKey = `${keyPrefixes[sdk.split("-")[0]]}made-up`;
const parameters = { type: "object", properties: { command: { type: "string" } } };
const shell = { type: "function", function: { name: "shell", parameters } };

const all = async (stream, answer) => (stream ? Array.fromAsync(await answer) : [await answer]);

async function chat(url, { messages, stream, headers }, extra) {
  const { default: OpenAI } = await import("openai");
  const { completions } = new OpenAI({ apiKey, baseURL: url, defaultHeaders: headers }).chat;
  const request = { model: "gpt-5.5", messages, tools: [shell] };
  const { choices, usage } = await (stream
    ? completions.stream({ ...request, ...extra }).finalChatCompletion()
    : completions.create(request));
  const { content, tool_calls } = choices[0].message;
  return [content || JSON.parse(tool_calls[0].function.arguments).command, usage.total_tokens];
}

const sdks = {
  async anthropic({ messages, stream, headers }) {
    const { default: Anthropic } = await import("@anthropic-ai/sdk");
    const client = new Anthropic({ apiKey, baseURL, defaultHeaders: headers });
    const request = { model: "claude-scripted", max_tokens: 1000, messages, tools: [{ name: "Bash", input_schema: parameters }] };
    const { content, usage } = await (stream ? client.messages.stream(request).finalMessage() : client.messages.create(request));
    const total = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens + usage.output_tokens;
    return [content.at(-1).text ?? content.at(-1).input.command, total];
  },

  "openai-chat": (call) => chat(baseURL, call, { stream_options: { include_usage: true } }),

  openrouter: (call) => chat(baseURL ?? "https://openrouter.ai/api/v1", call),

  async "openai-responses"({ messages, stream, headers }) {
    const { default: OpenAI } = await import("openai");
    const client = new OpenAI({ apiKey, baseURL, defaultHeaders: headers });
    const tools = [{ type: "function", name: "exec_command", parameters }];
    const last = (await all(stream, client.responses.create({ model: "gpt-5.5", input: messages, tools, stream }))).at(-1);
    const { output, usage } = stream ? last.response : last;
    return [output.at(-1).content?.[0].text ?? JSON.parse(output.at(-1).arguments).cmd, usage.total_tokens];
  },

  async gemini({ messages, stream, headers }) {
    const { GoogleGenAI } = await import("@google/genai");
    const { models } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: baseURL, headers } });
    const request = { model: "gemini-scripted", contents: messages[0].content };
    const chunks = await all(stream, stream ? models.generateContentStream(request) : models.generateContent(request));
    const parts = chunks.flatMap((chunk) => chunk.candidates[0].content.parts).filter((part) => !part.thought);
    return [parts.map((part) => part.text ?? part.functionCall.args.command).join(""), chunks.at(-1).usageMetadata.totalTokenCount];
  },

  async ollama({ messages, stream, headers }) {
    const { Ollama } = await import("ollama");
    const client = new Ollama({ host: baseURL, headers: { ...headers, Authorization: `Bearer ${apiKey}` } });
    const chunks = await all(stream, client.chat({ model: "llama-scripted", messages, tools: [shell], stream }));
    const answer = chunks.map(({ message }) => message.tool_calls?.[0].function.arguments.command ?? message.content).join("");
    return [answer, chunks.at(-1).prompt_eval_count + chunks.at(-1).eval_count];
  },
};

const ask = (content, stream, encoding) =>
  sdks[sdk]({ messages: [{ role: "user", content }], stream, headers: { "X-Scripted-Encoding": encoding } });

for (const encoding of ["identity", "gzip", "br", "zstd"]) {
  for (const stream of [false, true]) {
    for (const prompt of ["Look around", "Say hello"]) {
      console.log("%s: %d", ...(await ask(prompt, stream, encoding)));
    }
  }
}
await ask("Break it", false, "identity").catch((error) => console.log("status %d", error.status ?? error.status_code));
