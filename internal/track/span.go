package track

import (
	"cmp"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// steerSpan takes any span or audit event as a sign that its session is at work, until
// that has ended. Spans come as they end, so a later one may have begun earlier.
func (in *instance) steerSpan(r event.Record, m moment) {
	t := &in.turn
	isStep := r.Span != nil && in.agent.Type == event.Traced || r.Audit != nil && r.Kind != event.KindTurnEnd
	if !isStep || !t.endedAt.IsZero() {
		return
	}
	began := cmp.Or(r.Start, m.at)
	if t.begin(began) && began.Before(t.startedAt) {
		t.startedAt = began
	}
	if r.Kind != event.KindToolCall || r.Outcome != "" {
		in.show(m)
	}
}

// tellFailedSpan publishes a failure that no tool result tells of.
func (in *instance) tellFailedSpan(c Change, m moment) {
	r := c.Record
	if r.Span != nil && r.Kind != event.KindToolCall && r.Failed() && (c.isNew() || !c.Before[0].Failed()) {
		in.send(m, event.Error{Message: cmp.Or(r.Text, r.Name), Subagent: r.Subagent})
	}
}

// isUnderWay holds for a model call whose span has told only of its start. It
// is not counted yet, since the proxy may be about to count it.
func isUnderWay(r event.Record) bool { return r.Span != nil && r.Span.Open && r.Call.Tokens == nil }
