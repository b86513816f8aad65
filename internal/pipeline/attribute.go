package pipeline

import (
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	// maxOrigins is how many origins an instance is remembered to answer to.
	maxOrigins = 64
	// maxAncestors is how far above an agent the process of amp run may be.
	maxAncestors = 8
	// lastWords is how long after a watched instance's exit a report is taken
	// to be its own, and makes no new instance.
	lastWords = 10 * time.Second
)

// known finds the instance of a report by its session, or as it was found before.
func (p *Pipeline) known(r report, now time.Time) *stream {
	var best *stream
	for _, s := range p.bySession[r.session()] {
		if r.PID != 0 && s.pid == r.PID {
			return s
		}
		if best == nil || p.isBetterHolder(s, best, r.SessionID, now) {
			best = s
		}
	}
	if best != nil {
		return best
	}
	return p.byOrigin[r.Origin]
}

// isBetterHolder chooses between two instances that have had one session.
func (p *Pipeline) isBetterHolder(s, other *stream, session string, now time.Time) bool {
	if p.tracker.Session(s.id) != session {
		return false
	}
	return p.tracker.Session(other.id) != session || !p.tracker.StatedWork(s.id, now).Before(p.tracker.StatedWork(other.id, now))
}

// byForeignSession finds a watched instance of another type with the report's
// session, since a desktop application reports the sessions of the agent that
// it hosts under a name of its own.
func (p *Pipeline) byForeignSession(r report) *stream {
	for _, s := range p.streams {
		if r.Kind == event.App && r.Tenant == "" && s.watched() && r.SessionID != "" && p.tracker.Session(s.id) == r.SessionID {
			return s
		}
	}
	return nil
}

func (s *stream) remember(origin adapter.Origin) {
	all := s.pipeline.byOrigin
	if len(s.origins) == maxOrigins {
		delete(all, s.origins[0])
		s.origins = slices.Delete(s.origins, 0, 1)
	}
	all[origin], s.origins = s, append(s.origins, origin)
}

// kin is what the machine says of a report's process.
type kin struct {
	adapter.Process
	running bool
	// project is that of the report's folder, as budgets know it.
	project string
	// below lists the pids of the instances that it started.
	below []int
}

// lookUp reads the process table, and so takes the lock only to list instances.
func (p *Pipeline) lookUp(r report) kin {
	k := kin{project: history.ProjectOf(r.Project)}
	if r.PID == 0 || p.processes == nil {
		return k
	}
	k.Process, k.running = p.processes.Find(r.PID)
	for _, pid := range p.pidsOf(r.Agent.Type) {
		process, ok := p.processes.Find(pid)
		for depth := 0; ok && depth < maxAncestors && process.PPID != r.PID; depth++ {
			process, ok = p.processes.Find(process.PPID)
		}
		if ok && process.PPID == r.PID {
			k.below = append(k.below, pid)
		}
	}
	return k
}

func (p *Pipeline) pidsOf(agentType string) []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	var pids []int
	for _, s := range p.streams {
		if s.agent == agentType && s.watched() && s.pid != 0 {
			pids = append(pids, s.pid)
		}
	}
	return pids
}

// byProcess finds the instance that is the report's process, or else the only
// one that this process started.
func (p *Pipeline) byProcess(r report, process kin) *stream {
	var below *stream
	for _, s := range p.streams {
		switch {
		case s.agent != r.Agent.Type || s.pid == 0:
		case !s.watched() && r.via == event.SourceProxy && r.SessionID != "":
			// One tag covers every session that its process starts.
		case s.pid == r.PID:
			return s
		case len(process.below) == 1 && s.pid == process.below[0]:
			below = s
		}
	}
	return below
}

// A departure is a watched instance that was lost.
type departure struct {
	at          time.Time
	agent       string
	pid         int
	sessions    []event.Session
	origins     []adapter.Origin
	lastSession string
}

// justLost finds the watched instance that made a report on its way out.
func (p *Pipeline) justLost(r report, now time.Time) (id string, ok bool) {
	for id, gone := range p.departed {
		byPID := gone.agent == r.Agent.Type && gone.pid != 0 && gone.pid == r.PID
		if now.Sub(gone.at) < lastWords && (byPID || slices.Contains(gone.origins, r.Origin) || slices.Contains(gone.sessions, r.session())) {
			return id, true
		}
	}
	return "", false
}
