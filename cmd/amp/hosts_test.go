package main

import (
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestAStaleAgentIsListedLastAndEndsNoWait(t *testing.T) {
	stale := event.Instance{ID: "a", Host: "ci", Stale: true, StaleSince: 880_000, State: event.Waiting, StateChangedAt: 1}
	table := instanceTable([]event.Instance{stale, {ID: "b", State: event.Idle, StateChangedAt: 995_000}}, false, time.UnixMilli(1_000_000), 0)
	lines := strings.Split(table, "\n")
	if !strings.HasPrefix(lines[1], "b   local  idle") || !strings.HasPrefix(lines[2], "a   ci     stale (was waiting)   2m") || !strings.Contains(lines[2], "ci silent since") {
		t.Errorf("got\n%s", table)
	}
	w := waiter{states: []event.State{event.Waiting}}
	if got := w.snapshot([]event.Instance{stale}); got != nil {
		t.Errorf("the wait ended with %+v", got)
	}
	turnsStale := event.StateChange{PreviousState: event.Waiting, NewState: event.Waiting, Stale: true}
	if got := w.step(event.Event{InstanceID: "a", Data: turnsStale}); got != nil {
		t.Errorf("turning stale ended the wait with %+v", got)
	}
}

func TestSessionsHaveAHostColumnOnlyOnAHub(t *testing.T) {
	for _, host := range []string{"", "ci"} {
		table := sessionTable([]history.Session{{ID: "a"}, {ID: "b", Host: host}}, time.UTC, 0)
		if strings.Contains(table, "HOST") != (host != "") {
			t.Errorf("with host %q, got\n%s", host, table)
		}
	}
}

func TestASessionWithNoTextSaysWhy(t *testing.T) {
	records := []history.TimelineRecord{{Record: event.Record{Kind: event.KindPrompt}}}
	if why := whyNoText(history.Session{Host: "ci"}, records); !strings.Contains(why, "ci sends it only if its forward.text") {
		t.Errorf("forwarded: %q", why)
	}
	if why := whyNoText(history.Session{}, records); !strings.Contains(why, "privacy.store") || strings.Contains(why, "forward") {
		t.Errorf("local: %q", why)
	}
	records = append(records, history.TimelineRecord{Record: event.Record{Kind: event.KindReply, Text: "Done."}})
	if why := whyNoText(history.Session{Host: "ci"}, records); why != "" {
		t.Errorf("with text: %q", why)
	}
}
