package forward

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestOnlyTheLatest1000EventsWaitForAReport(t *testing.T) {
	events := bus.New()
	defer events.Close()
	l := NewLive(LiveOptions{Bus: events, Snapshot: func() event.Snapshot {
		return event.Snapshot{Seq: events.Seq(), Instances: []event.Instance{{ID: "a"}}}
	}})
	l.since = events.Seq()
	for range 1001 {
		events.Publish(event.Event{InstanceID: "a", Data: event.StateChange{}})
	}
	if r := l.compose(t.Context(), Sender{}); len(r.Events) != 1000 || r.Since != l.since+1 {
		t.Errorf("%d events, after leaving out %d", len(r.Events), r.Since-l.since)
	}
}
