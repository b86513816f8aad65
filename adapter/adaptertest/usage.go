package adaptertest

import (
	"context"
	"slices"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// usageReader is an archive whose Read is its ReadUsage.
type usageReader struct {
	adapter.Archive
	usage adapter.UsageArchive
}

func (u usageReader) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return u.usage.ReadUsage(ctx, path, checkpoint, out)
}

func (i *importer) usageImporter() (*importer, bool) {
	usage, ok := i.archive.(adapter.UsageArchive)
	return &importer{archive: usageReader{i.archive, usage}, host: i.host}, ok
}

// checkUsageEqualsRead also resumes ReadUsage after each step.
func checkUsageEqualsRead(r *rig) {
	quick, ok := r.newImporter().usageImporter()
	if !ok {
		r.Skipf("the adapter is no adapter.UsageArchive")
	}
	r.finishTurn(r.start(), func(event.State) { quick.catchUp(r) })
	quick.catchUp(r)
	wantSameUsage(r, quick.records, r.importAll().records)
}

func wantSameUsage(t testing.TB, quick, whole []event.Record) {
	t.Helper()
	if i := slices.IndexFunc(quick, isBeyondUsage); i >= 0 {
		t.Fatalf("ReadUsage gave more than usage: %s", show(quick[i]))
	}
	got, want := usageFacts(quick), usageFacts(slices.DeleteFunc(slices.Clone(whole), isBeyondUsage))
	if extra, missing := without(got, want), without(want, got); len(extra)+len(missing) > 0 {
		t.Fatalf("only from ReadUsage:\n%s\nonly from Read:\n%s", extra, missing)
	}
}

func isBeyondUsage(r event.Record) bool {
	return r.Kind != event.KindModelCall && (r.Kind != event.KindSession || r.Subagent != "")
}

func usageFacts(records []event.Record) []string {
	var facts []string
	for _, call := range mergeAll(records) {
		facts = append(facts, show(call))
	}
	for _, r := range records {
		if r.Kind == event.KindSession {
			facts = append(facts, show(r))
		}
	}
	return facts
}
