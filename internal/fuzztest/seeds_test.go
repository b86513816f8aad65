package fuzztest_test

import (
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
	"github.com/agent-monitor-proxy/amp/adapter/codex"
	"github.com/agent-monitor-proxy/amp/adapter/copilotcli"
	"github.com/agent-monitor-proxy/amp/adapter/cursor"
	"github.com/agent-monitor-proxy/amp/adapter/geminicli"
	"github.com/agent-monitor-proxy/amp/adapter/kimicode"
	"github.com/agent-monitor-proxy/amp/adapter/opencode"
	"github.com/agent-monitor-proxy/amp/adapter/pi"
	"github.com/agent-monitor-proxy/amp/adapter/qwencode"
)

const sessionID = "11111111-2222-4333-8444-555555555555"

// A format is one kind of transcript, with a short session in it.
type format struct {
	adapter    adapter.AgentAdapter
	path, seed string
}

// formats only grows at its end, since a kept input names one by its place.
func formats() []format {
	return []format{
		{claudecode.New(claudecode.Options{}), "projects/p/" + sessionID + ".jsonl", claudeSeed},
		{codex.New(codex.Options{}), "sessions/rollout-2026-01-01T00-00-00-" + sessionID + ".jsonl", codexSeed},
		{geminicli.New(geminicli.Options{}), "tmp/p/chats/session-1.jsonl", geminiSeed},
		{geminicli.New(geminicli.Options{}), "tmp/p/chats/session-1.json", geminiSnapshotSeed},
		{kimicode.New(kimicode.Options{}), "sessions/w/s/agents/main/wire.jsonl", kimiSeed},
		{kimicode.New(kimicode.Options{}), "sessions/w/s/wire.jsonl", kimiPythonSeed},
		{cursor.New(cursor.Options{}), "projects/p/agent-transcripts/s/s.jsonl", cursorSeed},
		{qwencode.New(qwencode.Options{}), "projects/p/chats/" + sessionID + ".jsonl", qwenSeed},
		{copilotcli.New(copilotcli.Options{}), "session-state/s/events.jsonl", copilotSeed},
		{pi.New(pi.Options{}), "sessions/p/2026_s.jsonl", piSeed},
		{opencode.New(opencode.Options{}), "storage/session/p/s.json", `{"directory":"/p","title":"t","version":"1","time":{"created":1767225600000}}`},
	}
}

const (
	at1 = `"timestamp":"2026-01-01T00:00:01Z"`
	at2 = `"timestamp":"2026-01-01T00:00:02Z"`

	claudeLine = `{"sessionId":"` + sessionID + `","cwd":"/p",`
	claudeSeed = claudeLine + at1 + `,"type":"user","uuid":"u1","message":{"role":"user","content":"go"}}
` + claudeLine + at1 + `,"type":"assistant","uuid":"a1","requestId":"req_1","message":{"id":"msg_1","model":"claude-sonnet-4-5","stop_reason":"tool_use","content":[{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"ls"}}],"usage":{"input_tokens":9,"cache_read_input_tokens":4,"cache_creation_input_tokens":3,"cache_creation":{"ephemeral_1h_input_tokens":2},"output_tokens":5,"server_tool_use":{"web_search_requests":1}}}}
` + claudeLine + at2 + `,"type":"user","uuid":"u2","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","is_error":true,"content":"Exit code 2\nno"}]}}
` + claudeLine + at2 + `,"type":"assistant","uuid":"a2","message":{"id":"msg_2","model":"m","stop_reason":"end_turn","content":[{"type":"text","text":"done"}],"usage":{"input_tokens":1,"output_tokens":2}}}
`
	codexUsage = `{"input_tokens":9,"cached_input_tokens":4,"output_tokens":5,"reasoning_output_tokens":2,"total_tokens":14}`
	codexSeed  = `{` + at1 + `,"type":"session_meta","payload":{"id":"` + sessionID + `",` + at1 + `,"cwd":"/p","cli_version":"1"}}
{` + at1 + `,"type":"event_msg","payload":{"type":"task_started","turn_id":"n1","model_context_window":1000}}
{` + at1 + `,"type":"turn_context","payload":{"turn_id":"n1","model":"gpt-5"}}
{` + at1 + `,"type":"event_msg","payload":{"type":"user_message","message":"go"}}
{` + at1 + `,"type":"response_item","payload":{"type":"function_call","name":"shell","call_id":"t1","arguments":"{\"command\":[\"ls\"]}"}}
{` + at2 + `,"type":"response_item","payload":{"type":"function_call_output","call_id":"t1","output":"Exit code: 1\nOutput:\nno"}}
{` + at2 + `,"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":` + codexUsage + `,"last_token_usage":` + codexUsage + `},"rate_limits":{"primary":{"used_percent":5,"window_minutes":300,"resets_at":1767225700}}}}
{` + at2 + `,"type":"event_msg","payload":{"type":"task_complete","turn_id":"n1"}}
`
	geminiHead   = `{"sessionId":"s","projectHash":"h","startTime":"2026-01-01T00:00:00Z"`
	geminiPrompt = `{"id":"u1",` + at1 + `,"type":"user","content":[{"text":"go"}]}`
	geminiReply  = `{"id":"a1",` + at2 + `,"type":"gemini","content":"done","model":"m","tokens":{"input":9,"output":5,"cached":4,"thoughts":2,"tool":0,"total":16},` +
		`"toolCalls":[{"id":"t1","name":"run_shell_command","args":{"command":"ls"},"status":"success",` + at2 + `,"result":[{"functionResponse":{"response":{"output":"Exit Code: 1"}}}]}]}`
	geminiSeed         = geminiHead + "}\n" + geminiPrompt + "\n" + geminiReply + "\n"
	geminiSnapshotSeed = geminiHead + `,"messages":[` + geminiPrompt + "," + geminiReply + "]}"

	kimiUsage = `"usage":{"inputOther":9,"output":5,"inputCacheRead":4,"inputCacheCreation":3}`
	kimiSeed  = `{"type":"turn.prompt","input":[{"type":"text","text":"go"}],"origin":{"kind":"user"},"promptId":"u1","turnId":0,"time":1767225601000}
{"type":"context.append_loop_event","event":{"type":"step.begin","uuid":"b1","turnId":"0","step":1},"time":1767225601000}
{"type":"usage.record","model":"m",` + kimiUsage + `,"usageScope":"turn","time":1767225602000}
{"type":"context.append_loop_event","event":{"type":"step.end","uuid":"b1",` + kimiUsage + `,"llmFirstTokenLatencyMs":9,"messageId":"c1"},"time":1767225602000}
{"type":"turn.ended","turnId":0,"reason":"completed","time":1767225603000}
`
	kimiPythonSeed = `{"timestamp":1767225601.5,"message":{"type":"TurnBegin","payload":{"user_input":"go"}}}
{"timestamp":1767225602,"message":{"type":"ToolCall","payload":{"id":"t1","function":{"name":"Shell","arguments":"{}"}}}}
{"timestamp":1767225602,"message":{"type":"StatusUpdate","payload":{"message_id":"c1","token_usage":{"input_other":9,"output":5,"input_cache_read":4}}}}
{"timestamp":1767225603,"message":{"type":"TurnEnd","payload":{}}}
`
	cursorSeed = `{"role":"user","message":{"content":[{"type":"text","text":"<timestamp>Thursday, Jan 1, 2026, 1:05 PM (UTC+5:30)</timestamp><user_query>go</user_query>"}]}}
{"role":"assistant","message":{"content":[{"type":"text","text":"ok"},{"type":"tool_use","name":"Shell","input":{"command":"ls"}}]}}
{"type":"turn_ended","status":"success"}
`
	qwenLine = `{"sessionId":"` + sessionID + `","cwd":"/p",`
	qwenSeed = qwenLine + at1 + `,"uuid":"u1","type":"user","provenance":"real_user","message":{"parts":[{"text":"go"}]}}
` + qwenLine + at2 + `,"uuid":"y1","type":"system","subtype":"ui_telemetry","systemPayload":{"uiEvent":{"event.name":"qwen-code.api_response","response_id":"c1","model":"m","duration_ms":9,"input_token_count":9,"output_token_count":5,"cached_content_token_count":4,"thoughts_token_count":2,"total_token_count":14}}}
` + qwenLine + at2 + `,"uuid":"a1","type":"assistant","model":"m","message":{"parts":[{"text":"ok"},{"functionCall":{"id":"t1","name":"ls","args":{}}}]}}
` + qwenLine + at2 + `,"uuid":"r1","type":"tool_result","message":{"parts":[{"functionResponse":{"id":"t1","response":{"output":"a"}}}]},"toolCallResult":{"callId":"t1","status":"success"}}
`
	copilotSeed = `{"type":"session.start","id":"e1",` + at1 + `,"data":{"sessionId":"s","selectedModel":"m","context":{"cwd":"/p"}}}
{"type":"user.message","id":"e2",` + at1 + `,"data":{"content":"go"}}
{"type":"session.usage_record","id":"e3",` + at2 + `,"data":{"usage":{"model":"m","inputTokens":9,"outputTokens":5,"cacheReadTokens":4,"cacheWriteTokens":1,"reasoningTokens":2,"duration":9}}}
{"type":"tool.execution_start","id":"e4",` + at2 + `,"data":{"toolCallId":"t1","toolName":"bash","arguments":{"command":"ls"}}}
{"type":"tool.execution_complete","id":"e5",` + at2 + `,"data":{"toolCallId":"t1","success":true,"result":{"content":"a"}}}
`
	piSeed = `{"type":"session","id":"s",` + at1 + `,"cwd":"/p"}
{"type":"message","id":"u1",` + at1 + `,"message":{"role":"user","content":[{"type":"text","text":"go"}],"timestamp":1767225601000}}
{"type":"message","id":"a1",` + at2 + `,"message":{"role":"assistant","model":"m","stopReason":"toolUse","content":[{"type":"toolCall","id":"t1","name":"bash","arguments":{}}],"usage":{"input":9,"output":5,"cacheRead":4,"cacheWrite":3},"timestamp":1767225601000}}
{"type":"message","id":"r1",` + at2 + `,"message":{"role":"toolResult","toolCallId":"t1","toolName":"bash","content":[{"type":"text","text":"a"}],"isError":false}}
`
)
