package canonical_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

var (
	watched = event.Session{Agent: "robot", ID: "s"}
	noon    = time.Date(2026, 4, 1, 12, 0, 0, 0, time.UTC)
)

// logOf gives records that lack them a second each, and the agent's file for a source.
func logOf(records ...event.Record) canonical.Log {
	priced := make([]canonical.Priced, len(records))
	for i, r := range records {
		if r.Start.IsZero() {
			r.Start = noon.Add(time.Duration(i) * time.Second)
		}
		if r.Source == 0 {
			r.Source = event.SourceFile
		}
		priced[i].Record = r
	}
	return canonical.FromRecords(watched, priced)
}

func call(id, purpose string, source event.Source) event.Record {
	return event.Record{Kind: event.KindModelCall, ID: id, Source: source, Call: &event.ModelCall{Model: "m", Purpose: purpose, Tokens: &event.Tokens{Input: 1, CacheRead: 2, Output: 4}}}
}

func told(kind, payload string) canonical.Event {
	return canonical.Event{ID: kind, Kind: kind, Time: canonical.Time{Time: noon}, Payload: canonical.Payload(json.RawMessage(payload))}
}

func TestWatchedRecordsAreToldAsEvents(t *testing.T) {
	records := []event.Record{
		{Kind: event.KindNote, ID: "n", Name: event.NoteConnection, Parent: "c", Source: event.SourceProxy, Attrs: map[string]string{"host": "a.example", "bytesOut": "9"}},
		{Kind: event.KindPrompt, ID: "p", Text: "Mend it\nnow"},
		call("c", "title", event.SourceProxy),
		{Kind: event.KindToolCall, ID: "w", Name: "Write", Tool: &event.ToolUse{Input: `{"path":"a.go","content":""}`}, Outcome: event.Succeeded},
		{Kind: event.KindToolCall, ID: "d", Name: "mcp__team__ask"},
		{Kind: event.KindSession, Subagent: "x", Parent: "d"},
		{Kind: event.KindPrompt, ID: "q", Subagent: "x", Text: "Look"},
		{Kind: event.KindTurnEnd, ID: "e", Subagent: "x", Outcome: event.Failed},
		{Kind: event.KindPrompt, ID: "r", Text: "Again"},
		{Kind: event.KindNote, ID: "h", Name: "intervention:hint_sent", Text: "Stop", Source: event.SourceGuard},
		{Kind: event.KindTurnEnd, ID: "f", Outcome: event.Succeeded},
	}
	log := logOf(records...)
	var got []string
	for _, e := range log.Events {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(e.Seq, e.Kind, e.Actor.Type, e.Basis, e.Scope.IntentID, e.Scope.AgentID, e.Scope.ParentAgentID, e.Scope.DelegationID)), " "))
	}
	const want = `1 session_start system observed main
2 network_egress system observed intent_s_1 main
3 intent user transcript intent_s_1 main
4 token_usage_checkpoint system observed intent_s_1 main
5 file_op agent transcript intent_s_1 main
6 tool_call tool transcript intent_s_1 main
7 capability_in_use system transcript intent_s_1 main
8 tool_call agent transcript intent_s_1 main d
9 background_activity agent transcript intent_s_1 x main d
10 intent agent transcript intent_s_1 x main d
11 background_activity agent transcript intent_s_1 x main d
12 intent user transcript intent_s_2 main
13 prompt_transform system observed intent_s_2 main
14 session_end system transcript main`
	if got := strings.Join(got, "\n"); got != want {
		t.Fatalf("got\n%s", got)
	}
	if got := log.Events[1].Payload; got.Text("purpose")+got.Text("bytes_out")+got.Text("user_visible") != "title9false" {
		t.Errorf("egress = %s", got)
	}
	n := canonical.Snapshot(log)
	if got := fmt.Sprintln(n.Goal, n.Outcome, n.IntentCount, n.FilesTouched, len(canonical.ByIntent(log))); got != "Mend it completed 2 [a.go] 2\n" {
		t.Errorf("snapshot = %s", got)
	}
	for length := range records {
		for _, e := range logOf(records[:length]...).Events {
			if !slices.ContainsFunc(log.Events, func(later canonical.Event) bool { return later.ID == e.ID && later.Kind == e.Kind }) {
				t.Errorf("after %d records, %s had an id that it later lost", length, e.Kind)
			}
		}
	}
}

func TestACallIsHiddenOnlyWhereTheFilesCanBeToldToLackIt(t *testing.T) {
	reply, both := event.Record{Kind: event.KindReply, ID: "r"}, call("b", "", event.SourceFile|event.SourceProxy)
	for name, c := range map[string]struct {
		records []event.Record
		want    bool
	}{
		"in no file":            {[]event.Record{reply, both, call("c", "", event.SourceProxy)}, true},
		"in a file":             {[]event.Record{reply, call("c", "title", event.SourceFile|event.SourceProxy)}, false},
		"no files were read":    {[]event.Record{call("c", "", event.SourceProxy)}, false},
		"files with no ids":     {[]event.Record{reply, call("c", "", event.SourceProxy)}, false},
		"a side job, whichever": {[]event.Record{reply, call("c", "title", event.SourceProxy)}, true},
	} {
		events := logOf(c.records...).Events
		if got := events[len(events)-1].Payload.Text("hidden") == "true"; got != c.want {
			t.Errorf("%s: hidden = %t", name, got)
		}
	}
}

func TestUsageIsReadFromAllThreePlacesButNeverBesideObservedUsage(t *testing.T) {
	for _, e := range []canonical.Event{
		told("token_usage_checkpoint", `{"prompt_tokens":3,"completion_tokens":4}`),
		told("tool_call", `{"usage":{"total_tokens":7,"prompt_tokens":-1,"completion_tokens":1e30}}`),
		told("decision", `{"usage":"none","details":{"llm_usage":{"prompt_tokens":7}}}`),
	} {
		records := canonical.ToRecords([]canonical.Event{e})
		if usage, _ := e.Usage(); usage.TotalTokens != 7 || records[len(records)-1].Call.Tokens.Total() != 7 {
			t.Errorf("%s has %+v", e.Payload, usage)
		}
		var total int64
		for _, e := range logOf(append(records, call("c", "", event.SourceProxy))...).Events {
			usage, _ := e.Usage()
			total += usage.TotalTokens
		}
		if total != 7 {
			t.Errorf("%s makes a watched session's total %d", e.Payload, total)
		}
	}
}

func TestDecodePassesOverAWrongType(t *testing.T) {
	var got struct{ A, B string }
	if told("k", `{"a":1,"b":"x"}`).Decode(&got); got.A != "" || got.B != "x" {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkFromRecords(b *testing.B) {
	var records []event.Record
	for i := range 6667 {
		use := &event.ToolUse{Input: `{"command":"make"}`, Summary: "make", Output: strings.Repeat("made\n", 100)}
		records = append(records, call(fmt.Sprint(i), "", 0), event.Record{Kind: event.KindToolCall, ID: fmt.Sprint(i), Tool: use, Outcome: event.Succeeded})
	}
	b.Run("20000 events", func(b *testing.B) {
		for b.Loop() {
			logOf(records...)
		}
	})
	b.Run("baseline: encoding them", func(b *testing.B) {
		log := logOf(records...)
		for b.Loop() {
			if _, err := json.Marshal(log); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func TestAttachmentTakesNoNumberFromLaterEvents(t *testing.T) {
	start, attached, later := told("session_start", `{}`), told("policy_change", `{}`), told("decision", `{}`)
	start.Seq, attached.Seq, later.Seq = 1, 2, 2
	attached.Basis, later.Time.Time = canonical.Forensic, noon.Add(time.Second)
	var got []string
	for _, e := range logOf(canonical.ToRecords([]canonical.Event{start, attached, later})...).Events {
		got = append(got, fmt.Sprint(e.Seq, " ", e.Kind))
	}
	if want := []string{"1 session_start", "2 decision", "3 policy_change"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
