package logbook

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

var (
	owner = Writer{Verified: true}
	began = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
)

// A rig is a book with a real pipeline and history.
type rig struct {
	testing.TB
	*Book
	data, dir string
	stop      func()
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, data: t.TempDir(), dir: t.TempDir(), stop: func() {}}
	r.restart()
	t.Cleanup(func() { r.stop() })
	return r
}

// restart is a crash: no copy is flushed.
func (r *rig) restart() {
	r.stop()
	prices, err := price.Load(price.Options{})
	r.check(err)
	k := keeper.New(keeper.Options{Dir: r.data, Prices: prices, Privacy: "full"})
	p := pipeline.New(pipeline.Options{Bus: bus.New(), History: k, Privacy: "full"})
	r.Book = New(Options{Keeper: k, Ingest: p.Ingest, Instance: p.Instance, Dir: r.dir})
	r.stop = func() {
		p.Close()
		r.check(k.Close())
	}
	r.check(r.CatchUp(r.Context()))
}

func (r *rig) check(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) same(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (r *rig) store() *history.Store {
	store, err := r.Store(r.Context())
	r.check(err)
	return store
}

func (r *rig) add(id string, events ...canonical.Event) {
	r.Helper()
	r.check(r.Append(r.Context(), owner, recorded(id), events))
}

// watch stores a prompt and its turn's end, as an agent's file would.
func (r *rig) watch(session event.Session) {
	r.check(r.options.Keeper.Write(r.Context(), []event.Record{
		{Kind: event.KindPrompt, ID: "p", Session: session, Source: event.SourceFile, Start: began, Text: "tidy up"},
		{Kind: event.KindTurnEnd, ID: "e", Session: session, Source: event.SourceFile, Start: began.Add(time.Second), Outcome: event.Succeeded},
	}))
}

func (r *rig) log(key string) canonical.Log {
	r.Helper()
	session, err := r.Find(r.Context(), "", key)
	r.check(err)
	log, err := r.Load(r.Context(), session)
	r.check(err)
	return log
}

func (r *rig) list() []Summary {
	page, err := r.List(r.Context(), "", 0, "")
	r.check(err)
	return page.Sessions
}

func (r *rig) write(name, content string) {
	r.check(os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

func (r *rig) read(pattern string) (content string) {
	paths, _ := filepath.Glob(filepath.Join(r.dir, pattern))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		r.check(err)
		content += string(text)
	}
	return content
}

// story is a session of four events: a start, an intent, a decision and an end.
func story(id string) (events []canonical.Event) {
	for i, told := range []struct{ kind, field, text string }{
		{"session_start", "goal", "Mend the build"},
		{"intent", "title", "Find the fault"},
		{"decision", "summary", "Pin the compiler"},
		{"session_end", "outcome", "partial"},
	} {
		events = append(events, canonical.Event{
			ID: fmt.Sprint("e", i), SessionID: id, Seq: int64(i + 1), Time: canonical.Time{Time: began.Add(time.Duration(i) * time.Second)},
			Kind: told.kind, Actor: canonical.Actor{Type: "agent"}, Payload: canonical.Payload(map[string]string{told.field: told.text}), Version: 1,
		})
	}
	return events
}

func linesOf(events []canonical.Event) (lines string) {
	for _, e := range events {
		line, _ := json.Marshal(e)
		lines += string(line) + "\n"
	}
	return lines
}
