package track

import (
	"cmp"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	// catchUpQuiet is how long after its last replay an instance is announced
	// if its adapter does not say that it has caught up.
	catchUpQuiet = time.Second
	// maxHeld is how many new facts may wait for that.
	maxHeld = 4096
)

// instance is all that is known of one running agent.
type instance struct {
	tracker      *Tracker
	id, tenant   string
	agent        adapter.Identity
	descriptor   adapter.Descriptor
	discoveredAt time.Time
	reached      event.Source

	announced  bool
	announceBy time.Time
	// held is the new facts that came while the past was still being replayed.
	held []Change

	sessionID string
	info      event.SessionInfo
	talk      conversation
	subagents subagents
	turn      turn
	totals    totals
	// borrowed is the part of totals that another instance of the session has too.
	borrowed totals
	unpriced []unpricedCall
	burn     burn
	quota    event.Quota

	shown        standing
	shownSince   time.Time
	lastActivity time.Time
}

// moment is when a change takes effect.
type moment struct {
	// at is when the fact happened, and now when amp learned of it.
	at, now time.Time
	replay  bool
}

func liveAt(now time.Time) moment { return moment{at: now, now: now} }

func newInstance(t *Tracker, id string, agent adapter.Identity, d adapter.Descriptor, now time.Time) *instance {
	d.Kind = cmp.Or(d.Kind, event.CLI)
	return &instance{
		tracker:      t,
		id:           id,
		agent:        agent,
		descriptor:   d,
		discoveredAt: now,
		announceBy:   now.Add(catchUpQuiet),
		sessionID:    d.SessionID,
		shown:        standing{state: event.Idle},
		shownSince:   now,
	}
}

func (in *instance) describe(d adapter.Descriptor) {
	own := &in.descriptor
	own.PID = cmp.Or(d.PID, own.PID)
	own.StartedAt = cmp.Or(own.StartedAt, d.StartedAt)
	own.Project = cmp.Or(d.Project, own.Project)
	own.WatchPath = cmp.Or(d.WatchPath, own.WatchPath)
	own.Terminal = cmp.Or(d.Terminal, own.Terminal)
}

// take applies a change, or holds it until the instance has been announced.
func (in *instance) take(c Change, now time.Time) {
	m := in.momentOf(c, now)
	switch {
	case in.announced, c.Record.Kind == event.KindSession && c.Record.Subagent == "":
		in.apply(c, m)
	case m.replay:
		in.announceBy = now.Add(catchUpQuiet)
		in.apply(c, m)
	default:
		in.held = append(in.held, c)
		if len(in.held) >= maxHeld {
			in.announce(now)
		}
	}
}

func (in *instance) momentOf(c Change, now time.Time) moment {
	return moment{at: c.At, now: now, replay: c.Replay || c.Borrowed || c.At.Before(in.tracker.StartedAt) || in.predates(c.At)}
}

// predates reports whether t is from before the instance started.
func (in *instance) predates(t time.Time) bool {
	return t.Before(in.descriptor.StartedAt.Truncate(time.Millisecond))
}

func (in *instance) announce(now time.Time) {
	if in.announced {
		return
	}
	in.settle(now)
	if in.predates(in.turn.lastProgress) && !in.turn.statedBusy() {
		// The last turn was another process's: this one has only resumed its session.
		in.forgetTurn()
	}
	in.show(liveAt(now))
	in.announced = true
	in.tracker.announced = append(in.tracker.announced, in)
	in.send(liveAt(now), event.InstanceDiscovered{Instance: in.view(now)})
	for _, c := range in.held {
		in.apply(c, in.momentOf(c, now))
	}
	in.held = nil
}

func (in *instance) settleDue(now time.Time) time.Time {
	if !in.announced && now.Before(in.announceBy) {
		return in.announceBy
	}
	in.announce(now)
	in.settle(now)
	in.show(liveAt(now))
	return in.turn.nextDue(now)
}

func (in *instance) stop(reason string, now time.Time) {
	m := liveAt(now)
	// A headless agent exits without ever saying that it is idle.
	if in.turn.open && in.turn.outcome != "" {
		in.closeTurn(now)
	}
	in.moveTo(standing{state: event.Stopped}, m)
	in.send(m, event.InstanceLost{
		Type:        in.agent.Type,
		DisplayName: in.displayName(),
		Reason:      reason,
		Stats:       in.stats(now),
	})
}

// send publishes an event, unless it tells of the past.
func (in *instance) send(m moment, data event.Payload) {
	if !in.announced || m.replay {
		return
	}
	in.tracker.Publish(event.Event{
		Type:       data.EventType(),
		InstanceID: in.id,
		SessionID:  in.sessionID,
		Timestamp:  event.MillisOf(m.now),
		Data:       data,
	})
}
