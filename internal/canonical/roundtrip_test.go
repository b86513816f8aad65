package canonical_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
	"github.com/agent-monitor-proxy/amp/adapter/codex"
	"github.com/agent-monitor-proxy/amp/adapter/copilotcli"
	"github.com/agent-monitor-proxy/amp/adapter/geminicli"
	"github.com/agent-monitor-proxy/amp/adapter/kimicode"
	"github.com/agent-monitor-proxy/amp/adapter/opencode"
	"github.com/agent-monitor-proxy/amp/adapter/pi"
	"github.com/agent-monitor-proxy/amp/adapter/qwencode"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

const shared = "../../../shared"

// shelf is a real history.
type shelf struct {
	*history.Store
	t *testing.T
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newShelf(t *testing.T) shelf {
	store := must(history.Open(t.Context(), history.Options{Path: filepath.Join(t.TempDir(), "history.db")}))
	t.Cleanup(func() { _ = store.Close() })
	return shelf{store, t}
}

// keep stores records, in session unless that is the zero one.
func (s shelf) keep(session event.Session, records []event.Record) {
	for i := range records {
		if session.ID != "" {
			records[i].Session = session
		}
	}
	if err := s.Write(s.t.Context(), history.Batch{Records: pipeline.ForStore(records, "full")}); err != nil {
		s.t.Fatal(err)
	}
}

func (s shelf) load(id string) (history.Session, canonical.Log) {
	session := must(s.FindSession(s.t.Context(), "", id))
	var records []canonical.Priced
	for r, err := range s.Records(s.t.Context(), session) {
		records = append(records, canonical.Priced(must(r, err)))
	}
	return session, canonical.FromRecords(event.Session{Agent: session.Agent, ID: session.ID}, records)
}

func exported(log canonical.Log) string {
	return string(must(json.MarshalIndent(canonical.Export{Log: log, Normalized: canonical.Snapshot(log)}, "", " ")))
}

// roundTrip imports a session's export into another history, twice, and returns the log.
func roundTrip(t *testing.T, from, to shelf, id string) canonical.Log {
	t.Helper()
	session, log := from.load(id)
	var total int64
	for _, e := range log.Events {
		usage, _ := e.Usage()
		total += usage.TotalTokens
	}
	if total != session.TotalTokens {
		t.Errorf("%s: the events have %d tokens, and history %d", id, total, session.TotalTokens)
	}
	want := exported(log)
	for range 2 {
		events, bad, err := canonical.Parse([]byte(want))
		if err != nil || bad != nil {
			t.Fatal(bad, err)
		}
		to.keep(event.Session{Agent: event.Recorded, ID: id}, canonical.ToRecords(events))
		copied, again := to.load(id)
		if got := exported(again); got != want {
			at := 0
			for at < min(len(got), len(want)) && got[at] == want[at] {
				at++
			}
			t.Fatalf("%s:\n got …%.300s\nwant …%.300s", id, got[max(0, at-100):], want[max(0, at-100):])
		}
		figures := func(s history.Session) string {
			return fmt.Sprint(s.Prompts, s.ToolCalls, s.ToolErrors, s.Requests, s.InputTokens, s.CacheReadTokens, s.CacheWriteTokens, s.OutputTokens, s.ReasoningTokens)
		}
		if figures(copied) != figures(session) {
			t.Fatalf("%s: the copy has %s, want %s", id, figures(copied), figures(session))
		}
	}
	return log
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func anyText(r *rand.Rand) string {
	return strings.Repeat("é", pick(r, 0, 0, 105+r.IntN(15), 2985+r.IntN(15))) +
		pick(r, "", "修复 <b> & \"it\"\nnow", " password=hunter2hunter2 x", " sk-ant-api03-"+strings.Repeat("aB3", 30), `{"token":"abcdef123456"}`)
}

func anyRecord(r *rand.Rand, id string, source event.Source) event.Record {
	start := noon.Add(time.Duration(r.IntN(20)) * 400 * time.Microsecond)
	record := event.Record{
		Kind: pick(r, event.KindPrompt, event.KindReply, event.KindToolCall, event.KindModelCall, event.KindTurnEnd, event.KindNote, event.KindSpan),
		ID:   id, Source: source, Start: start, End: start.Add(time.Duration(r.IntN(3)) * time.Millisecond), Subagent: pick(r, "", "", "x", "y"),
		Name: pick(r, "Edit", "mcp__a__b", event.NoteError, event.NoteCompaction), Text: anyText(r), Outcome: pick(r, "", event.Succeeded, event.Failed, event.Denied),
	}
	if record.Kind == event.KindToolCall {
		record.Tool = &event.ToolUse{Input: pick(r, anyText(r), `{"path":"a","content":"b"}`, `{"path":"a"}`), Output: anyText(r)}
	}
	if record.Kind == event.KindModelCall {
		tokens := &event.Tokens{Input: r.Int64N(9), CacheRead: r.Int64N(9), CacheWrite: r.Int64N(9), Output: 1 + r.Int64N(9), Reasoning: 1}
		record.Call = &event.ModelCall{Model: "m", LocalID: source == event.SourceReport, Tokens: pick(r, tokens, tokens, &event.Tokens{}, nil)}
	}
	return record
}

func anyEvent(r *rand.Rand, seq int) canonical.Event {
	return canonical.Event{
		ID: fmt.Sprint(seq), Seq: int64(seq * 2), Time: canonical.Time{Time: noon.Add(time.Duration(r.IntN(9)) * time.Second)},
		Kind:  pick(r, "session_start", "intent", "tool_call", "file_op", "token_usage_checkpoint", "decision", "connection", "session_end"),
		Actor: canonical.Actor{Type: pick(r, "agent", "user", "tool")}, Scope: canonical.Scope{IntentID: pick(r, "", "i"), File: pick(r, "", "a")},
		Payload: canonical.Payload(map[string]any{
			pick(r, "goal", "target", "summary"): anyText(r), pick(r, "usage", "details"): map[string]any{"total_tokens": r.IntN(9), "list": []any{nil, 1.5}},
		}),
	}
}

func TestAnySessionSurvivesExportAndImport(t *testing.T) {
	from, to := newShelf(t), newShelf(t)
	for seed := range uint64(25) {
		r := rand.New(rand.NewPCG(seed, 1))
		for _, agent := range []string{"robot", event.Traced, event.Recorded} {
			session, source := event.Session{Agent: agent, ID: fmt.Sprint(agent, seed, ".")}, event.SourceReport
			if agent == "robot" {
				source = event.SourceFile
			}
			records := []event.Record{{Kind: event.KindReply, ID: "first", Start: noon, Source: source}}
			var events []canonical.Event
			for i := range 20 {
				records, events = append(records, anyRecord(r, fmt.Sprint(session.ID, i), source)), append(events, anyEvent(r, i+1))
			}
			if agent == event.Recorded {
				records = canonical.ToRecords(events)
			}
			from.keep(session, records)
			log := roundTrip(t, from, to, session.ID)
			same := func(a, b canonical.Event) bool { return a.ID == b.ID && a.Seq == b.Seq && a.Time.Equal(b.Time.Time) }
			if agent == event.Recorded && !slices.EqualFunc(log.Events, events, same) {
				t.Errorf("%s: the events changed their order, seq or times", session.ID)
			}
		}
	}
}

func TestTheContractsSamplesComeBackAsTheyCame(t *testing.T) {
	files, _ := filepath.Glob(shared + "/contracts/samples/audit/canonical/*.jsonl")
	if len(files) == 0 {
		t.Skip("no samples beside the checkout")
	}
	store := newShelf(t)
	for _, file := range files {
		events, _, err := canonical.Parse(must(os.ReadFile(file)))
		store.keep(event.Session{Agent: event.Recorded, ID: must(events, err)[0].SessionID}, canonical.ToRecords(events))
		session, log := store.load(events[0].SessionID)
		if got, want := must(json.Marshal(log.Events)), must(json.Marshal(events)); string(got) != string(want) {
			t.Errorf("%s:\n got %s\nwant %s", file, got, want)
		}
		if session.Title != log.Goal || session.StartedAt != event.MillisOf(log.StartedAt.Time) {
			t.Errorf("%s is listed as %+v", file, session)
		}
	}
}

func TestAnAttachmentMovesNoTimeAndAPrunedStartStaysGone(t *testing.T) {
	store, session := newShelf(t), event.Session{Agent: event.Recorded, ID: "s"}
	start, attached := told("session_start", `{"goal":"private"}`), told("policy_change", `{}`)
	attached.Basis, attached.Time.Time = canonical.Forensic, noon.Add(time.Hour)
	store.keep(session, canonical.ToRecords([]canonical.Event{start, attached}))
	if listed, log := store.load("s"); listed.EndedAt != event.MillisOf(noon) || len(log.Events) != 2 {
		t.Errorf("%+v has %d events", listed, len(log.Events))
	}
	must(store.Prune(t.Context(), history.PruneQuery{Before: noon.Add(2 * time.Hour)}))
	later := told("decision", `{}`)
	later.Time.Time = noon.Add(3 * time.Hour)
	store.keep(session, canonical.ToRecords([]canonical.Event{start, later}))
	if _, log := store.load("s"); len(log.Events) != 1 || log.Goal != "" {
		t.Errorf("log = %+v", log)
	}
}

func TestEveryRecordingIsToldInFullAndSurvivesExport(t *testing.T) {
	for agent, archive := range map[string]adapter.Archive{
		"claude-code": claudecode.New(claudecode.Options{}), "codex": codex.New(codex.Options{}), "copilot-cli": copilotcli.New(copilotcli.Options{}),
		"gemini-cli": geminicli.New(geminicli.Options{}), "kimi-code": kimicode.New(kimicode.Options{}), "opencode": opencode.New(opencode.Options{}),
		"pi": pi.New(pi.Options{}), "qwen-code": qwencode.New(qwencode.Options{}),
	} {
		t.Run(agent, func(t *testing.T) {
			homes, _ := filepath.Glob(filepath.Join(shared, "agents", agent, "cases", "*", "home"))
			if len(homes) == 0 {
				t.Skip("no recordings beside the checkout")
			}
			from, to := newShelf(t), newShelf(t)
			for _, recorded := range homes {
				home := t.TempDir() // Even reading a database may write beside it.
				if err := os.CopyFS(home, os.DirFS(recorded)); err != nil {
					t.Fatal(err)
				}
				from.keep(event.Session{}, adaptertest.Records(t, archive, home))
			}
			sessions := must(from.Sessions(t.Context(), history.SessionQuery{})).Sessions
			if len(sessions) < len(homes) {
				t.Errorf("%d recordings gave %d sessions", len(homes), len(sessions))
			}
			for _, session := range sessions {
				if log := roundTrip(t, from, to, session.ID); log.Events[0].Kind != "session_start" || log.Events[0].Basis != canonical.Transcript {
					t.Errorf("%s begins with %+v", session.ID, log.Events[0])
				}
			}
		})
	}
}
