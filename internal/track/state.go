package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// standing is the state that the facts give.
func (in *instance) standing(now time.Time) standing {
	t := &in.turn
	switch halt, _ := in.hold(); {
	case halt != nil:
		return standing{state: event.Waiting, reason: event.ReasonHalted}
	case in.announced && t.awaitsAskedCall(now) && !in.shownHalted():
		return in.shown
	case t.stated.State == event.Waiting:
		return standing{state: event.Waiting, reason: t.stated.Reason}
	case t.stated.State == "" && len(t.waits) > 0:
		return t.waits[0].standing
	case !t.open:
		return cmp.Or(t.rest, standing{state: event.Idle})
	case t.statedOver() && in.shown.state == event.Waiting && !in.shownHalted():
		// The user has refused, and the turn's end is on its way.
		return in.shown
	case t.hasPending(""), t.outcome != "" && in.subagents.anyRunning():
		return standing{state: event.Executing}
	case t.outcome != "" && !in.shownHalted():
		// Nothing happens between the turn's end and its closing.
		return in.shown
	default:
		return standing{state: event.Thinking}
	}
}

func (in *instance) hold() (halt *event.Halt, haltable bool) {
	return in.tracker.Standing(event.Session{Tenant: in.tenant, Agent: in.agent.Type, ID: in.sessionID}, in.descriptor.PID)
}

func (in *instance) shownHalted() bool { return in.shown.reason == event.ReasonHalted }

func (in *instance) show(m moment) { in.moveTo(in.standing(m.now), m) }

// moveTo publishes a state if it is not the one that consumers have.
func (in *instance) moveTo(next standing, m moment) {
	previous := in.shown
	if next == previous {
		return
	}
	if previous.state == event.Completed && in.turn.rest.state == event.Completed {
		// A turn completes once: after a dialog or a slash command comes idle.
		in.turn.rest = standing{}
	}
	in.shown, in.shownSince = next, m.now
	if m.replay {
		in.shownSince = m.at
	} else if next.state == event.Completed || next.state == event.Stopped {
		in.totals.durationMs = m.now.Sub(in.discoveredAt).Milliseconds()
	}
	// Even a replay must not leave consumers with a wrong state. It comes
	// here when a line from just before amp started was flushed just after.
	in.send(liveAt(m.now), event.StateChange{
		PreviousState:     previous.state,
		NewState:          next.state,
		Reason:            next.reason,
		Guessed:           next.guessed,
		Activity:          in.activity(),
		AgentType:         in.agent.Type,
		AgentKind:         in.descriptor.Kind,
		Project:           in.project(),
		CurrentTaskTokens: in.turn.spend.tokens.Bucket(),
	})
}

// activity names the tool call that the instance is busy with or asks about.
func (in *instance) activity() string {
	t := &in.turn
	if len(t.pending) == 0 || in.shown.state == event.Stopped {
		return ""
	}
	call := t.pending[len(t.pending)-1]
	if len(t.waits) > 0 {
		if i := slices.IndexFunc(t.pending, func(c event.ToolCall) bool { return c.ID == t.waits[0].toolCall }); i >= 0 {
			call = t.pending[i]
		}
	}
	if call.Summary == "" {
		return call.Name
	}
	return call.Name + ": " + call.Summary
}

func (in *instance) subagentState(sub *subagent) event.State {
	switch {
	case sub.outcome == event.Succeeded:
		return event.Completed
	case !sub.running:
		return event.Stopped
	case slices.ContainsFunc(in.turn.waits, func(w wait) bool { return w.subagent == sub.ID }):
		return event.Waiting
	case in.turn.hasPending(sub.ID):
		return event.Executing
	default:
		return event.Thinking
	}
}
