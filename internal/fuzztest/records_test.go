package fuzztest_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

// newDownstream returns the check that holds for whatever a parser gives: the
// live state can be shown, and history takes it.
func newDownstream(f *testing.F) func(*testing.T, []event.Record) {
	store, err := history.Open(f.Context(), history.Options{Path: filepath.Join(f.TempDir(), "history.db")})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = store.Close() })
	return func(t *testing.T, records []event.Record) {
		t.Helper()
		if len(records) == 0 {
			return
		}
		live := pipeline.New(pipeline.Options{Bus: bus.New()})
		defer live.Close()
		sink := live.Found(adapter.Identity{Type: "agent"}, adapter.Descriptor{PID: 1, SessionID: records[0].Session.ID})
		sink.Emit(slices.Clone(records)...)
		sink.CaughtUp()
		fuzztest.JSON(t, live.Snapshot())

		stored := pipeline.ForStore(records, "full")
		fuzztest.CheckTokens(t, stored)
		if err := store.Write(t.Context(), history.Batch{Records: stored}); err != nil {
			t.Fatal(err)
		}
	}
}
