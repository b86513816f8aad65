package canonical_test

import (
	"maps"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

func TestAMergedLogTakesNothingFromWhatWasObserved(t *testing.T) {
	at := time.Date(2026, 4, 1, 9, 0, 0, 0, time.UTC)
	records := []canonical.Priced{{Record: event.Record{Kind: event.KindModelCall, ID: "m", Source: event.SourceProxy, Start: at, Call: &event.ModelCall{}}}}
	for _, r := range canonical.ToRecords([]canonical.Event{
		{ID: "merged", Kind: "decision", Basis: canonical.Transcript, Time: canonical.Time{Time: at}},
		{ID: "attached", Kind: "policy_change", Basis: canonical.Forensic, Time: canonical.Time{Time: at}},
	}) {
		records = append(records, canonical.Priced{Record: r})
	}
	got := map[string]canonical.Basis{}
	for _, e := range canonical.FromRecords(event.Session{Agent: "robot", ID: "s"}, records).Events {
		got[e.Kind] = e.VouchedBasis()
	}
	want := map[string]canonical.Basis{
		"session_start": canonical.Observed, "token_usage_checkpoint": canonical.Observed,
		"decision": canonical.SelfReported, "policy_change": canonical.Forensic,
	}
	if !maps.Equal(got, want) {
		t.Errorf("bases = %v, want %v", got, want)
	}
}
