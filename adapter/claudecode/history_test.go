package claudecode_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

func TestTranscriptAndProxyGiveOneResponseTheSameCalls(t *testing.T) {
	usage := with(output(20), "cache_read_input_tokens", 3, "cache_creation_input_tokens", 30, "speed", "fast", "service_tier", "priority",
		"cache_creation", object{"ephemeral_1h_input_tokens": 20}, "output_tokens_details", object{"thinking_tokens": 5}, "iterations", []object{
			with(output(300), "type", "compaction"), with(output(20), "type", "message"),
			with(output(40), "type", "advisor_message", "model", "claude-advisor"), with(output(7), "type", "compaction", "cache_read_input_tokens", 9)})
	f := newFixture(t)
	line := assistant("m", "end_turn", usage, text("Hi"))
	f.add(sessionA, line, line)
	got := map[string]string{}
	for _, r := range only(f.records(), event.KindModelCall) {
		got[r.ID] = f.encode(object{"call": r.Call})
	}

	decoder := provider.NewDecoder(provider.AnthropicMessages, http.StatusOK, http.Header{"Content-Type": {"application/json"}})
	message, _ := line["message"].(object)
	_, err := decoder.Write([]byte(f.encode(with(message, "type", "message"))))
	f.check(err)
	response := decoder.Response()
	want := map[string]string{response.ID: f.encode(object{"call": response.Call})}
	for _, advice := range response.Advice {
		want[advice.ID] = f.encode(object{"call": advice.Call})
	}
	equal(t, got, want)
	equal(t, adaptertest.Count(f.records()), adaptertest.Tally{Requests: 4, Input: 40, Output: 367, CacheRead: 12, CacheWrite: 30, Reasoning: 5})
}

func TestResponsesOfEqualSizeEachCount(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, answer("m1"), answer("m2"))
	f.add(sessionA+"/subagents/agent-x", answer("m3"))
	f.add(sessionA+"/subagents/agent-y", answer("m4"))
	equal(t, adaptertest.Count(f.records()), adaptertest.Tally{Requests: 4, Input: 40, Output: 80})
}

func TestContentCannotPassForUsage(t *testing.T) {
	f := newFixture(t)
	quoted := f.encode(answer("quoted")) + `"type":"tool_result"\`
	f.add(sessionA, with(user(quoted), "gitBranch", "asked"), result("t", quoted, false), with(result("t", "ok", false), "toolUseResult", answer("nested")),
		assistant("m", "tool_use", output(9), with(toolUse("u", "Write"), "input", object{"usage": output(1000), "id": "input"})))
	equal(t, adaptertest.Count(f.records()), adaptertest.Tally{Requests: 1, Input: 10, Output: 9, ToolCalls: 2, UserPrompts: 1})
}

func TestEachCallHasTheBranchItWasMadeOn(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, with(answer("m1"), "gitBranch", "main"), with(answer("m2"), "gitBranch", "fix"), with(answer("m3"), "gitBranch", "HEAD"))
	f.add(sessionB+"/subagents/agent-x", with(answer("m4"), "gitBranch", "side"))
	var got []string
	for _, r := range only(f.records(), event.KindModelCall) {
		got = append(got, r.Call.Branch)
	}
	equal(t, strings.Join(got, ","), "main,fix,,side")
}

func TestLinesOlderThanTheirFileAreCopies(t *testing.T) {
	f := newFixture(t)
	old := func(line object) object { return with(line, "timestamp", f.clock.Add(-time.Hour)) }
	f.add(sessionB, object{"type": "queue-operation"}, old(user("1")), old(assistant("m1", "tool_use", output(9), toolUse("t", "Bash"))),
		user("own"), answer("m2"), old(user("after the clock was set back")))
	equal(t, story(f.records(), "prompt", "model_call", "tool_call"),
		"model_call of b; prompt own; model_call; prompt after the clock was set back")
}

func TestTitlesAreDatedInTheirOrder(t *testing.T) {
	f := newFixture(t)
	f.add(sessionA, user("go"))
	f.write(f.path(sessionA), os.O_APPEND, `{"type":"ai-title","aiTitle":"Theirs"}`+"\n"+`{"type":"custom-title","customTitle":"Mine"}`+"\n")
	var after []time.Duration
	for _, r := range only(f.records(), event.KindSession) {
		after = append(after, r.Start.Sub(f.clock))
	}
	equal(t, after, "[0s 1ms 2ms]")
}

func TestASubagentsTaskIsNoPersonsPrompt(t *testing.T) {
	for file, line := range map[string]object{
		sessionA:                             with(user("task"), "isSidechain", true),
		"agent-x":                            user("task"),
		sessionA + "/subagents/agent-x":      with(user("task"), "promptSource", "typed"),
		sessionA + "/subagents/deep/er/work": user("task"),
	} {
		f := newFixture(t)
		f.add(file, line)
		equal(t, []any{file, len(only(f.records(), event.KindPrompt)), adaptertest.Count(f.records()).UserPrompts}, []any{file, 1, 0})
	}
}
