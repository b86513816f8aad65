package pipeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// anyProgram is the identity of a program that no adapter knows.
var anyProgram = adapter.Identity{Type: adapter.AnyProgram, Name: "API client"}

// A report is one call of [Pipeline.Report].
type report struct {
	adapter.Origin
	via event.Source
}

func newReport(from adapter.Origin, records []event.Record) report {
	if from.Agent.Type == "" {
		from.Agent = adapter.Identity{Type: anyProgram.Type, Name: cmp.Or(from.Agent.Name, anyProgram.Name)}
	}
	if from.Agent.Type == event.Traced {
		from.Agent.Name = cmp.Or(from.Agent.Name, "Trace")
	}
	if namesItself(from.Agent.Type) || from.Tenant != "" {
		from.PID, from.ByProcess = 0, false // It answers to its session alone.
	}
	from.Agent = adapter.Identity{Type: label(from.Agent.Type), Name: label(from.Agent.Name)}
	from.SessionID, from.Project, from.PID = label(from.SessionID), label(from.Project), max(0, from.PID)
	if from.SessionID == "" && from.PID == 0 {
		from.SessionID = "unknown"
	}
	via := event.SourceHook
	if len(records) > 0 && records[0].Source == event.SourceProxy {
		via = event.SourceProxy
	}
	return report{Origin: from, via: via}
}

func (r report) session() event.Session {
	return event.Session{Tenant: r.Tenant, Agent: r.Agent.Type, ID: r.SessionID}
}

// mayBeWatched is false for what discovery never finds.
func (r report) mayBeWatched() bool { return r.Tenant == "" && !namesItself(r.Agent.Type) }

// A delivery is where a report went, and what history is to keep of it.
type delivery struct {
	instanceID, nameless string
	kept                 []sighting
}

// Report implements [adapter.Reporter].
func (p *Pipeline) Report(from adapter.Origin, records ...event.Record) string {
	return p.report(newReport(from, records), p.sightings(records))
}

func (p *Pipeline) report(r report, sightings []sighting) (instanceID string) {
	d, known := p.deliverIfKnown(r, sightings)
	if !known {
		if r.mayBeWatched() {
			// The agent may have started a moment ago.
			p.rescan(r.Agent.Type)
		}
		d = p.deliver(r, p.lookUp(r), sightings)
	}
	p.keep(d.kept, d.nameless)
	return d.instanceID
}

func (p *Pipeline) deliverIfKnown(r report, sightings []sighting) (delivery, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	s := p.known(r, now)
	if s == nil {
		return delivery{}, false
	}
	return s.take(r, sightings, now), true
}

func (p *Pipeline) deliver(r report, process kin, sightings []sighting) delivery {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return delivery{}
	}
	now := time.Now()
	s := cmp.Or(p.known(r, now), p.byForeignSession(r), p.byProcess(r, process))
	if s == nil {
		if id, ok := p.justLost(r, now); ok {
			return p.departed[id].take(id, r, sightings)
		}
		s = p.addReported(r, process, now)
	}
	s.remember(r.Origin)
	return s.take(r, sightings, now)
}

// take keeps for history the model calls that came too late to be published.
func (gone departure) take(id string, from report, sightings []sighting) delivery {
	d := delivery{instanceID: id, nameless: gone.lastSession}
	for _, r := range sightings {
		if r.Kind == event.KindModelCall && !r.Fallback {
			r.Session = event.Session{Agent: gone.agent, ID: cmp.Or(r.Session.ID, from.SessionID)}
			d.kept = append(d.kept, r)
		}
	}
	return d
}

// Ended implements [adapter.Reporter]. It takes the token to end a held instance.
func (p *Pipeline) Ended(from adapter.Origin) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if s := p.known(newReport(from, nil), now); s != nil && !s.watched() && (!from.Unverified || !s.isHeld()) {
		p.remove(s, "session_ended", now)
	}
}

// take applies the records of a report that count for this instance.
func (s *stream) take(from report, sightings []sighting, now time.Time) delivery {
	tracker := s.pipeline.tracker
	s.reached |= from.via
	s.reportedAt = now
	tracker.Reached(s.id, from.via)
	if from.via == event.SourceProxy && from.isOwn() && len(sightings) > 0 {
		s.noteProxied(sightings[0].Record, now)
	}
	var counted []sighting
	if !s.watched() && from.SessionID != "" && from.SessionID != tracker.Session(s.id) {
		counted = append(counted, sessionSighting(from, nil))
	}
	for _, r := range sightings {
		r.Session.Agent, r.Session.ID = s.agent, cmp.Or(r.Session.ID, from.SessionID)
		if r.Kind == event.KindStatus && from.ByProcess && !s.awaitsSession(from) {
			// The request may be a subagent's or a background job's, which only the files can tell.
			r.Fallback = true
		}
		if !s.counts(r.Record, from.via) || !s.shows(r.Record, from.via) {
			continue
		}
		if r.Call != nil && s.watched() && !from.isOwn() {
			r.Call.Purpose = cmp.Or(r.Call.Purpose, "other")
		}
		r.unverified = from.Unverified
		counted = append(counted, r)
	}
	s.apply(counted, now)
	s.settle(now)
	s.pipeline.showSpending(!from.Unverified, now)

	// A session enters history with its first fact, and not when it is merely opened.
	kept := slices.DeleteFunc(counted, func(r sighting) bool {
		return r.Kind == event.KindStatus || r.Kind == event.KindQuota || (r.Kind == event.KindSession && r.Subagent == "")
	})
	if len(kept) > 0 && from.Project != "" && (!s.watched() || s.noTranscript) && s.keptSession != kept[0].Session {
		s.keptSession = kept[0].Session
		opening := sessionSighting(from, &event.SessionInfo{Project: from.Project})
		opening.Session, opening.Start = s.keptSession, kept[0].Time()
		kept = append(kept, opening)
	}
	if s.awaitsSession(from) {
		if s.unplaced, kept = append(s.unplaced, kept...), nil; len(s.unplaced) > maxUnplaced {
			s.keepUnplaced(s.nameless)
		}
	}
	return delivery{instanceID: s.id, nameless: s.nameless, kept: kept}
}

func sessionSighting(from report, info *event.SessionInfo) sighting {
	r := event.Record{Kind: event.KindSession, Session: from.session(), Source: from.via, Info: info}
	return sighting{Record: r, whole: &r}
}

// counts decides between sources that share no id. Files beat all. Without
// them hooks tell the conversation best, and the proxy the usage. A program's own
// report comes last, but only it knows when its trace is over.
func (s *stream) counts(r event.Record, via event.Source) bool {
	switch {
	case s.watched() && r.Kind == event.KindSession && r.Subagent == "" && r.Session.ID != s.pipeline.tracker.Session(s.id):
		// Only its watcher knows when an instance has moved to another session.
		return false
	case !r.Fallback:
		return true
	case s.watched() && !s.noTranscript:
		return false
	case r.Kind == event.KindModelCall:
		return via == event.SourceProxy || s.reached&event.SourceProxy == 0
	case via == event.SourceReport:
		return s.reached == via
	case s.agent == event.Traced && r.Kind == event.KindTurnEnd:
		return s.reached&event.SourceReport == 0
	default:
		return via == event.SourceHook || s.reached&event.SourceHook == 0
	}
}
