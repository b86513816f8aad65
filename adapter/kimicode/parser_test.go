package kimicode

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// brief gives the parts of a record that these tests are about.
func brief(r event.Record) string {
	parts := []any{r.Subagent, r.Kind, r.Outcome, r.Text}
	switch {
	case r.Call != nil:
		parts = append(parts, r.Call.Model, r.Call.Purpose)
		if r.Call.LocalID {
			parts = append(parts, "local")
		} else {
			parts = append(parts, r.ID)
		}
		if r.Call.Tokens != nil {
			parts = append(parts, r.Call.Tokens.Total())
		}
	case r.Status != nil:
		parts = append(parts, r.Status.State, r.Status.Reason, r.Parent)
	case r.Tool != nil && r.Tool.ExitCode != nil:
		parts = append(parts, r.ID, *r.Tool.ExitCode)
	case r.Tool != nil:
		parts = append(parts, r.ID, r.Tool.Summary)
	case r.Info != nil:
		parts = append(parts, r.Info.Project, r.Info.Role, r.Info.Title, r.Parent)
	default:
		parts = append(parts, r.Name)
	}
	return strings.Join(strings.Fields(fmt.Sprintln(parts...)), " ")
}

func wantBriefs(t *testing.T, records []event.Record, want string) {
	t.Helper()
	var briefs []string
	for _, r := range records {
		briefs = append(briefs, brief(r))
	}
	if got := strings.Join(briefs, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func sessionIn(home, id string) string {
	return filepath.Join(home, ".kimi-code", "sessions", "wd", id)
}

func TestLinesGiveTheirFacts(t *testing.T) {
	begin, used, zero := beginLine("s"), usageLine(event.Tokens{Input: 1, Output: 2, CacheRead: 4, CacheWrite: 8}), usageLine(event.Tokens{})
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"usage comes at once and its id later": {
			[]string{begin, requestLine, used, callLine("c", "ls"), endLine("tool_use", "resp")},
			"model_call kimi-k2 local 15; tool_call c ls; model_call kimi-k2 resp 15",
		},
		"usage after its step's end has the id": {[]string{begin, requestLine, endLine("end_turn", "resp"), used}, "model_call kimi-k2 resp 15"},
		"an id that recurs is no key": {
			[]string{begin, requestLine, used, endLine("end_turn", "chatcmpl-7")}, "model_call kimi-k2 local 15; model_call kimi-k2 local 15",
		},
		"an interrupted answer is no call": {
			[]string{begin, requestLine, cancelLine, endLine("interrupted", ""), zero, turnEndLine("cancelled")}, "turn_end interrupted",
		},
		"an answer without usage has unknown tokens": {[]string{begin, requestLine, zero, endLine("end_turn", "resp")}, "model_call kimi-k2 resp"},
		"a count that is no number is unknown": {
			[]string{begin, requestLine, `"type":"usage.record","usage":{"inputOther":null,"output":2}`, endLine("end_turn", "resp")}, "model_call kimi-k2 resp",
		},
		"an interrupted tool keeps its model call": {
			[]string{begin, requestLine, used, cancelLine, resultLine("c", "Interrupted by user", true), endLine("interrupted", "")},
			"model_call kimi-k2 local 15; tool_call interrupted c",
		},
		"a compaction does not take the step's id": {
			[]string{begin, `"type":"llm.request","kind":"compaction","model":"m"`, used, `"type":"context.apply_compaction"`, endLine("error", "")},
			"model_call m compaction local 15; note compaction",
		},
		"tools fail, exit and are refused": {
			[]string{
				resultLine("a", "missing", true), resultLine("b", "no\nCommand failed with exit code: 2.", true),
				resultLine("c", `Tool "Bash" was not run because the user rejected the approval request.`, true),
				resultLine("d", "Command failed with exit code: 2.", false),
			},
			"tool_call failed a; tool_call failed b 2; tool_call denied c; tool_call succeeded d",
		},
		"a wait lasts until its last answer": {
			[]string{askLine("approval", "a"), askLine("question", "b"), askLine("user_tool", "c"), answerLine("b"), answerLine("a"), callLine("a", "ls")},
			"status waiting permission a; status waiting question b; status waiting permission a; tool_call a ls; status thinking",
		},
		"answers after the turn start nothing": {
			[]string{askLine("approval", "a"), askLine("approval", "b"), turnEndLine("cancelled"), answerLine("a")},
			"status waiting permission a; status waiting permission b; turn_end interrupted",
		},
		"only a person prompts": {
			[]string{`"type":"turn.prompt","origin":{"kind":"task"}`, `"type":"turn.steer","origin":{"kind":"user"},"input":[{"text":"left"}]`},
			"status thinking; prompt left",
		},
		"errors are retried or end the turn": {
			[]string{`"type":"turn.step.retrying","errorMessage":"500"`, turnEndLine("failed") + `,"error":{"message":"400"}`},
			"note 500 error; turn_end failed 400",
		},
		"a parent describes and dismisses its subagent": {
			[]string{
				`"type":"subagent.spawned","subagentId":"agent-0","subagentName":"coder","description":"job","parentToolCallId":"c"`,
				`"type":"subagent.failed","subagentId":"agent-0"`,
			},
			"agent-0 session coder job c; agent-0 status idle",
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			save(t, filepath.Join(sessionIn(home, "s"), stateFile), "\uFEFF"+`{"cwd":"/p","title":"T","createdAt":1}`)
			save(t, journalOf(sessionIn(home, "s"), mainAgent), stamped(5, c.lines...)...)
			wantBriefs(t, adaptertest.Records(t, New(Options{}), home), "session /p T; "+c.want)
		})
	}
}

func TestBadLinesAreRefused(t *testing.T) {
	for _, line := range []string{`{"type":"usage.record","usage":{"output":1`, `[1]`, `{"type":"turn.ended"}`} {
		if records, err := newParser(journalOf(t.TempDir(), mainAgent)).Parse([]byte(line), nil); err == nil || len(records) > 0 {
			t.Errorf("%s gave %v, %v", line, records, err)
		}
	}
}

func turnAt(millis int64) []string {
	id := fmt.Sprint(millis)
	return stamped(millis, promptLine(id, id), beginLine(id), requestLine, usageLine(event.Tokens{Output: 1}), callLine("Bash:0", "ls"))
}

func TestForksOfForksLeaveEachFactToTheSessionThatMadeIt(t *testing.T) {
	home := t.TempDir()
	var lines []string
	for n, parent := range []string{"", "s0", "s1"} {
		folder, created := sessionIn(home, fmt.Sprint("s", n)), int64(100*n+100)
		lines = append(lines, turnAt(created+1)...)
		save(t, filepath.Join(folder, stateFile), fmt.Sprintf(`{"createdAt":%d,"forkedFrom":%q}`, created, parent))
		save(t, journalOf(folder, mainAgent), lines...)
		save(t, journalOf(folder, "agent-0"), turnAt(150)...)
	}
	records := adaptertest.Records(t, New(Options{}), home)
	if got, want := adaptertest.Count(records), (adaptertest.Tally{Requests: 4, Output: 4, ToolCalls: 4, UserPrompts: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	own := slices.DeleteFunc(records, func(r event.Record) bool { return r.Copied || r.Kind != event.KindPrompt })
	wantBriefs(t, own, "agent-0 prompt 150; prompt 101; prompt 201; prompt 301")
}

func TestHistoryCopiedThroughADeletedForkCountsOnce(t *testing.T) {
	home := t.TempDir()
	save(t, filepath.Join(sessionIn(home, "s0"), stateFile), `{"createdAt":100}`)
	save(t, journalOf(sessionIn(home, "s0"), mainAgent), turnAt(101)...)
	save(t, filepath.Join(sessionIn(home, "s2"), stateFile), `{"createdAt":300,"forkedFrom":"deleted"}`)
	save(t, journalOf(sessionIn(home, "s2"), mainAgent), append(turnAt(101), turnAt(301)...)...)
	if got, want := adaptertest.Totals(t, New(Options{}), home), (adaptertest.Tally{Requests: 2, Output: 2, ToolCalls: 2, UserPrompts: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestForkIsNotReadWhileItIsBeingCopied(t *testing.T) {
	home := t.TempDir()
	save(t, journalOf(sessionIn(home, "s"), mainAgent), turnAt(5)...)
	wantBriefs(t, adaptertest.Records(t, New(Options{}), home), "")
}

func TestMigratedHistoryIsLeftToItsOriginal(t *testing.T) {
	home := t.TempDir()
	save(t, filepath.Join(sessionIn(home, "s"), stateFile), `{"createdAt":5,"custom":{"imported_from_kimi_cli":true}}`)
	save(t, journalOf(sessionIn(home, "s"), mainAgent), append(stamped(5, promptLine("", "old")), stamped(6, promptLine("p", "new"))...)...)
	wantBriefs(t, adaptertest.Records(t, New(Options{}), home), "session; prompt new")
}

func TestPythonJournalGivesItsFacts(t *testing.T) {
	home := t.TempDir()
	save(t, filepath.Join(home, ".kimi", "kimi.json"), `{"work_dirs":[{"path":"/other"},{"path":"/p"}]}`)
	lines := []string{`{"type":"metadata","protocol_version":"1.10"}`}
	for n, message := range [][2]string{
		{"TurnBegin", `"user_input":"/compact"`},
		{"TurnBegin", `"user_input":[{"type":"text","text":"/etc/hosts?"}]`},
		{"ToolCall", `"id":"c","function":{"name":"Shell","arguments":"{\"command\":\"ls\"}"}`},
		{"StatusUpdate", `"token_usage":{"input_other":1,"output":2,"input_cache_read":4,"input_cache_creation":8},"message_id":"resp"`},
		{"StatusUpdate", `"token_usage":null,"message_id":null,"plan_mode":true`},
		{"ApprovalRequest", `"tool_call_id":"c"`},
		{"ToolResult", `"tool_call_id":"c","return_value":{"is_error":true,"output":"","message":"Command failed with exit code: 3."}`},
		{"SubagentEvent", `"agent_id":"a","event":{"type":"StatusUpdate","payload":{"token_usage":{"input_other":0,"output":5}}}`},
		{"StepInterrupted", ""},
		{"TurnEnd", ""},
		{"StepBegin", ""},
		{"ContentPart", `"type":"text","text":"hi"`},
		{"TurnEnd", ""},
	} {
		lines = append(lines, fmt.Sprintf(`{"timestamp":%d.5,"message":{"type":%q,"payload":{%s}}}`, 1790000000+n, message[0], message[1]))
	}
	folder := filepath.Join(home, ".kimi", "sessions", pythonWorkspaceOf("/p"), "s")
	save(t, filepath.Join(folder, journalFile), lines...)
	save(t, filepath.Join(folder, "subagents", "a", journalFile), lines...)
	wantBriefs(t, adaptertest.Records(t, New(Options{}), home), "session /p; prompt /etc/hosts?; tool_call c ls; model_call resp 15; "+
		"status waiting permission c; tool_call failed c 3; a model_call local 5; turn_end interrupted; status thinking; reply hi; turn_end succeeded")
}

// A batches is a sink that keeps what it is given.
type batches struct {
	records []event.Record
	skipped []string
}

func (b *batches) Commit(records []event.Record, _ []byte) error {
	b.records = append(b.records, records...)
	return nil
}

func (b *batches) Skip(path string, _ error) { b.skipped = append(b.skipped, filepath.Base(path)) }

func TestDamagedStateIsReportedAndLosesNoUsage(t *testing.T) {
	folder, out := t.TempDir(), &batches{}
	save(t, filepath.Join(folder, stateFile), "damaged")
	save(t, journalOf(folder, mainAgent), turnAt(5)...)
	err := New(Options{}).Read(t.Context(), journalOf(folder, mainAgent), nil, out)
	if got := adaptertest.Count(out.records); err != nil || got.Output != 1 || !slices.Equal(out.skipped, []string{stateFile}) {
		t.Errorf("got %+v, skipped %v, error %v", got, out.skipped, err)
	}
}
