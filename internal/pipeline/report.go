package pipeline

import (
	"cmp"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// anyProgram is the identity of a program that no adapter knows.
var anyProgram = adapter.Identity{Type: "api-client", Name: "API client"}

// A report is one call of [Pipeline.Report].
type report struct {
	adapter.Origin
	via event.Source
}

func newReport(from adapter.Origin, records []event.Record) report {
	if from.Agent.Type == "" {
		from.Agent = adapter.Identity{Type: anyProgram.Type, Name: cmp.Or(from.Agent.Name, anyProgram.Name)}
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

func (r report) session() event.Session { return event.Session{Agent: r.Agent.Type, ID: r.SessionID} }

// Report implements [adapter.Reporter].
func (p *Pipeline) Report(from adapter.Origin, records ...event.Record) string {
	r := newReport(from, records)
	previews := p.preview.records(records)
	if id, delivered := p.deliverIfKnown(r, previews); delivered {
		return id
	}
	// The agent may have started a moment ago.
	p.rescan(r.Agent.Type)
	process := p.lookUp(r)

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ""
	}
	now := time.Now()
	s := cmp.Or(p.known(r, now), p.byForeignSession(r), p.byProcess(r, process))
	if s == nil {
		if gone, ok := p.justLost(r, now); ok {
			return gone
		}
		s = p.addReported(r, process, now)
	}
	s.remember(r.Origin)
	s.take(r, previews, now)
	return s.id
}

func (p *Pipeline) deliverIfKnown(r report, previews []event.Record) (id string, delivered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	s := p.known(r, now)
	if s == nil {
		return "", false
	}
	s.take(r, previews, now)
	return s.id, true
}

// Ended implements [adapter.Reporter].
func (p *Pipeline) Ended(from adapter.Origin) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if s := p.known(newReport(from, nil), now); s != nil && !s.watched() {
		p.remove(s, "session_ended", now)
	}
}

// take applies the records of a report that count for this instance.
func (s *stream) take(from report, previews []event.Record, now time.Time) {
	tracker := s.pipeline.tracker
	s.reached |= from.via
	s.reportedAt = now
	tracker.Reached(s.id, from.via)
	if from.via == event.SourceProxy && from.SessionID != "" && s.proxiedSince.IsZero() {
		s.proxiedSince = cmp.Or(previews[0].Start, now)
	}
	var counted []event.Record
	if !s.watched() && from.SessionID != "" && from.SessionID != tracker.Session(s.id) {
		counted = append(counted, event.Record{Kind: event.KindSession, Session: from.session(), Source: from.via})
	}
	for _, r := range previews {
		r.Session.Agent, r.Session.ID = s.agent, cmp.Or(r.Session.ID, from.SessionID)
		if !s.counts(r, from.via) {
			continue
		}
		if r.Call != nil && s.watched() && from.SessionID == "" {
			// The agent names its session in its own requests, so this is a tool's.
			r.Call.Purpose = cmp.Or(r.Call.Purpose, "other")
		}
		counted = append(counted, r)
	}
	s.apply(counted, now)
	s.settle(now)
}

// counts decides between sources that share no id. Files beat all. Without
// them hooks tell the conversation best, and the proxy the usage.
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
	default:
		return via == event.SourceHook || s.reached&event.SourceHook == 0
	}
}
