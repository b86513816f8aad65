package provider

import (
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A sample is a response's events, and what they mean.
type sample struct {
	name     string
	protocol Protocol
	events   []string
	want     Response
	cut      bool
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func samples() []sample {
	return append(append(messagesSamples(), openAISamples()...), otherSamples()...)
}

func messagesSamples() []sample {
	stream := lines(`
{"type":"message_start","message":{"id":"msg_1","model":"claude-x","content":[],"stop_reason":null,"usage":{"input_tokens":3,"cache_read_input_tokens":900,"cache_creation_input_tokens":50,"cache_creation":{"ephemeral_5m_input_tokens":20,"ephemeral_1h_input_tokens":30},"output_tokens":1,"service_tier":"standard","speed":"fast","inference_geo":"us"}}}
{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Voilà } \"{\\"}}
{"type":"content_block_stop","index":0}
{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"toolu_1","name":"Bash","input":{}}}
{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"command\":"}}
{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"\"ls\"}"}}
{"type":"content_block_stop","index":1}
{"type":"content_block_start","index":2,"content_block":{"type":"server_tool_use","id":"srvtoolu_1","name":"web_search","input":{}}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"query\":\"go\"}"}}
{"type":"content_block_stop","index":2}
{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"toolu_2","name":"List","input":{}}}
{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":""}}
{"type":"content_block_stop","index":3}
{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":7,"cache_read_input_tokens":null,"output_tokens":80,"output_tokens_details":{"thinking_tokens":25},"server_tool_use":{"web_search_requests":1},"iterations":[{"type":"compaction","input_tokens":9000,"output_tokens":300},{"type":"message","input_tokens":7},{"type":"advisor_message","model":"claude-y","input_tokens":500,"output_tokens":40}]}}
{"type":"message_stop"}`)
	const text = `Voilà } "{\`
	begun := event.ModelCall{Provider: "anthropic", Model: "claude-x", ServiceTier: "standard", Speed: "fast", Region: "us",
		Tokens: &event.Tokens{Input: 3, CacheRead: 900, CacheWrite: 50, CacheWrite1h: 30, Output: 1}}
	ended := begun
	ended.WebSearches, ended.Tokens = 1, &event.Tokens{Input: 7, CacheRead: 900, CacheWrite: 50, CacheWrite1h: 30, Output: 80, Reasoning: 25}
	return []sample{
		{name: "messages stream", protocol: AnthropicMessages, events: stream, want: Response{ID: "msg_1", Call: ended, Text: text, Stop: ToolUse,
			ToolCalls: []ToolCall{{"toolu_1", "Bash", `{"command":"ls"}`, "ls"}, {"toolu_2", "List", "{}", ""}},
			Advice: []Advice{
				{"msg_1:compaction:1", event.ModelCall{Provider: "anthropic", Model: "claude-x", Purpose: "compaction", Tokens: &event.Tokens{Input: 9000, Output: 300}}},
				{"msg_1:advisor:1", event.ModelCall{Provider: "anthropic", Model: "claude-y", Purpose: "advisor", Tokens: &event.Tokens{Input: 500, Output: 40}}},
			}}},
		{name: "messages cut within a tool call", protocol: AnthropicMessages, events: stream[:6], cut: true, want: Response{ID: "msg_1", Call: begun, Text: text}},
		{name: "messages error", protocol: AnthropicMessages, events: []string{stream[0], `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`},
			want: Response{ID: "msg_1", Call: begun, Error: "Overloaded"}},
		{name: "messages whole", protocol: AnthropicMessages,
			events: lines(`{"id":"msg_2","type":"message","model":"claude-x","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"Hi"},{"type":"tool_use","id":"t","name":"Read","input":{"file_path":"a.go"}}],"stop_reason":"tool_use","usage":{"input_tokens":4,"cache_creation":{"ephemeral_5m_input_tokens":2,"ephemeral_1h_input_tokens":3},"output_tokens":6}}`),
			want: Response{ID: "msg_2", Text: "Hi", Stop: ToolUse, ToolCalls: []ToolCall{{"t", "Read", `{"file_path":"a.go"}`, "a.go"}},
				Call: modelCall(Anthropic, "claude-x", &event.Tokens{Input: 4, CacheWrite: 5, CacheWrite1h: 3, Output: 6})}},
	}
}

func modelCall(n Name, model string, tokens *event.Tokens) event.ModelCall {
	return event.ModelCall{Provider: string(n), Model: model, Tokens: tokens}
}

func openAISamples() []sample {
	const (
		message = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hi"}]}`
		call    = `{"type":"function_call","id":"fc_1","call_id":"call_1","name":"shell","arguments":"{\"command\":[\"bash\",\"-lc\",\"ls\"]}"}`
		search  = `{"type":"web_search_call","action":{"type":"search"}}`
		whole   = `{"id":"resp_1","object":"response","model":"gpt-x","status":"completed","error":null,"service_tier":"flex","output":[` + search + `,` + message + `,` + call +
			`],"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":10},"output_tokens":20,"output_tokens_details":{"reasoning_tokens":5}}}`
		created = `{"type":"response.created","response":{"id":"resp_1","model":"gpt-x","service_tier":"auto","usage":null}}`
	)
	used := &event.Tokens{Input: 30, CacheRead: 60, CacheWrite: 10, Output: 20, Reasoning: 5}
	answer := Response{ID: "resp_1", Text: "Hi", Stop: ToolUse, ToolCalls: []ToolCall{{"call_1", "shell", `{"command":["bash","-lc","ls"]}`, "ls"}},
		Call: event.ModelCall{Provider: "openai", Model: "gpt-x", ServiceTier: "flex", WebSearches: 1, Tokens: used}}
	done := func(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
	return []sample{
		{name: "responses whole", protocol: OpenAIResponses, events: []string{whole}, want: answer},
		{name: "responses stream", protocol: OpenAIResponses, want: answer, events: []string{created, done(search),
			`{"type":"response.output_text.delta","delta":"Hi"}`, done(message), done(call), `{"type":"response.completed","response":` + whole + `}`}},
		{name: "responses failed", protocol: OpenAIResponses, events: []string{created, `{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"Oops"}}}`},
			want: Response{ID: "resp_1", Call: modelCall(OpenAI, "gpt-x", nil), Error: "Oops"}},
		{name: "responses error", protocol: OpenAIResponses, events: lines(`{"type":"error","code":"x","message":"Oops"}`), want: Response{Call: modelCall(OpenAI, "", nil), Error: "Oops"}},
		{name: "responses incomplete", protocol: OpenAIResponses, events: []string{created, `{"type":"response.incomplete","response":{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}}`},
			want: Response{ID: "resp_1", Call: modelCall(OpenAI, "gpt-x", nil), Stop: MaxTokens}},
		{name: "responses compact", protocol: OpenAIResponses,
			events: lines(`{"id":"resp_2","object":"response.compaction","output":[{"type":"message","role":"user","content":[{"type":"input_text","text":"old"}]},{"type":"compaction"}],"usage":{"input_tokens":9,"output_tokens":2}}`),
			want:   Response{ID: "resp_2", Call: modelCall(OpenAI, "", &event.Tokens{Input: 9, Output: 2}), Stop: EndTurn}},
		{name: "chat stream", protocol: OpenAIChat, events: lines(`
{"id":"c1","model":"gpt-x","choices":[{"index":0,"delta":{"role":"assistant","content":"Hi"}},{"index":1,"delta":{"content":"Other"}}],"usage":null}
{"id":"c1","choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"run","arguments":"{\"cmd\""}},{"index":1,"id":"b","function":{"name":"read","arguments":""}}]}}]}
{"id":"c1","choices":[{"index":0,"delta":{"tool_calls":[{"index":1,"function":{"arguments":"{\"path\":\"x\"}"}},{"index":0,"function":{"arguments":":\"ls\"}"}}]}}]}
{"id":"c1","choices":[{"index":0,"delta":{"tool_calls":null},"finish_reason":"tool_calls"}]}
{"id":"c1","choices":[],"usage":{"prompt_tokens":100,"completion_tokens":20,"total_tokens":120,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":10},"completion_tokens_details":{"reasoning_tokens":5}}}
[DONE]`), want: Response{ID: "c1", Call: modelCall(OpenAI, "gpt-x", used), Text: "Hi", Stop: ToolUse,
			ToolCalls: []ToolCall{{"a", "run", `{"cmd":"ls"}`, "ls"}, {"b", "read", `{"path":"x"}`, "x"}}}},
		{name: "chat whole, reasoning counted apart", protocol: OpenAIChat,
			events: lines(`{"id":"c2","model":"m","choices":[{"message":{"content":null,"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}},{"id":"b","custom":{"name":"g","input":"one\ntwo"}}]},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":17,"completion_tokens_details":{"reasoning_tokens":5}}}`),
			want: Response{ID: "c2", Call: modelCall(OpenAI, "m", &event.Tokens{Input: 10, Output: 7, Reasoning: 5}), Stop: ToolUse,
				ToolCalls: []ToolCall{{"a", "f", "{}", ""}, {"b", "g", "one\ntwo", "one"}}}},
		{name: "chat without usage", protocol: OpenAIChat, events: []string{`{"id":"c3","choices":[{"delta":{"content":"Hi"},"finish_reason":"length"}]}`, endOfStream},
			want: Response{ID: "c3", Call: modelCall(OpenAI, "", nil), Text: "Hi", Stop: MaxTokens}},
		{name: "chat error", protocol: OpenAIChat, events: lines(`{"id":"gen-1","error":{"code":502,"message":"Gone"},"choices":[{"delta":{"content":""},"finish_reason":"error"}]}`),
			want: Response{ID: "gen-1", Call: modelCall(OpenAI, "", nil), Error: "Gone"}},
	}
}

func otherSamples() []sample {
	gemini := lines(`
{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"Hi"}]}}],"usageMetadata":{"trafficType":"ON_DEMAND"},"modelVersion":"gemini-x","responseId":"g1"}
{"candidates":[{"content":{"parts":[{"functionCall":{"name":"run","args":{"command":"ls"}}}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"toolUsePromptTokenCount":3,"candidatesTokenCount":8,"thoughtsTokenCount":5}}`)
	answer := Response{ID: "g1", Text: "Hi", Stop: ToolUse, ToolCalls: []ToolCall{{"", "run", `{"command":"ls"}`, "ls"}},
		Call: modelCall(Google, "gemini-x", &event.Tokens{Input: 43, CacheRead: 60, Output: 13, Reasoning: 5})}
	return []sample{
		{name: "gemini", protocol: Gemini, events: gemini, want: answer},
		{name: "gemini cut", protocol: Gemini, events: gemini[:1], cut: true, want: Response{ID: "g1", Text: "Hi", Call: modelCall(Google, "gemini-x", nil)}},
		{name: "code assist", protocol: Gemini, events: []string{`{"response":` + gemini[0] + `}`, `{"response":` + gemini[1] + `,"traceId":"t"}`}, want: answer},
		{name: "gemini blocked", protocol: Gemini, events: lines(`{"promptFeedback":{"blockReason":"SAFETY"}}`), want: Response{Call: modelCall(Google, "", nil), Stop: Refusal}},
		{name: "ollama chat", protocol: OllamaNative, events: lines(`
{"model":"q","message":{"content":"Hi","tool_calls":[{"function":{"name":"run","arguments":{"command":"ls"}}}]},"done":false}
{"model":"q","message":{"content":""},"done":true,"done_reason":"stop","prompt_eval_count":12,"prompt_eval_cached_count":5,"eval_count":3}`),
			want: Response{Text: "Hi", Stop: ToolUse, ToolCalls: answer.ToolCalls, Call: modelCall(Ollama, "q", &event.Tokens{Input: 7, CacheRead: 5, Output: 3})}},
		{name: "ollama generate error", protocol: OllamaNative, events: []string{`{"model":"q","response":"Hi","done":false}`, `{"error":"out of memory"}`},
			want: Response{Text: "Hi", Error: "out of memory", Call: modelCall(Ollama, "q", nil)}},
	}
}
