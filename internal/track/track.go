// Package track decides what each instance is doing.
//
// A [Tracker] is a reducer: merged records and the time go in, instances and
// events come out. It does no I/O, reads no clock and takes no lock.
package track

import (
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Change is what one sighting added to a fact.
type Change struct {
	// Record is all that is now known of the fact.
	Record event.Record
	// Before is what Record replaces: nothing for a new fact, and two records
	// when the sighting showed that they were one.
	Before []event.Record
	// At and Replay are the sighting's own.
	At     time.Time
	Replay bool
	// Borrowed marks a fact of another instance that shares the session. It is
	// a replay here, and the summary counts it there.
	Borrowed bool
}

func (c Change) isNew() bool { return len(c.Before) == 0 }

// Options is what a [Tracker] works with. Its functions do no I/O.
type Options struct {
	// StartedAt divides replays from news.
	StartedAt time.Time
	Price     Pricer
	// Standing tells whether the guard holds an instance, and whether it can.
	Standing func(session event.Session, pid int) (halt *event.Halt, haltable bool)
	// Publish is given the events in order.
	Publish func(event.Event)
}

// A Tracker follows the running instances. Methods that take an id ignore one
// that is not running.
type Tracker struct {
	Options
	byID map[string]*instance
	// announced is in the order in which consumers learned of the instances.
	announced []*instance
	// quotas is by provider.
	quotas map[string]event.QuotaReading
	// latest is the wall clock as last seen.
	latest time.Time
}

// New returns a tracker with no instances.
func New(o Options) *Tracker {
	// Agents cut their timestamps to milliseconds.
	o.StartedAt = o.StartedAt.Truncate(time.Millisecond)
	return &Tracker{Options: o, latest: o.StartedAt, byID: map[string]*instance{}, quotas: map[string]event.QuotaReading{}}
}

// Add starts to follow an instance whose id is free. It stays hidden until
// [Tracker.Announce], so that its past can be replayed unseen.
func (t *Tracker) Add(id, tenant string, agent adapter.Identity, d adapter.Descriptor, now time.Time) {
	t.observe(now)
	d.StartedAt = believed(d.StartedAt, now)
	t.byID[id] = newInstance(t, id, agent, d, now)
	t.byID[id].tenant = tenant
}

// Describe takes what discovery has since learned of an instance.
func (t *Tracker) Describe(id string, d adapter.Descriptor) {
	if in := t.byID[id]; in != nil {
		in.describe(d)
	}
}

// Reached notes that a hook or a request of an instance has come to amp.
func (t *Tracker) Reached(id string, via event.Source) {
	if in := t.byID[id]; in != nil {
		in.reached |= via
	}
}

// Announce publishes an instance, and then what it has done since amp started.
func (t *Tracker) Announce(id string, now time.Time) {
	if in := t.byID[id]; in != nil {
		in.announce(now)
	}
}

// Announced reports whether an instance is shown.
func (t *Tracker) Announced(id string) bool {
	in := t.byID[id]
	return in != nil && in.announced
}

// Apply takes the next change to an instance. A turn that it ends is closed by
// the next [Tracker.Settle], so that usage written with the end comes first.
func (t *Tracker) Apply(id string, c Change, now time.Time) {
	t.observe(now)
	if in := t.byID[id]; in != nil {
		in.take(in.backdated(c, now), now)
	}
}

// IsNews reports whether a change is of what an instance does now, and no replay.
func (t *Tracker) IsNews(id string, c Change) bool {
	in := t.byID[id]
	return in != nil && !in.momentOf(in.backdated(c, t.latest), c.At).replay
}

// Tell publishes something that the guard found or did.
func (t *Tracker) Tell(id string, data event.Payload, now time.Time) {
	if in := t.byID[id]; in != nil {
		in.announce(now)
		in.send(liveAt(now), data)
	}
}

// SessionUsage is what an instance's current session has used, its past included.
func (t *Tracker) SessionUsage(id string) event.Usage {
	if in := t.byID[id]; in != nil {
		return in.usageOf(in.talk.spend)
	}
	return event.Usage{}
}

// Settle does what is due for an instance, and tells when to call it again if
// no record comes first. That time is zero if there is no need.
func (t *Tracker) Settle(id string, now time.Time) time.Time {
	t.observe(now)
	if in := t.byID[id]; in != nil {
		return in.settleDue(now)
	}
	return time.Time{}
}

// Remove publishes that an instance has gone and why, and forgets it.
func (t *Tracker) Remove(id, reason string, now time.Time) {
	in := t.byID[id]
	if in == nil {
		return
	}
	in.announce(now)
	in.stop(reason, now)
	delete(t.byID, id)
	t.announced = slices.DeleteFunc(t.announced, func(other *instance) bool { return other == in })
}

// Session is the id of an instance's current session, if it has one.
func (t *Tracker) Session(id string) string {
	if in := t.byID[id]; in != nil {
		return in.sessionID
	}
	return ""
}

// StatedWork is the latest time at which an instance said that it was at work:
// now if it still does, and zero if it never has.
func (t *Tracker) StatedWork(id string, now time.Time) time.Time {
	in := t.byID[id]
	switch {
	case in == nil:
		return time.Time{}
	case in.turn.statedBusy():
		return now
	default:
		return in.turn.statedWorkEnded
	}
}

// Instance returns a copy of one announced instance.
func (t *Tracker) Instance(id string, now time.Time) (event.Instance, bool) {
	if !t.Announced(id) {
		return event.Instance{}, false
	}
	return t.byID[id].view(now), true
}

// Snapshot returns a copy of every announced instance, with their summary.
func (t *Tracker) Snapshot(now time.Time) event.Snapshot {
	instances := make([]event.Instance, len(t.announced))
	for i, in := range t.announced {
		instances[i] = in.view(now)
	}
	return event.Snapshot{Instances: instances, Summary: t.summary()}
}
