package qwencode

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	prompt = `"type":"user","message":{"parts":[{"text":"go"}]}`
	reply  = `"type":"assistant","message":{"parts":[{"text":"done"}]},"usageMetadata":{}`
	counts = `"input_token_count":100,"cached_content_token_count":30,"output_token_count":7,"thoughts_token_count":2`
)

func telemetry(name, fields string) string {
	return `"type":"system","subtype":"ui_telemetry","systemPayload":{"uiEvent":{"event.name":"qwen-code.` + name + `",` + fields + `}}`
}

func response(id, fields string) string {
	return telemetry("api_response", `"response_id":"chatcmpl-`+id+`",`+fields)
}

func save(t *testing.T, path string, lines ...string) {
	t.Helper()
	if err := appendLine(path, strings.Join(lines, "\n")); err != nil {
		t.Fatal(err)
	}
}

// chat writes a file of a session, given each line's own fields.
func chat(t *testing.T, home, name, session string, lines ...string) {
	t.Helper()
	for n, line := range lines {
		save(t, filepath.Join(home, ".qwen", "projects", "-p", name),
			fmt.Sprintf(`{"uuid":"%s%d","sessionId":%q,"timestamp":"2026-01-01T00:00:%02dZ","cwd":"/p",%s}`, name, n, session, n, line))
	}
}

func read(t *testing.T, lines ...string) []event.Record {
	t.Helper()
	home := t.TempDir()
	chat(t, home, "chats/s.jsonl", "s", lines...)
	return adaptertest.Records(t, New(Options{}), home)
}

// outcomes lists the notes, and all that has ended.
func outcomes(records []event.Record) string {
	var told []string
	for _, r := range records {
		if r.Kind == event.KindNote {
			told = append(told, r.Name)
		} else if r.Outcome != "" {
			told = append(told, fmt.Sprint(r.Kind, ":", r.Outcome, r.Subagent))
		}
	}
	return strings.Join(told, " ")
}

func TestErrorsAndRefusalsEndWhatTheyShould(t *testing.T) {
	busy := telemetry("api_error", `"status_code":503`)
	result := func(response string) string {
		return `"type":"tool_result","message":{"parts":[{"functionResponse":{"id":"c","name":"run_shell_command","response":` + response + `}}]}`
	}
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"refused request":   {[]string{telemetry("api_error", `"status_code":400`)}, "turn_end:failed"},
		"retried request":   {[]string{busy, response("a", counts), reply}, "error turn_end:succeeded"},
		"last retry":        {slices.Repeat([]string{busy}, 7), strings.Repeat("error ", 6) + "turn_end:failed"},
		"side job's error":  {[]string{telemetry("api_error", `"status_code":400,"prompt_id":"compress-1"`)}, "error"},
		"interrupted reply": {[]string{`"type":"assistant","message":{"parts":[{"text":"do"}]}`}, "turn_end:interrupted"},
		"failed command":    {[]string{result(`{"output":"no\nExit Code: 2\nSignal: 0"}`)}, "tool_call:failed"},
		"denied command":    {[]string{result(`{"error":"[Operation Cancelled] User did not allow it"}`)}, "tool_call:denied turn_end:interrupted"},
		"compaction":        {[]string{`"type":"system","subtype":"chat_compression"`}, "compaction"},
	} {
		if got := outcomes(read(t, append([]string{prompt}, c.lines...)...)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTokensAreDisjointOrUnknown(t *testing.T) {
	for fields, want := range map[string]*event.Tokens{
		counts:                           {Input: 70, CacheRead: 30, Output: 7, Reasoning: 2},
		counts + `,"auth_type":"gemini"`: {Input: 70, CacheRead: 30, Output: 9, Reasoning: 2},
		`"input_token_count":null,"output_token_count":7`:   nil,
		`"input_token_count":100,"output_token_count":null`: nil,
		`"input_token_count":0,"output_token_count":0`:      nil,
	} {
		records := read(t, response("a", fields))
		if got := records[len(records)-1].Call.Tokens; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", fields, got, want)
		}
	}
}

func TestForkCountsOnlyWhatItAdds(t *testing.T) {
	const copied = `,"forkedFrom":{"sessionId":"s"}`
	home := t.TempDir()
	chat(t, home, "chats/s.jsonl", "s", prompt, response("a", counts), reply)
	chat(t, home, "chats/f.jsonl", "f", prompt+copied, response("a", counts)+copied, reply+copied, prompt, response("b", counts), reply)
	records := adaptertest.Records(t, New(Options{}), home)
	want := adaptertest.Tally{Requests: 2, Input: 140, CacheRead: 60, Output: 14, Reasoning: 4, UserPrompts: 2}
	if got := adaptertest.Count(records); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if !slices.ContainsFunc(records, func(r event.Record) bool { return r.Copied && r.Session.ID == "s" }) {
		t.Error("the copied call is not marked as its maker's")
	}
	if !slices.ContainsFunc(records, func(r event.Record) bool { return r.Session.ID == "f" && r.Info != nil && r.Info.ForkedFrom == "s" }) {
		t.Error("the fork does not name its origin")
	}
}

func TestSubagentIsPartOfItsSessionAndCountsOnce(t *testing.T) {
	const own = `,"agentId":"scout-c","agentName":"scout"`
	home := t.TempDir()
	chat(t, home, "chats/s.jsonl", "s", prompt,
		`"type":"assistant","message":{"parts":[{"functionCall":{"id":"c","name":"agent","args":{}}}]}`,
		response("a", counts+`,"prompt_id":"s#scout-c#0"`),
		`"type":"tool_result","message":{"parts":[{"functionResponse":{"id":"c","response":{"output":"ok"}}}]},`+
			`"toolCallResult":{"resultDisplay":{"type":"task_execution","subagentName":"scout","status":"completed"}}`)
	chat(t, home, "subagents/s/agent-scout-c.jsonl", "s", prompt+own, reply+own)
	save(t, filepath.Join(home, ".qwen/projects/-p/subagents/s/agent-scout-c.meta.json"), `{"toolUseId":"c","description":"look"}`)
	records := adaptertest.Records(t, New(Options{}), home)

	want := adaptertest.Tally{Requests: 1, Input: 70, CacheRead: 30, Output: 7, Reasoning: 2, UserPrompts: 1, ToolCalls: 1}
	if got := adaptertest.Count(records); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	var kinds []event.Kind
	for _, r := range records {
		if r.Subagent != "scout-c" || r.Session.ID != "s" {
			continue
		}
		kinds = append(kinds, r.Kind)
		if r.Info != nil && (r.Parent != "c" || r.Info.Role != "scout" || r.Info.Title != "look") {
			t.Errorf("described as %+v, from call %q", r.Info, r.Parent)
		}
	}
	if slices.Sort(kinds); fmt.Sprint(kinds) != "[model_call prompt reply session turn_end]" {
		t.Errorf("the subagent has %v", kinds)
	}
}

func TestCallsWithAnIDThatRecursCountApart(t *testing.T) {
	records := read(t, response("7", counts), reply, response("7", counts), reply)
	if got := adaptertest.Count(records); got.Requests != 2 || got.Output != 14 || !records[1].Call.LocalID {
		t.Errorf("got %+v, the first being %+v", got, records[1].Call)
	}
}
