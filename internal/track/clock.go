package track

import (
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// clockSlack is how far ahead of amp's clock a time may be and still be believed.
// It also covers the wait between a fact and amp's learning of it.
const clockSlack = 10 * time.Second

// observe notices that the wall clock has been set back. Facts are ordered by
// their times, so until the clock had made up the loss, all that an agent does
// would pass for its past. What is remembered as yet to come is moved to just
// before now.
func (t *Tracker) observe(now time.Time) {
	now = now.Round(0) // The monotonic clock is never set.
	if now.Before(t.latest.Add(-time.Second)) {
		rewind(now, &t.StartedAt)
		for _, in := range t.byID {
			in.rewind(now)
		}
	}
	t.latest = now
}

func rewind(now time.Time, times ...*time.Time) {
	for _, t := range times {
		if t.Round(0).After(now) {
			*t = now.Add(-clockSlack)
		}
	}
}

func (in *instance) rewind(now time.Time) {
	t := &in.turn
	rewind(now, &in.descriptor.StartedAt, &in.discoveredAt, &in.shownSince, &in.lastActivity,
		&t.startedAt, &t.endedAt, &t.closedAt, &t.lastProgress, &t.statedAt, &t.statedWorkEnded)
	for i := range t.waits {
		rewind(now, &t.waits[i].since)
	}
	for _, sub := range in.subagents {
		rewind(now, &sub.movedAt)
	}
	for i, slot := range in.burn {
		if slot.minute > minuteOf(now) {
			clear(in.burn[i : i+1])
		}
	}
}

// backdated takes a line that is dated ahead of now, in a file whose past is being
// read, as written before the clock was set back.
func (in *instance) backdated(c Change, now time.Time) Change {
	if !in.announced && c.Record.Source == event.SourceFile && c.At.After(now.Add(clockSlack)) {
		c.At, c.Replay = in.discoveredAt.Round(0).Add(-clockSlack), true
	}
	return c
}

// believed is the start of an instance, which cannot be yet to come.
func believed(start, now time.Time) time.Time {
	if start.After(now.Add(clockSlack)) {
		return now.Round(0).Add(-clockSlack)
	}
	return start
}
