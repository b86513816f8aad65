package pipeline

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	// maxWitnessed is how many runs, and how many sessions, have their evidence followed.
	maxWitnessed = 512
	// maxWaiting is how many notes of a run wait for it to have a session.
	maxWaiting = 512
)

// A trail leads the notes of one amp run to the session that it is in.
type trail struct {
	// session is the last that it was known to be in.
	session event.Session
	// follows is the id of the instance whose files say which that is, until a request does.
	follows string
	// stream is its instance, while notes wait for that to have a conversation.
	stream  *stream
	waiting []event.Record
	// open has the session of each connection that will be told of again.
	open map[string]event.Session
}

// evidence is guarded by the pipeline's lock.
type evidence struct {
	trails   latest[string, trail]
	dossiers latest[event.Session, dossier]
	dropped  int
}

// Witness implements [adapter.Witness].
func (p *Pipeline) Witness(e adapter.Evidence) {
	if p.history == nil {
		return
	}
	r := newReport(e.Origin, nil)
	if p.witness(e, r, nil) {
		return
	}
	p.witness(e, r, new(p.lookUp(r)))
}

// witness reports false, having done nothing, if it needs to know the run's process.
func (p *Pipeline) witness(e adapter.Evidence, r report, process *kin) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, t := time.Now(), &trail{}
	if e.Run != "" {
		t = p.evidence.trails.get(e.Run)
	}
	if e.Origin.SessionID == "" && e.Origin.PID == 0 {
		// The run's process has only just started.
		p.follow(t, t.session, e.Notes)
		return true
	}
	s := p.known(r, now)
	session := p.sessionOf(r, s)
	switch {
	case r.SessionID != "" || r.ByProcess && session.ID != "":
		if e.Leads || t.session.ID == "" {
			t.session, t.follows = session, ""
		}
	case t.session.ID != "":
		if s := p.streams[t.follows]; s != nil {
			t.session.ID = cmp.Or(p.tracker.Session(s.id), t.session.ID)
		}
		session = t.session
	case s == nil && t.stream == nil && process == nil:
		return false
	default:
		if s == nil && process != nil {
			s = p.byProcess(r, *process)
		}
		t.await(s)
		t.session = p.conversationOf(r, t.stream, now)
		session = t.session
	}
	p.follow(t, session, e.Notes)
	return true
}

// sessionOf is where history has the model calls of a report. s may be nil.
func (p *Pipeline) sessionOf(r report, s *stream) event.Session {
	if s == nil {
		return r.session()
	}
	return s.session(cmp.Or(r.SessionID, p.tracker.Session(s.id)))
}

// conversationOf is the session of a run whose requests have named none. It is
// zero until the model has been called, since an agent may open one and leave it.
func (p *Pipeline) conversationOf(r report, s *stream, now time.Time) event.Session {
	if s == nil {
		if id, ok := p.justLost(r, now); ok {
			return event.Session{Agent: p.departed[id].agent, ID: p.departed[id].lastSession}
		}
		return event.Session{}
	}
	if instance, _ := p.tracker.Instance(s.id, now); instance.Stats.RequestCount == 0 {
		return event.Session{}
	}
	id := p.tracker.Session(s.id)
	if id == "" && s.agent == adapter.AnyProgram {
		id = s.nameless
	}
	return s.session(id)
}

func (t *trail) await(s *stream) {
	if s != nil && s != t.stream && len(s.trails) < maxOrigins {
		t.stream, t.follows, s.trails = s, s.id, append(s.trails, t)
	}
}

// placeEvidence hands the instance's conversation the notes that wait for it.
func (s *stream) placeEvidence(now time.Time) {
	if len(s.trails) == 0 {
		return
	}
	if session := s.pipeline.conversationOf(report{}, s, now); session.ID != "" {
		s.endTrails(session)
	}
}

// endTrails gives a session to the instance's runs that have none.
func (s *stream) endTrails(session event.Session) {
	for _, t := range s.trails {
		t.stream = nil
		if t.session.ID == "" {
			t.session = session
			s.pipeline.follow(t, session, nil)
		}
	}
	s.trails = nil
}

// follow stores notes in a session, and those that waited in the run's. With no session they wait too.
func (p *Pipeline) follow(t *trail, session event.Session, notes []event.Record) {
	if session.ID == "" {
		for _, note := range notes {
			if i := slices.IndexFunc(t.waiting, func(old event.Record) bool { return old.ID == note.ID }); i >= 0 {
				t.waiting[i] = event.Merge(t.waiting[i], note)
			} else if len(t.waiting) < maxWaiting {
				t.waiting = append(t.waiting, note)
			} else {
				p.evidence.dropped++
			}
		}
		return
	}
	var kept []event.Record
	for _, note := range slices.Concat(t.waiting, notes) {
		note.Session = t.sessionFor(note, session)
		if note, admitted := p.evidence.dossiers.get(note.Session).admit(note); admitted {
			kept = append(kept, note)
		}
	}
	t.waiting = nil
	if kept = ForStore(kept, p.privacy); len(kept) == 0 {
		return
	}
	for _, note := range kept {
		if p.privacy == "none" {
			delete(note.Attrs, "path") // That of a page may say what was looked for.
		}
	}
	p.history.Keep(kept)
}

// sessionFor keeps a connection in its first session, so that no byte counts in two.
func (t *trail) sessionFor(note event.Record, current event.Session) event.Session {
	session := cmp.Or(t.open[note.ID], current)
	switch {
	case note.Name != event.NoteConnection:
	case !note.End.IsZero():
		delete(t.open, note.ID)
	case t.open == nil:
		t.open = map[string]event.Session{note.ID: session}
	default:
		t.open[note.ID] = session
	}
	return session
}

func (e *evidence) findings() []adapter.Finding {
	if e.dropped == 0 {
		return nil
	}
	return []adapter.Finding{{
		Subject: "proxy", Problem: true, Message: "notes of traffic dropped before their run had a session: " + strconv.Itoa(e.dropped),
		Advice: "The traffic itself was passed on unchanged. A Trust View may miss its hosts.",
	}}
}

// latest keeps at least the maxWitnessed values that were last used, and at most twice as many.
type latest[K comparable, V any] struct{ newer, older map[K]*V }

func (l *latest[K, V]) get(key K) *V {
	if v := l.newer[key]; v != nil {
		return v
	}
	v := cmp.Or(l.older[key], new(V))
	if l.newer == nil || len(l.newer) >= maxWitnessed {
		l.older, l.newer = l.newer, map[K]*V{}
	}
	l.newer[key] = v
	return v
}
