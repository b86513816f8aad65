package otlpexport

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/otlpwire"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
	received "github.com/agent-monitor-proxy/amp/internal/span"
)

var epoch = time.Date(2026, 3, 9, 10, 0, 0, 0, time.UTC)

// A rig is a history, a receiver and a clock.
type rig struct {
	*testing.T
	store    *history.Store
	endpoint Endpoint
	now      time.Time

	mu    sync.Mutex
	spans []received.Span
	// answer, if set, replies in the receiver's place whenever it returns true.
	answer func(http.ResponseWriter, []received.Span) bool
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	return rigOn(t, history.Options{Path: filepath.Join(t.TempDir(), "history.db")})
}

func onBothStores(t *testing.T, test func(*rig)) {
	t.Run("sqlite", func(t *testing.T) { test(newRig(t)) })
	t.Run("postgres", func(t *testing.T) { test(rigOn(t, history.Options{URL: pgtest.URL(t)})) })
}

func rigOn(t *testing.T, options history.Options) *rig {
	store, err := history.Open(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	r := &rig{T: t, store: store, now: epoch}
	receiver := httptest.NewServer(r)
	t.Cleanup(receiver.Close)
	r.endpoint, err = ParseEndpoint(receiver.URL, []string{"Authorization=Bearer a=b"})
	check(t, err)
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	unpacked, err := gzip.NewReader(request.Body)
	if err != nil || request.URL.Path != "/v1/traces" || request.Header.Get("Authorization") != "Bearer a=b" {
		r.Errorf("request to %s with %v: %v", request.URL, request.Header, err)
		return
	}
	body, _ := io.ReadAll(unpacked)
	spans, rejected, err := otlpwire.Traces(body, otlpwire.Protobuf)
	if err != nil || rejected.Count > 0 {
		r.Errorf("export: %v, %v", err, rejected.First)
	}
	if r.answer == nil || !r.answer(w, spans) {
		r.spans = append(r.spans, spans...)
	}
}

func (r *rig) answerWith(answer func(http.ResponseWriter, []received.Span) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// take returns the spans that have come since it was last called.
func (r *rig) take() (spans []received.Span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	spans, r.spans = r.spans, nil
	return spans
}

func (r *rig) exporter(text Text) *Exporter {
	e := New(Options{
		Endpoint: r.endpoint, Text: text, Interval: time.Second, Log: zap.NewNop(),
		Store: func(context.Context) (*history.Store, error) { return r.store, nil },
	})
	e.now = func() time.Time { return r.now }
	r.Cleanup(e.client.CloseIdleConnections)
	return e
}

// settle runs the two rounds that a change needs.
func (r *rig) settle(e *Exporter) []received.Span {
	r.Helper()
	check(r.T, e.round(r.Context()))
	check(r.T, e.round(r.Context()))
	return r.take()
}

func (r *rig) write(session string, records ...event.Record) {
	r.Helper()
	for i := range records {
		if records[i].Session.ID == "" {
			records[i].Session, records[i].Source = event.Session{Agent: "codex", ID: session}, event.SourceFile
		}
	}
	check(r.T, r.store.Write(r.Context(), history.Batch{Records: records}))
}

func fact(kind event.Kind, id string, second int) event.Record {
	return event.Record{Kind: kind, ID: id, Start: epoch.Add(time.Duration(second) * time.Second), Text: "SECRET " + id}
}

func call(id string, second int, output int64) event.Record {
	r := fact(event.KindModelCall, id, second)
	r.Call = &event.ModelCall{Provider: "google", Model: id, Tokens: &event.Tokens{Input: 1, CacheRead: 20, CacheWrite: 300, CacheWrite1h: 100, Output: output, Reasoning: 1}}
	return r
}

func tool(id string, second, end int, outcome event.Outcome) event.Record {
	r := fact(event.KindToolCall, id, second)
	r.Name, r.Outcome, r.Tool = id, outcome, &event.ToolUse{Input: "SECRET input", Summary: "SECRET summary", Output: "SECRET output"}
	if outcome != "" {
		r.End = epoch.Add(time.Duration(end) * time.Second)
	}
	return r
}

func end(id string, second int) event.Record {
	r := fact(event.KindTurnEnd, id, second)
	r.Outcome = event.Succeeded
	return r
}

func by(subagent string, r event.Record) event.Record {
	r.Subagent = subagent
	return r
}

// conversation has two turns, the first with a subagent and a tool that fails.
func conversation() []event.Record {
	return []event.Record{
		{Kind: event.KindSession, Subagent: "s", Parent: "Task", Info: &event.SessionInfo{Role: "explorer", Title: "SECRET title"}},
		{Kind: event.KindSession, Subagent: "s", Start: epoch, Info: &event.SessionInfo{Model: "m2"}},
		fact(event.KindPrompt, "p1", 0), call("m1", 1, 5), tool("Task", 2, 8, event.Succeeded),
		by("s", fact(event.KindPrompt, "sp", 3)), by("s", call("m2", 4, 5)), by("s", tool("Grep", 5, 6, event.Failed)),
		call("m3", 9, 5), fact(event.KindReply, "r1", 9), end("e1", 10),
		fact(event.KindPrompt, "p2", 20), call("m4", 21, 5), end("e2", 22),
	}
}
