package claudecode_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func only(records []event.Record, kind event.Kind) []event.Record {
	return slices.DeleteFunc(records, func(r event.Record) bool { return r.Kind != kind })
}

func TestEachResponseCountsOnce(t *testing.T) {
	say := text("Hi")
	cases := map[string]struct {
		files map[string][]object
		want  adaptertest.Tally
	}{
		"output grows from line to line": {
			map[string][]object{sessionA: {assistant("m", nil, output(9), say), assistant("m", nil, output(9), say), assistant("m", "end_turn", output(159), say)}},
			adaptertest.Tally{Requests: 1, Input: 10, Output: 159}},
		"repeated in a side file with a new request id": {
			map[string][]object{sessionA: {with(answer("m"), "requestId", "r1")}, sessionA + "/subagents/agent-side": {with(answer("m"), "requestId", "r2")}},
			adaptertest.Tally{Requests: 1, Input: 10, Output: 20}},
		"subagents at any depth, whose tasks are not prompts": {
			map[string][]object{sessionA + "/subagents/agent-x": {user("task"), answer("m1")}, sessionA + "/subagents/workflows/w1/agent-y": {answer("m2")}},
			adaptertest.Tally{Requests: 2, Input: 20, Output: 40}},
		"a parent's copy of its subagent's usage": {
			map[string][]object{sessionA: {with(result("t", "ok", false), "toolUseResult", object{"usage": output(20)}), {"type": "progress", "data": answer("m")}}},
			adaptertest.Tally{ToolCalls: 1}},
		"messages that no model wrote": {
			map[string][]object{sessionA: {{"type": "assistant", "message": object{"id": "m", "model": "<synthetic>", "usage": output(0)}}, with(answer("m"), "type", "api-request-blob")}},
			adaptertest.Tally{}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for file, lines := range c.files {
				f.add(file, lines...)
			}
			equal(t, adaptertest.Count(f.records()), c.want)
		})
	}
}

func TestModelCallHasItsBucketsPriceTermsAndSpan(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, user("go"), object{"type": "api-request"}, system("informational"), with(assistant("m", "end_turn", object{
		"input_tokens": 1, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 30, "output_tokens": 40,
		"cache_creation": object{"ephemeral_1h_input_tokens": 20, "ephemeral_5m_input_tokens": 10}, "output_tokens_details": object{"thinking_tokens": 5},
		"speed": "fast", "service_tier": "priority", "inference_geo": "us", "server_tool_use": object{"web_search_requests": 2},
	}, text("Hi")), "requestId", "r"))
	r := only(f.records(), event.KindModelCall)[0]
	equal(t, *r.Call.Tokens, event.Tokens{Input: 1, CacheRead: 2, CacheWrite: 30, CacheWrite1h: 20, Output: 40, Reasoning: 5})
	r.Call.Tokens = nil
	equal(t, *r.Call, event.ModelCall{RequestID: "r", Provider: "anthropic", Model: "claude-test", ServiceTier: "priority", Speed: "fast", Region: "us", WebSearches: 2})
	equal(t, r.End.Sub(r.Start), 2*time.Millisecond)
}

func TestMissingUsageIsUnknown(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, assistant("m", "end_turn", nil, text("Hi")))
	equal(t, only(f.records(), event.KindModelCall)[0].Call.Tokens, nil)
}

func TestAdvisorIsBilledUnderItsOwnModel(t *testing.T) {
	f := newFixture(t)
	line := assistant("m", "end_turn", with(output(20), "iterations", []object{
		with(output(20), "type", "message"), with(output(300), "type", "advisor_message", "model", "claude-advisor")}), text("Hi"))
	f.add(sessionA, line, line)
	equal(t, adaptertest.Count(f.records()), adaptertest.Tally{Requests: 2, Input: 20, Output: 320})
	equal(t, only(f.records(), event.KindModelCall)[1].Call.Model, "claude-advisor")
}

func TestTurns(t *testing.T) {
	thinking := assistant("m", "end_turn", output(20), object{"type": "thinking", "thinking": "Hm"})
	failure := object{"type": "assistant", "isApiErrorMessage": true, "message": object{"model": "<synthetic>", "content": []object{text("Overloaded")}}}
	queued := func(mode, prompt string) object {
		return object{"type": "attachment", "attachment": object{"type": "queued_command", "commandMode": mode, "prompt": prompt}}
	}
	cases := map[string]struct {
		lines []object
		want  string
	}{
		"end once, after the reply":       {[]object{thinking, answer("m"), system("turn_duration")}, "reply Done.; turn_end succeeded"},
		"end with no stop reason":         {[]object{assistant("m", nil, output(9), text("Hi")), system("turn_duration")}, "reply Hi; turn_end succeeded"},
		"an open tool call ends nothing":  {[]object{assistant("m", "tool_use", output(9), toolUse("t", "Bash"))}, ""},
		"an error and then a normal stop": {[]object{failure, system("stop_hook_summary"), system("turn_duration")}, "turn_end failed Overloaded"},
		"a cut stream is no success":      {[]object{assistant("m", "end_turn", output(1), text("Hi")), failure}, "reply Hi; turn_end failed Overloaded"},
		"a retry ends nothing":            {[]object{with(system("api_error"), "error", object{"status": 529})}, "note API error 529"},
		"Esc":                             {[]object{user([]object{text("[Request interrupted by user]")})}, "turn_end interrupted"},
		"a question waits":                {[]object{assistant("m", "tool_use", output(9), toolUse("t", "AskUserQuestion"))}, "status waiting question"},
		"a notification opens a turn":     {[]object{answer("m"), user("<task-notification>x")}, "reply Done.; turn_end succeeded; status thinking"},
		"a hook makes the agent go on":    {[]object{answer("m"), answer("n")}, "reply Done.; turn_end succeeded; status thinking; reply Done.; turn_end succeeded"},
		"text typed mid-turn is a prompt": {[]object{queued("prompt", "also"), queued("task-notification", "done")}, "prompt also"},
		"an editor's context is left out": {[]object{user([]object{text("<ide_opened_file>x"), text("fix")})}, "prompt fix"},
		"compaction and commands are not prompts": {[]object{
			with(system("compact_boundary"), "compactMetadata", object{"trigger": "auto"}), with(user("summary"), "isCompactSummary", true), with(user("caveat"), "isMeta", true),
			user("<command-name>/model</command-name>"), user("<local-command-stdout>ok"), user("<bash-input>ls")}, "note auto"},
		"an inline subagent's end is its own": {[]object{with(user("task"), "isSidechain", true), with(answer("m"), "isSidechain", true)},
			"sidechain prompt task; sidechain reply Done.; sidechain turn_end succeeded"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.add(sessionA, append([]object{user("go")}, c.lines...)...)
			equal(t, story(f.records()[2:], "prompt", "reply", "turn_end", "status", "note"), c.want)
		})
	}
}

func TestToolResults(t *testing.T) {
	cases := map[string]object{
		"succeeded 0":      with(result("t", "ok", false), "toolUseResult", object{"stdout": "ok"}),
		"succeeded none":   result("t", "Exit code 3", false),
		"failed 2":         result("t", "Exit code 2\nno", true),
		"failed none":      result("t", "File does not exist.", true),
		"denied none":      with(result("t", "No.", true), "toolDenialKind", "user-rejected"),
		"interrupted none": with(result("t", "No.", true), "toolDenialKind", "user-rejected", "toolCallEnded", "stopped_during_run"),
	}
	for want, line := range cases {
		f := newFixture(t)
		f.add(sessionA, assistant("m", "tool_use", output(9), toolUse("t", "Bash")), line)
		sightings := only(f.records(), event.KindToolCall)
		call, code := event.Merge(sightings[0], sightings[1]), "none"
		if call.Tool.ExitCode != nil {
			code = fmt.Sprint(*call.Tool.ExitCode)
		}
		equal(t, fmt.Sprint(call.Outcome, " ", code), want)
		equal(t, []any{call.ID, call.Name, call.Parent, call.Tool.Summary, call.End.Sub(call.Start)}, "[t Bash m make 1ms]")
	}
}

func TestToolShowsBeforeItsResponseIsWritten(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, object{"type": "call-started", "toolUseId": "t", "name": "Edit", "input": object{"file_path": "a.go"}})
	equal(t, only(f.records(), event.KindToolCall)[0].Tool.Summary, "a.go")
}

func TestSessionIsDescribedOnlyWhenItChanges(t *testing.T) {
	f := newFixture(t)
	title := object{"type": "ai-title", "aiTitle": "Fix"}
	f.add(sessionA, with(user("go"), "gitBranch", "main"), title, title, with(answer("m1"), "cwd", "/elsewhere"), answer("m2"),
		assistant("m3", "end_turn", object{"cache_read_input_tokens": 300_000}, text("Hi")), answer("m4"),
		object{"type": "attachment", "attachment": object{"type": "model", "identity": object{"modelId": "claude-test[1m]"}}}, answer("m5"),
		object{"type": "custom-title", "customTitle": "Mine"}, title)
	var got []string
	for _, r := range only(f.records(), event.KindSession) {
		equal(t, r.Info.Project+" "+r.Info.Branch, project+" main")
		got = append(got, fmt.Sprintf("%s/%s/%d/%t", r.Info.Title, r.Info.Model, r.Info.ContextWindow, r.Info.ContextWindowGuessed))
	}
	equal(t, got, []string{"//0/false", "Fix//0/false", "Fix/claude-test/200000/true", "Fix/claude-test/1000000/true",
		"Fix/claude-test/1000000/false", "Mine/claude-test/1000000/false"})
}

func TestContextWindowIsGuessedFromTheModel(t *testing.T) {
	for model, window := range map[string]int{"claude-opus-5-6": 1_000_000, "claude-sonnet-4-5-20250929": 200_000, "claude-3-5-haiku-20241022": 200_000} {
		f := newFixture(t)
		f.add(sessionA, object{"type": "assistant", "message": object{"id": "m", "model": model}})
		info := f.records()[0].Info
		equal(t, []any{info.ContextWindow, info.ContextWindowGuessed}, []any{window, true})
	}
}

func TestSubagentIsPartOfItsParentsSession(t *testing.T) {
	for _, file := range []string{sessionA + "/subagents/agent-x", "agent-x"} {
		f := newFixture(t)
		f.add(file, with(user("task"), "sessionId", sessionA), with(answer("m"), "sessionId", sessionA))
		path := f.path(file)
		f.write(path[:len(path)-len(".jsonl")]+".meta.json", os.O_TRUNC, f.encode(object{"agentType": "Explore", "description": "Survey", "toolUseId": "t"}))
		records := f.records()
		equal(t, story(records, "session", "prompt", "model_call", "turn_end"), "x session; x prompt task; x model_call; x turn_end succeeded")
		equal(t, []string{records[0].Info.Role, records[0].Info.Title, records[0].Parent}, "[Explore Survey t]")
		for _, r := range records {
			equal(t, r.Session, event.Session{Agent: "claude-code", ID: sessionA})
		}
	}
}

func TestForkedHistoryBelongsToItsMakerThoughThatFileIsGone(t *testing.T) {
	madeIn := func(session string, line object) object { return with(line, "requestSessionId", session) }
	branched := func(line object) object { return with(line, "forkedFrom", object{"sessionId": sessionA}) }
	cases := map[string]struct {
		copies []object
		want   string
	}{
		"a fork of a fork": {[]object{user("1"), madeIn(sessionA, assistant("m1", "tool_use", output(9), toolUse("t", "Bash"))), result("t", "ok", false), user("2"), madeIn(sessionB, answer("m2"))},
			"prompt 1 of a; model_call of a; tool_call of a; tool_call succeeded of a; prompt 2 of b; model_call of b"},
		"the last copy was never answered": {[]object{user("1"), madeIn(sessionA, answer("m1")), user("2")}, "prompt 1 of a; model_call of a; prompt 2 of a"},
		"a branch":                         {[]object{branched(user("1")), branched(answer("m1"))}, "prompt 1 of a; model_call of a"},
		"an older version's resume":        {[]object{with(user("1"), "sessionId", sessionA), with(answer("m1"), "sessionId", sessionA)}, "prompt 1 of a; model_call of a"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.add(sessionC, append(c.copies, user("own"), object{"type": "api-request"}, answer("m9"))...)
			equal(t, story(f.records(), "prompt", "model_call", "tool_call"), c.want+"; prompt own; model_call")
		})
	}
}
