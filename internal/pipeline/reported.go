package pipeline

import (
	"cmp"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// These bound the instances that only hooks or traffic have told of. They
// spare one that is held, since only a listed instance can be released.
const (
	maxReported = 500
	// maxSelfReported is for traces and the like, which never push out another instance.
	maxSelfReported = 200
	// exitCheck is how often one's process is looked for.
	exitCheck = time.Second
	// One with no known process is lost after this much silence.
	silenceAtRest = 30 * time.Minute
	silenceAtWork = 12 * time.Hour
)

// addReported makes an instance of a report's origin.
func (p *Pipeline) addReported(r report, process kin, now time.Time) *stream {
	d := adapter.Descriptor{PID: r.PID, SessionID: r.SessionID, Kind: r.Kind, Project: r.Project}
	d.ByID = r.SessionID != "" && r.via == event.SourceProxy
	if r.via == event.SourceHook && r.SessionID != "" && !process.running {
		// A hook from a container names a process that is not this machine's.
		d.PID = 0
	}
	if s := p.streams[instanceID(r.Tenant, r.Agent.Type, d)]; s != nil && s.tenant == r.Tenant {
		return s
	}
	p.makeRoomForReported(r.via == event.SourceReport || r.Agent.Type == event.Traced, now)
	s := p.add(r.Tenant, r.Agent, d, now)
	s.reached, s.reportedAt = r.via, now
	s.project = process.project
	s.processStart, s.isApp = process.StartedAt, r.Kind == event.App
	p.tracker.Announce(s.id, now)
	s.checkLifeIn(exitCheck)
	return s
}

func (p *Pipeline) makeRoomForReported(selfReported bool, now time.Time) {
	room := maxReported
	if selfReported {
		room = maxSelfReported
	}
	var quietest *stream
	for _, s := range p.streams {
		if s.watched() || s.isSelfReported() != selfReported || s.settledHeld {
			continue
		}
		if room--; quietest == nil || s.reportedAt.Before(quietest.reportedAt) {
			quietest = s
		}
	}
	if room <= 0 {
		p.remove(quietest, "timed_out", now)
	}
}

func (s *stream) checkLifeIn(wait time.Duration) {
	pid, start, processes := s.pid, s.processStart, s.pipeline.processes
	s.lifeTimer = time.AfterFunc(wait, func() {
		if pid == 0 || processes == nil {
			s.locked(s.checkSilence)
			return
		}
		process, running := processes.Find(pid)
		s.locked(func(now time.Time) {
			switch {
			case s.watched():
			case running && process.StartedAt.Equal(start):
				s.checkLifeIn(exitCheck)
			default:
				s.pipeline.remove(s, "process_exited", now)
			}
		})
	})
}

func (s *stream) checkSilence(now time.Time) {
	if s.watched() {
		return
	}
	if s.isHeld() {
		s.reportedAt = now
	}
	allowed := silenceAtWork
	if instance, _ := s.pipeline.tracker.Instance(s.id, now); instance.State == event.Idle || instance.State == event.Completed || s.isSelfReported() {
		allowed = silenceAtRest
	}
	if left := s.reportedAt.Add(allowed).Sub(now); left > 0 {
		s.checkLifeIn(min(left, silenceAtRest))
	} else {
		s.pipeline.remove(s, "timed_out", now)
	}
}

// adoptable finds the reported instance that discovery has now found too.
func (p *Pipeline) adoptable(agentType string, d adapter.Descriptor) *stream {
	holders := p.bySession[event.Session{Agent: agentType, ID: d.SessionID}]
	for _, s := range append([]*stream{p.streams[d.InstanceID(agentType)]}, holders...) {
		if s != nil && !s.watched() && s.tenant == "" {
			return s
		}
	}
	return nil
}

// absorb ends the reported instances of a session that turns out to be this
// watched one's, and takes over the model calls that they have published.
func (s *stream) absorb(session event.Session, now time.Time) {
	for _, other := range s.pipeline.streams {
		if other.watched() || other.tenant != "" || (other.agent != session.Agent && !other.isApp) || s.pipeline.tracker.Session(other.id) != session.ID {
			continue
		}
		for _, f := range other.ledger.settled {
			if r := f.record; r.Kind == event.KindModelCall && !r.Fallback {
				r.Replay = true
				s.add(sighting{Record: r}, false, now)
			}
		}
		s.proxiedSince = cmp.Or(s.proxiedSince, other.proxiedSince)
		s.join(session) // or the guard would forget it with its last instance
		s.pipeline.remove(other, "merged", now)
	}
}
