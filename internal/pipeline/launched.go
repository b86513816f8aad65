package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
)

// maxUnplaced is how many records wait for their instance to have a session.
// Past it they are stored under the instance's name.
const maxUnplaced = 256

// Gate is the guard as the proxy is to ask it. It first finds the instance of a
// request that is a trace's, or [adapter.Origin.ByProcess].
func (p *Pipeline) Gate() adapter.Gate { return placingGate{p} }

type placingGate struct{ pipeline *Pipeline }

func (g placingGate) Holds(step adapter.Passage) bool {
	return g.pipeline.guard.Holds(g.pipeline.place(step))
}

func (g placingGate) Admit(ctx context.Context, step adapter.Passage) (adapter.Admission, error) {
	return g.pipeline.guard.Admit(ctx, g.pipeline.place(step))
}

// place gives a step its instance's subject. The request has not left yet, so no
// file can tell of the call before the instance is known to be proxied.
func (p *Pipeline) place(step adapter.Passage) adapter.Passage {
	if !step.Origin.ByProcess && step.Origin.Agent.Type != event.Traced {
		return step
	}
	r := newReport(step.Origin, nil)
	r.via = event.SourceProxy
	id := p.report(r, nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.streams[id]
	if s == nil {
		return step
	}
	if step.TakesHint {
		s.proxiedSince = cmp.Or(s.proxiedSince, time.Now())
	}
	if step.Origin.SessionID == "" {
		step.Origin.SessionID, step.Origin.PID = p.tracker.Session(s.id), s.pid
		s.gatedByPID = step.Origin.SessionID == ""
	}
	return step
}

// isOwn tells what the agent itself sent from what its tools sent under its tag.
func (r report) isOwn() bool { return r.SessionID != "" || r.ByProcess }

// noteProxied starts the time in which the proxy counts the agent's calls. A
// title does not, since it may come from another provider than the conversation.
func (s *stream) noteProxied(first event.Record, now time.Time) {
	if first.Call == nil || first.Call.Purpose != "title" {
		s.proxiedSince = cmp.Or(s.proxiedSince, first.Start, now)
	}
}

// awaitsSession reports whether a request's records are of a session that amp has yet to find.
func (s *stream) awaitsSession(from report) bool {
	return from.ByProcess && from.SessionID == "" && s.pipeline.tracker.Session(s.id) == ""
}

// adoptSession hands to the instance's first session what came before it was known.
func (s *stream) adoptSession() {
	if len(s.unplaced) == 0 && !s.gatedByPID || s.pipeline.tracker.Session(s.id) == "" {
		return
	}
	if s.gatedByPID {
		s.gatedByPID = false
		s.pipeline.guard.Move(guard.SubjectOf(s.session(""), s.pid), s.subject())
	}
	s.keepUnplaced(s.pipeline.tracker.Session(s.id))
}

func (s *stream) keepUnplaced(session string) {
	s.pipeline.keep(s.unplaced, session)
	s.unplaced = nil
}

// launchers lists the processes above a found one, if an instance that is known
// only by its run's process could be among them.
func (p *Pipeline) launchers(agentType string, pid int) (above []int) {
	p.mu.Lock()
	wanted := p.launchedBy(agentType, func(int) bool { return true }) != nil
	p.mu.Unlock()
	for wanted && p.processes != nil && len(above) < maxAncestors {
		process, ok := p.processes.Find(pid)
		if !ok {
			break
		}
		pid = process.PPID
		above = append(above, pid)
	}
	return above
}

// launchedBy finds an instance that only its run's requests have told of.
func (p *Pipeline) launchedBy(agentType string, is func(pid int) bool) *stream {
	for origin, s := range p.byOrigin {
		if origin.ByProcess && s.agent == agentType && !s.watched() && is(origin.PID) {
			return s
		}
	}
	return nil
}
