package pipeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// A stream is the sink of one instance. The pipeline's lock guards it.
type stream struct {
	pipeline *Pipeline
	id       string
	tenant   string
	agent    string
	pid      int
	// foundAs is the id that discovery knows it by, once it watches its files.
	foundAs      string
	noTranscript bool
	ledger       *ledger
	sessions     []event.Session
	// project is as budgets know it, and notes counts what the guard has told.
	project string
	notes   int
	// nameless stands in history for the id of a session that has none.
	nameless string
	// lostBefore is when an instance with this id was last lost. What the
	// files hold from before then has been published.
	lostBefore time.Time

	// These are of the reports that it has had.
	origins      []adapter.Origin
	reached      event.Source
	reportedAt   time.Time
	proxiedSince time.Time
	processStart time.Time
	// keptSession is the last session whose project history was told.
	keptSession event.Session
	isApp       bool
	// toolsFrom is the source whose tool calls a trace shows, and looped the spans
	// of its loops that history has yet to mark.
	toolsFrom event.Source
	looped    []event.ToolCall
	// unplaced is what history is to keep once the session is known, and
	// gatedByPID says that the guard knows the instance by its process till then.
	unplaced   []sighting
	gatedByPID bool
	// trails are the runs whose evidence waits for it to have a conversation.
	trails []*trail

	timer, lifeTimer *time.Timer
	closed           bool
	// settledHeld is whether the guard held it when it last settled.
	settledHeld bool
	// announced is closed, by markAnnounced, once the instance has been shown or lost.
	announced     chan struct{}
	markAnnounced func()
}

func (s *stream) watched() bool { return s.foundAs != "" }

func (s *stream) session(id string) event.Session {
	return event.Session{Tenant: s.tenant, Agent: s.agent, ID: id}
}

func (s *stream) describe(d adapter.Descriptor) {
	s.pid, s.noTranscript = cmp.Or(d.PID, s.pid), d.NoTranscript
	s.pipeline.tracker.Describe(s.id, d)
}

// Emit implements [adapter.Sink].
func (s *stream) Emit(records ...event.Record) {
	// Redaction is the slow part, and needs no lock.
	sightings := s.pipeline.sightings(records)
	if s.locked(func(now time.Time) { s.apply(sightings, now) }) {
		s.pipeline.keepWatched(s, sightings)
	}
}

// apply completes the sightings in place, and hands on what they add.
func (s *stream) apply(sightings []sighting, now time.Time) {
	others := map[*stream]bool{}
	for i := range sightings {
		r := s.complete(sightings[i].Record, now)
		sightings[i].Record = r
		if r.Kind == event.KindSession && r.Session.ID != "" && !r.Copied && s.watched() {
			s.absorb(r.Session, now)
		}
		if r.IsEvidence() || s.isCountedElsewhere(r) {
			continue
		}
		owner := s.ownerOf(r, now)
		owner.add(sightings[i], false, now)
		if owner != s {
			s.add(sightings[i], true, now)
			others[owner] = true
		}
	}
	for other := range others {
		other.settle(now)
	}
}

func (s *stream) add(seen sighting, borrowed bool, now time.Time) {
	change, adds := s.ledger.add(seen.Record, borrowed)
	if !adds {
		return
	}
	if len(change.Before) == 0 {
		change.Before = s.forerunnerOf(seen)
	}
	tracker := s.pipeline.tracker
	tracker.Apply(s.id, change, now)
	if tracker.IsNews(s.id, change) {
		s.showGuard(change, seen, now)
	}
}

// CaughtUp implements [adapter.Sink].
func (s *stream) CaughtUp() {
	s.locked(func(now time.Time) { s.pipeline.tracker.Announce(s.id, now) })
}

// Skip implements [adapter.Sink].
func (s *stream) Skip(path string, err error) { s.pipeline.skips.add(s.agent, path, err) }

// locked runs step under the pipeline's lock, and then does what is due. It
// reports false if the stream has ended.
func (s *stream) locked(step func(now time.Time)) bool {
	s.pipeline.mu.Lock()
	defer s.pipeline.mu.Unlock()
	if s.closed || s.pipeline.closed {
		return false
	}
	now := time.Now()
	if step(now); !s.closed {
		s.settle(now)
	}
	s.pipeline.showSpending(true, now)
	return true
}

func (s *stream) settle(now time.Time) {
	s.stopTimer()
	s.adoptSession()
	s.placeEvidence(now)
	s.settledHeld = s.isHeld()
	if due := s.pipeline.tracker.Settle(s.id, now); !due.IsZero() {
		s.timer = time.AfterFunc(due.Sub(now), func() { s.locked(func(time.Time) {}) })
	}
	if s.pipeline.tracker.Announced(s.id) {
		s.markAnnounced()
	}
}

func (s *stream) stopTimer() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
}

// complete fills in what a record may leave out.
func (s *stream) complete(r event.Record, now time.Time) event.Record {
	r.Session.Tenant, r.Session.Agent = s.tenant, cmp.Or(r.Session.Agent, s.agent)
	r.Session.ID = cmp.Or(r.Session.ID, s.pipeline.tracker.Session(s.id))
	if r.Time().IsZero() {
		r.Start = now
	}
	if r.Kind == event.KindModelCall {
		r.Start = cmp.Or(r.Start, r.End)
	}
	r.Replay = r.Replay || timing.Predates(r.Time(), s.lostBefore)
	if r.Call != nil && lacksSharedID(r) && r.Source != event.SourceProxy && !s.proxiedSince.IsZero() {
		r.Call.Superseded = !timing.Predates(r.Time(), s.proxiedSince)
		if r.IsSelfNamed() {
			// Only a span that ended before the proxy saw any request is surely another call.
			r.Call.Superseded = r.End.IsZero() || !timing.Predates(r.End, s.proxiedSince)
		}
	}
	return r
}

// lacksSharedID reports whether the proxy knows a model call by another id.
func lacksSharedID(r event.Record) bool { return r.Call.LocalID || responseid.Key(r.ID) != r.ID }

// ownerOf decides whose fact a record is. Two processes can share a session
// and its file, so that each one's watcher reports what both do. A fact then
// stays with the instance that has it, and a new one goes to the instance that
// was last at work.
func (s *stream) ownerOf(r event.Record, now time.Time) *stream {
	if r.Copied || r.Session.ID == "" {
		return s
	}
	sharers := s.join(r.Session)
	if len(sharers) == 1 || len(keysOf(r)) == 0 || s.ledger.owns(r) {
		return s
	}
	tracker, owner := s.pipeline.tracker, s
	for _, other := range sharers {
		if other.ledger.owns(r) {
			return other
		}
		if tracker.Session(other.id) == r.Session.ID && tracker.StatedWork(other.id, now).After(tracker.StatedWork(owner.id, now)) {
			owner = other
		}
	}
	return owner
}

// join notes that the stream has had a session, and returns all that have.
func (s *stream) join(session event.Session) []*stream {
	all := s.pipeline.bySession
	if !slices.Contains(all[session], s) {
		all[session] = append(all[session], s)
		s.sessions = append(s.sessions, session)
	}
	return all[session]
}

func (s *stream) close() {
	s.closed = true
	s.keepUnplaced(s.nameless)
	s.markAnnounced()
	s.stopTimer()
	if s.lifeTimer != nil {
		s.lifeTimer.Stop()
	}
	p := s.pipeline
	delete(p.streams, s.id)
	delete(p.found, s.foundAs)
	for _, origin := range s.origins {
		delete(p.byOrigin, origin)
	}
	all := p.bySession
	for _, session := range s.sessions {
		all[session] = slices.DeleteFunc(all[session], func(other *stream) bool { return other == s })
		if len(all[session]) == 0 {
			delete(all, session)
		}
	}
}
