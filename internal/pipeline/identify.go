package pipeline

import (
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Identify returns the PID of the nearest watched instance at or above the
// process that ran a hook, or zero. With a binder, the session is from then on
// that instance's, whatever was guessed.
func (p *Pipeline) Identify(from adapter.Origin, below int, binder adapter.SessionBinder) int {
	r, line := newReport(from, nil), p.ancestry(below)
	pid, has := p.nearest(r, line)
	if !has {
		// The hook may be of a nearer one, that has started a moment ago.
		p.rescan(r.Agent.Type)
		pid, has = p.nearest(r, line)
	}
	if pid == 0 || binder == nil || r.SessionID == "" {
		return pid
	}
	binder.BindSession(pid, r.SessionID)
	if !has {
		p.claim(pid, r.session())
		p.rescan(r.Agent.Type)
	}
	return pid
}

// ancestry lists a process and those above it, nearest first.
func (p *Pipeline) ancestry(pid int) (line []int) {
	for p.processes != nil && len(line) < maxAncestors {
		process, ok := p.processes.Find(pid)
		if !ok {
			break
		}
		line, pid = append(line, pid), process.PPID
	}
	return line
}

// nearest finds the first instance in a line of processes, and says whether it
// has the report's session. A watched session with no process needs no search.
func (p *Pipeline) nearest(r report, line []int) (pid int, has bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.ContainsFunc(p.bySession[r.session()], func(s *stream) bool { return s.watched() && s.pid == 0 }) {
		return 0, true
	}
	for _, pid := range line {
		if s := p.watchedProcess(r.Agent.Type, pid); s != nil {
			return pid, p.tracker.Session(s.id) == r.SessionID
		}
	}
	return 0, false
}

// claim leads a session's reports to an instance whose watcher has yet to open it.
func (p *Pipeline) claim(pid int, session event.Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.watchedProcess(session.Agent, pid); s != nil {
		s.join(session)
	}
}

func (p *Pipeline) watchedProcess(agentType string, pid int) *stream {
	return p.found[adapter.Descriptor{PID: pid}.InstanceID(agentType)]
}
