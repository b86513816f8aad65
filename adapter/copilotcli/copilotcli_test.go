package copilotcli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{New: func() adapter.AgentAdapter { return New(Options{}) }, Start: start})
}

func TestRecordingsGiveTheProvidersCounts(t *testing.T) {
	adaptertest.Recordings(t, "../../../shared/agents/"+Type+"/cases", func(t *testing.T, home string, want adaptertest.Tally) {
		records := adaptertest.Records(t, New(Options{}), home)
		if got := adaptertest.Count(records); got != want || records[0].Info.Project != "/home/dev/proj" {
			t.Errorf("got %+v of %+v, want %+v", got, records[0].Info, want)
		}
		for _, r := range records {
			if r.Session != records[0].Session {
				t.Errorf("a second session: %+v", r)
			}
		}
	})
}

func TestProcessFollowsTheSessionThatItHasLocked(t *testing.T) {
	home := t.TempDir()
	a, m := New(Options{}), adaptertest.NewMachine(home)
	pid := spawn(m, "/work").PID
	m.Spawn(adapter.Process{Name: "copilot", Args: []string{"copilot", "svc", "deploy"}}, "/work")
	touch := func(path string, after time.Duration) {
		must(t, errors.Join(adaptertest.Append(path, ""), os.Chtimes(path, time.Time{}, time.Now().Add(after))))
	}
	want := func(when, session string) {
		t.Helper()
		found, err := a.Discover(t.Context(), m.Host())
		must(t, err)
		var got string
		for _, d := range found {
			got += d.SessionID
		}
		if got != session || len(found) != len(session) {
			t.Errorf("%s: found %+v, want session %q", when, found, session)
		}
	}
	touch(lockPath(home, "x", pid), -time.Hour)
	want("with a stale lock", "")
	touch(lockPath(home, "a", pid), 0)
	want("before the first prompt", "a")
	touch(lockPath(home, "b", pid), time.Second)
	want("after /new", "b")
	touch(filepath.Join(lockPath(home, "a", pid), "..", eventsName), 2*time.Second)
	want("back in the first", "a")
	must(t, errors.Join(os.Remove(lockPath(home, "a", pid)), os.Remove(lockPath(home, "b", pid))))
	want("on its way out", "a")
	m.Kill(pid)
	want("after its exit", "")
}

// tell parses lines of the form "[subagent/]type data", a second apart. One that
// begins with "<" is from before the session's start.
func tell(t *testing.T, lines string) string {
	parser, at := newParser("/s/events.jsonl"), time.Now()
	var words []string
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		kind, data, _ := strings.Cut(strings.TrimSpace(line), " ")
		at = at.Add(time.Second)
		when := at
		if rest, old := strings.CutPrefix(kind, "<"); old {
			kind, when = rest, at.Add(-time.Hour)
		}
		subagent, kind := filepath.Split(kind)
		records, err := parser.Parse([]byte(eventLine(kind, strings.TrimSuffix(subagent, "/"), "{"+data+"}", when)), nil)
		must(t, err)
		for _, r := range records {
			words = append(words, word(r))
		}
	}
	return strings.Join(words, " ")
}

func word(r event.Record) string {
	text := string(r.Kind) + ":" + r.Name + r.Text + string(r.Outcome)
	switch {
	case r.Status != nil:
		text = string(r.Status.State) + ":" + string(r.Status.Reason) + r.Parent
	case r.Call != nil && r.Call.Tokens != nil:
		text = fmt.Sprintf("call:%s%d+%d", r.Call.Purpose, r.Call.Tokens.Input, r.Call.Tokens.Output)
	case r.Call != nil:
		text = "call:unknown"
	case r.Info != nil:
		text += r.Info.ForkedFrom
	}
	if r.Copied {
		return "(" + text + ")"
	}
	return strings.TrimPrefix(r.Subagent+"/"+text, "/")
}

func TestEventsGiveTheirRecords(t *testing.T) {
	const (
		prompt = `user.message "content":"go"` + "\n"
		usage  = `session.usage_record "usage":{"apiCallId":"c","inputTokens":10,"cacheReadTokens":3,"cacheWriteTokens":2,"outputTokens":4}` + "\n"
		bash   = `tool.execution_start "toolCallId":"t","toolName":"bash"` + "\n"
	)
	for name, c := range map[string]struct{ lines, want string }{
		"an abort ends the open calls": {prompt + bash + "abort", "prompt:go tool_call:bash tool_call:interrupted turn_end:interrupted"},
		"a resume ends a killed turn":  {prompt + bash + "session.resume", "prompt:go tool_call:bash tool_call:interrupted turn_end:interrupted"},
		"an error ends only a turn": {
			prompt + "assistant.turn_end\n" + `session.error "message":"400"` + "\nsession.error", "prompt:go turn_end:400failed note:error",
		},
		"a second approval goes on waiting": {prompt + bash + `permission.requested "requestId":"1","permissionRequest":{"toolCallId":"t"}
			permission.requested "requestId":"2","permissionRequest":{"toolCallId":"u"}
			permission.completed "requestId":"1","toolCallId":"t","result":{"kind":"denied-interactively-by-user"}
			tool.execution_complete "toolCallId":"t","success":false`,
			"prompt:go tool_call:bash waiting:permissiont waiting:permissionu waiting:permissionu tool_call:denied"},
		"a question waits": {`tool.execution_start "toolCallId":"t","toolName":"ask_user"`, "tool_call:ask_user waiting:questiont"},
		"what no person or model asked for is left out": {usage + `user.message "content":"x","source":"skill-pdf"
			user.message "content":"x","isAutopilotContinuation":true
			tool.execution_complete "toolCallId":"own","isUserRequested":true,"success":true
			assistant.message "toolRequests":[{"toolCallId":"t","name":"read_agent"}]
			` + bash + `tool.execution_complete "toolCallId":"t","success":true
			session.shutdown "modelMetrics":{"m":{"usage":{"inputTokens":99}}}`, "call:5+4"},
		"a compaction counts once": {`session.compaction_start
			model.model_call_success "modelCall":{"api_id":"c"},"responseUsage":{"prompt_tokens":9,"completion_tokens":2}
			session.compaction_complete "success":true,"compactionTokensUsed":{"inputTokens":9,"outputTokens":2}
			session.compaction_complete "success":true,"compactionTokensUsed":{"inputTokens":8,"outputTokens":1}`,
			"call:compaction9+2 note:compaction call:compaction8+1 note:compaction"},
		"a count that is no number is unknown": {`session.usage_record "usage":{"inputTokens":null,"outputTokens":4}`, "call:unknown"},
		"a release without usage records has unknown tokens": {
			prompt + `assistant.message "content":"ok"` + "\nassistant.turn_end", "prompt:go call:unknown reply:ok turn_end:succeeded",
		},
		"a fork's history is copied": {"session.start\n<" + prompt + "<" + usage + "<" + bash +
			`session.info "infoType":"fork","message":"Forked from \"a (b)\" (src) as \"c\" (s)."` + "\nsession.resume\n" + prompt,
			"(call:5+4) session:src prompt:go"},
		"a background subagent hands back to its root": {`a/subagent.started "executionMode":"background"
			a/user.message "content":"job","source":"agent-s"
			a/assistant.message "content":"ok"
			a/assistant.turn_end
			a/subagent.completed`, "a/session: a/prompt:job a/call:unknown a/reply:ok thinking: a/turn_end:succeeded"},
	} {
		if got := tell(t, c.lines); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestCallsWithAnIDThatRecursCountApart(t *testing.T) {
	home := t.TempDir()
	for range 2 {
		must(t, adaptertest.Append(filepath.Join(home, ".copilot", sessionsName, "s", eventsName),
			eventLine("session.usage_record", "", `{"usage":{"apiCallId":"chatcmpl-7","inputTokens":9,"outputTokens":4}}`, time.Now())+
				eventLine("assistant.message", "", `{"apiCallId":"chatcmpl-7"}`, time.Now())))
	}
	records := adaptertest.Records(t, New(Options{}), home)
	if got := adaptertest.Count(records); got.Requests != 2 || got.Output != 8 || !records[0].Call.LocalID {
		t.Errorf("got %+v, the first being %+v", got, records[0].Call)
	}
}

func TestSideCallWithAnIDThatMayRecurCountsOnce(t *testing.T) {
	home := t.TempDir()
	side := func(id string) string {
		return eventLine("model.model_call_success", "", `{"modelCall":{"api_id":"`+id+`"},"responseUsage":{"prompt_tokens":9,"completion_tokens":4}}`, time.Now())
	}
	must(t, adaptertest.Append(filepath.Join(home, ".copilot", sessionsName, "s", eventsName), side("chatcmpl-6")+side("chatcmpl-7")+
		eventLine("session.usage_record", "", `{"usage":{"apiCallId":"chatcmpl-7","inputTokens":9,"outputTokens":4}}`, time.Now())))
	if got := adaptertest.Totals(t, New(Options{}), home); got.Requests != 2 || got.Output != 8 {
		t.Errorf("got %+v", got)
	}
}
