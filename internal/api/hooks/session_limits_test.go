package hooks

import (
	"strconv"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestAResultIsPairedWithTheLatest256Calls(t *testing.T) {
	var s session
	pair := func(tool int, outcome event.Outcome) string {
		r := event.Record{Kind: event.KindToolCall, Name: strconv.Itoa(tool), Outcome: outcome}
		s.pair(&r)
		return r.ID
	}
	var ids []string
	for i := range 257 {
		ids = append(ids, pair(i, ""))
	}
	if oldest, next := pair(0, event.Succeeded), pair(1, event.Succeeded); oldest == ids[0] || next != ids[1] {
		t.Errorf("the results of %q have the ids %s and %s", ids[:2], oldest, next)
	}
}

func TestTheLatest1024SessionsAreRemembered(t *testing.T) {
	var all sessions
	var seen []*session
	for pid := range 2*1024 + 1 {
		seen = append(seen, all.get(adapter.Origin{PID: pid}))
	}
	if all.get(adapter.Origin{PID: 1024}) != seen[1024] || all.get(adapter.Origin{PID: 1023}) == seen[1023] {
		t.Error("the edge is not 1,024 sessions back")
	}
}
