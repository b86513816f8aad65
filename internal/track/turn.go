package track

import (
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	// endGrace is how long after a stated idle the turn's end may take to be
	// written. Agents state their status before they flush their transcript.
	endGrace = time.Second
	// askGrace is how long a request for permission is held back for its tool
	// call to be written, so that the event can say what is asked.
	askGrace = 250 * time.Millisecond
	// maxPending bounds the tool calls that wait for a result.
	maxPending = 256
)

// standing is a state as it is published.
type standing struct {
	state   event.State
	reason  event.Reason
	guessed bool
}

// wait is an inferred or guessed need for the user.
type wait struct {
	standing
	// subagent and toolCall tell whose progress ends it.
	subagent, toolCall string
	since              time.Time
}

// turn is the running or latest turn. It is open from the first sign of work
// until it has an end and nothing says that work goes on.
type turn struct {
	open      bool
	prompted  bool
	startedAt time.Time
	// outcome is how the root agent ended, at endedAt. A turn stays open past
	// that while the agent says that it is busy, or subagents are running.
	outcome     event.Outcome
	endedAt     time.Time
	endReplayed bool
	// closedAt divides late news of the closed turn from news of the next.
	closedAt     time.Time
	lastProgress time.Time
	spend        spend
	pending      []event.ToolCall
	waits        []wait

	// rest is the state while no turn is open, if that is not plain idle.
	rest standing

	stated          event.Status
	statedAt        time.Time
	statedWorkEnded time.Time
}

func (t *turn) statedBusy() bool {
	return t.stated.State == event.Thinking || t.stated.State == event.Waiting
}

// statedOver reports whether the agent has said that it is idle since the turn began.
func (t *turn) statedOver() bool {
	return t.open && t.stated.State == event.Idle && !t.statedAt.Before(t.startedAt)
}

// awaitsAskedCall reports whether a stated request for permission is ahead of its tool call.
func (t *turn) awaitsAskedCall(now time.Time) bool {
	return t.open && t.stated.Reason == event.ReasonPermission && len(t.pending) == 0 && now.Before(t.statedAt.Add(askGrace))
}

// nextDue is when the state changes unless a record comes first, or zero.
func (t *turn) nextDue(now time.Time) time.Time {
	switch {
	case t.statedOver():
		return t.statedAt.Add(endGrace)
	case t.awaitsAskedCall(now):
		return t.statedAt.Add(askGrace)
	default:
		return time.Time{}
	}
}

// begin opens a turn at a sign of work, or lets the open one go on past its
// end. It reports false if the sign is late news of a turn that has ended.
func (t *turn) begin(at time.Time) bool {
	if at.Before(t.closedAt) || at.Before(t.endedAt) {
		return false
	}
	if !t.open {
		t.open, t.prompted, t.startedAt, t.spend = true, false, at, spend{}
	}
	t.outcome, t.endReplayed = "", false
	return true
}

// release drops the waits of the root agent or of one subagent.
func (t *turn) release(subagent string) {
	t.waits = slices.DeleteFunc(t.waits, func(w wait) bool { return w.subagent == subagent })
}

// releaseUntil is release for a sign of work, which a file can bring after a
// hook has told of a later wait.
func (t *turn) releaseUntil(subagent string, at time.Time) {
	t.waits = slices.DeleteFunc(t.waits, func(w wait) bool { return w.subagent == subagent && (w.guessed || !w.since.After(at)) })
}

// abandon drops all that the root agent or one subagent was waiting for.
func (t *turn) abandon(subagent string) {
	t.release(subagent)
	t.pending = slices.DeleteFunc(t.pending, func(call event.ToolCall) bool { return call.Subagent == subagent })
}

// moveOn takes a request to the model as the end of all that the root agent or
// one subagent was waiting for at that time.
func (t *turn) moveOn(subagent string, at time.Time) {
	t.waits = slices.DeleteFunc(t.waits, func(w wait) bool { return w.subagent == subagent && !w.since.After(at) })
	t.pending = slices.DeleteFunc(t.pending, func(call event.ToolCall) bool {
		return call.Subagent == subagent && call.Timestamp <= event.MillisOf(at)
	})
}

func (t *turn) finishTool(r event.Record) {
	t.pending = slices.DeleteFunc(t.pending, func(call event.ToolCall) bool { return call.ID == r.ID })
	t.waits = slices.DeleteFunc(t.waits, func(w wait) bool {
		return w.toolCall == r.ID || (w.toolCall == "" && w.subagent == r.Subagent)
	})
}

func (t *turn) hasPending(subagent string) bool {
	return slices.ContainsFunc(t.pending, func(call event.ToolCall) bool { return call.Subagent == subagent })
}

// settle closes the turn if it is over.
func (in *instance) settle(now time.Time) {
	t := &in.turn
	switch {
	case !t.open:
	case t.outcome == "":
		if t.statedOver() && !now.Before(t.statedAt.Add(endGrace)) {
			in.closeTurn(now)
		}
	case t.statedOver(), !t.statedBusy() && (t.outcome != event.Succeeded || !in.subagents.anyRunning()):
		in.closeTurn(now)
	}
}

// closeTurn publishes how the turn ended.
func (in *instance) closeTurn(now time.Time) {
	t := &in.turn
	t.closedAt = t.endedAt
	if t.statedOver() && t.statedAt.After(t.closedAt) {
		t.closedAt = t.statedAt
	}
	t.open, t.pending, t.waits = false, nil, nil
	for _, sub := range in.subagents {
		if sub.running {
			sub.end("", sub.movedAt)
		}
	}
	t.rest = restAfter(t.outcome, t.prompted)
	m := moment{at: t.closedAt, now: now, replay: t.endReplayed || !in.announced}
	in.show(m)
	if t.outcome == event.Succeeded {
		in.send(m, event.Completion{
			Reason:     "turn_completed",
			SessionID:  in.sessionID,
			AgentType:  in.agent.Type,
			DurationMs: max(0, t.endedAt.Sub(t.startedAt).Milliseconds()),
			Usage:      in.usageOf(t.spend),
		})
	}
}

func restAfter(outcome event.Outcome, prompted bool) standing {
	switch {
	case outcome == event.Succeeded:
		return standing{state: event.Completed}
	case outcome == event.Failed:
		return standing{state: event.Idle, reason: event.ReasonFailed}
	case outcome != "":
		return standing{state: event.Idle, reason: event.ReasonInterrupted}
	case prompted:
		// An interrupt before the model's first byte leaves no record.
		return standing{state: event.Idle, reason: event.ReasonInterrupted, guessed: true}
	default:
		return standing{}
	}
}

// forgetTurn leaves only what the agent has stated.
func (in *instance) forgetTurn() {
	old := in.turn
	in.turn = turn{stated: old.stated, statedAt: old.statedAt, statedWorkEnded: old.statedWorkEnded}
	if old.stated.State == event.Thinking {
		in.turn.begin(old.statedAt)
	}
	for _, sub := range in.subagents {
		sub.running = false
	}
}
