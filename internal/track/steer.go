package track

import (
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// steer lets a change move the turn.
func (in *instance) steer(c Change, m moment) {
	r, t := c.Record, &in.turn
	if isStated(r) {
		t.state(*r.Status, m)
		return
	}
	switch {
	case r.Kind == event.KindSession:
		// A description that comes late does not revive a subagent.
		if sub := in.subagents.get(r.Subagent, m.at); sub.movedAt.IsZero() {
			in.work(r.Subagent, m)
		}
	case r.Kind == event.KindPrompt && c.isNew():
		in.steerPrompt(r, m)
	case r.Kind == event.KindToolCall:
		in.steerTool(c, m)
	case r.Kind == event.KindTurnEnd && (c.isNew() || c.Before[0].Outcome != r.Outcome):
		in.steerEnd(r, m)
	case r.Kind == event.KindStatus && r.Status != nil:
		in.steerStatus(r, m)
	default:
		return
	}
	if m.at.After(t.lastProgress) {
		t.lastProgress = m.at
	}
}

// state takes the agent's own word.
func (t *turn) state(status event.Status, m moment) {
	if t.statedBusy() {
		t.statedWorkEnded = m.at
	}
	t.stated, t.statedAt = status, m.at
	if !m.replay {
		t.endReplayed = false
	}
	if status.State == event.Thinking && !t.open && m.at.After(t.closedAt) {
		t.begin(m.at)
	}
}

// work takes a sign that the root agent or a subagent is at work, and reports
// whether that is news.
func (in *instance) work(subagent string, m moment) bool {
	if subagent == "" {
		return in.turn.begin(m.at)
	}
	sub := in.subagents.get(subagent, m.at)
	if m.at.Before(in.turn.closedAt) && in.announced {
		return false
	}
	sub.start(m.at)
	return sub.running
}

func (in *instance) steerPrompt(r event.Record, m moment) {
	t := &in.turn
	if r.Subagent != "" {
		in.work(r.Subagent, m)
		return
	}
	if t.begin(m.at) {
		t.prompted = true
		t.releaseUntil("", m.at)
	}
}

func (in *instance) steerTool(c Change, m moment) {
	r, t := c.Record, &in.turn
	switch {
	case r.Outcome != "":
		t.finishTool(r)
	case c.isNew():
		if in.work(r.Subagent, m) {
			t.pending = appendBounded(t.pending, pendingCall(r), maxPending)
		}
	default:
		for i := range t.pending {
			if t.pending[i].ID == r.ID {
				t.pending[i] = pendingCall(r)
			}
		}
	}
}

func (in *instance) steerEnd(r event.Record, m moment) {
	t := &in.turn
	if r.Subagent != "" {
		sub := in.subagents.get(r.Subagent, m.at)
		if sub.end(r.Outcome, m.at); !sub.running {
			t.abandon(r.Subagent)
		}
		if !m.replay {
			t.endReplayed = false
		}
		return
	}
	// Of two ends of one turn the bad one holds: a hook reports a plain stop
	// after an API error too.
	if m.at.Before(t.startedAt) || r.Outcome == "" || (t.outcome != "" && r.Outcome == event.Succeeded) {
		return
	}
	if t.startedAt.IsZero() {
		t.startedAt = m.at
	}
	t.open, t.outcome, t.endedAt, t.endReplayed = true, r.Outcome, m.at, m.replay
	t.abandon("")
}

func (in *instance) steerStatus(r event.Record, m moment) {
	t, status := &in.turn, *r.Status
	switch status.State {
	case event.Waiting:
		known := slices.ContainsFunc(t.waits, func(w wait) bool { return w.subagent == r.Subagent && !w.guessed })
		if (!known || status.Basis != event.Guessed) && in.work(r.Subagent, m) {
			t.release(r.Subagent)
			waiting := standing{state: event.Waiting, reason: status.Reason, guessed: status.Basis == event.Guessed}
			t.waits = appendBounded(t.waits, wait{standing: waiting, subagent: r.Subagent, toolCall: r.Parent, since: m.at}, maxPending)
		}
	case event.Idle:
		if r.Subagent != "" {
			in.subagents.get(r.Subagent, m.at).end("", m.at)
			t.abandon(r.Subagent)
		} else if t.open && t.outcome == "" && !t.statedBusy() && !m.at.Before(t.startedAt) {
			t.prompted, t.endedAt = false, m.at
			in.closeTurn(m.now)
		}
	default:
		if r.Source == event.SourceProxy {
			in.steerRequest(r.Subagent, m)
		} else if in.work(r.Subagent, m) {
			t.releaseUntil(r.Subagent, m.at)
		}
	}
}

// steerRequest takes a request to the model. Where the agent states its status
// a request opens no turn, since it may be a side job that was not told apart.
func (in *instance) steerRequest(subagent string, m moment) {
	if in.turn.stated.State == "" {
		in.work(subagent, m)
	}
	in.turn.moveOn(subagent, m.at)
}
