package pipeline

import (
	"cmp"
	"fmt"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/guard/budget"
	"github.com/agent-monitor-proxy/amp/internal/guard/loop"
	"github.com/agent-monitor-proxy/amp/internal/track"
)

func (s *stream) subject() guard.Subject {
	return guard.SubjectOf(s.session(s.pipeline.tracker.Session(s.id)), s.pid)
}

func (s *stream) isHeld() bool {
	halt, _ := s.pipeline.guard.Standing(s.subject())
	return halt != nil
}

func (p *Pipeline) standing(session event.Session, pid int) (halt *event.Halt, haltable bool) {
	return p.guard.Standing(guard.SubjectOf(session, pid))
}

// showGuard shows the guard a change that is news of this instance.
func (s *stream) showGuard(c track.Change, seen sighting, now time.Time) {
	g, r := s.pipeline.guard, c.Record
	if r.Copied || r.Session.ID != s.pipeline.tracker.Session(s.id) {
		return
	}
	switch {
	case seen.unverified && seen.Source == event.SourceReport && s.watched():
		// The files tell the same, and an exporter with no token must not keep a loop from being halted.
	case r.Audit != nil:
		// An activity lacks its arguments and its result, so work on one file would look like a loop.
	case r.Kind == event.KindPrompt && len(c.Before) == 0:
		g.SawPrompt(s.subject(), r.Subagent, r.Time())
	case r.Kind == event.KindTurnEnd:
		g.SawTurnEnd(s.subject(), r.Subagent, r.Outcome)
	case r.Kind == event.KindToolCall:
		finished := r.Outcome != "" && (len(c.Before) == 0 || c.Before[0].Outcome == "")
		s.tell(g.SawTool(s.subject(), loop.Step{Call: r, Print: seen.print, Finished: finished}, !seen.unverified), now)
	}
}

// showSpending shows the guard the usage that has just been published.
func (p *Pipeline) showSpending(verified bool, now time.Time) {
	for len(p.spent) > 0 {
		e := p.spent[0]
		p.spent = p.spent[1:]
		s, usage := p.streams[e.InstanceID], e.Data.(event.TokenUsage)
		if s == nil {
			continue
		}
		told := p.guard.Spent(s.subject(), budget.Spend{
			Session:      s.session(cmp.Or(e.SessionID, s.nameless)),
			Project:      s.project,
			Model:        usage.Model,
			Added:        usage.Usage,
			SessionTotal: p.tracker.SessionUsage(s.id),
			At:           now,
			Unverified:   !verified,
		})
		if len(told) > 0 {
			s.tell(told, now)
			s.settle(now)
		}
	}
}

// tell publishes what the guard found or did, and keeps it in history.
func (s *stream) tell(told []event.Payload, now time.Time) {
	p := s.pipeline
	for _, data := range told {
		note := noteOf(data)
		s.notes++
		note.Kind, note.Source, note.Start = event.KindNote, event.SourceGuard, now
		note.ID = fmt.Sprintf("%s-%d-%d", note.Name, now.UnixNano(), s.notes)
		note.Session = s.session(p.tracker.Session(s.id))
		p.keep([]sighting{{Record: note, whole: &note}}, s.nameless)

		if found, ok := data.(event.Loop); ok && s.toolsFrom == event.SourceReport {
			s.looped = append(s.looped, found.Evidence...)
		}
		if intervention, ok := data.(event.Intervention); ok {
			intervention.Text = cut(intervention.Text, p.preview.text)
			data = intervention
		}
		p.tracker.Tell(s.id, data, now)
	}
}

func noteOf(data event.Payload) event.Record {
	note := event.Record{Name: string(data.EventType())}
	switch data := data.(type) {
	case event.Loop:
		note.Text, note.Subagent, note.Attrs = data.Summary, data.Subagent, map[string]string{"pattern": data.Pattern}
	case event.Budget:
		note.Text, note.Attrs = data.Summary, map[string]string{"level": string(data.Level), "scope": data.Scope}
	case event.Intervention:
		note.Name += ":" + string(data.Action)
		note.Text, note.Attrs = data.Text, map[string]string{"cause": data.Cause, "via": data.Via}
	}
	return note
}

// Subject names what the guard holds for an instance.
func (p *Pipeline) Subject(id string) (guard.Subject, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.streams[id]; s != nil {
		return s.subject(), nil
	}
	return guard.Subject{}, fmt.Errorf("%w: %s", event.ErrNoInstance, id)
}

// Intervene calls the guard through act, and publishes what that returns. It
// holds the lock meanwhile, so that the events come before whatever a released
// agent does next.
func (p *Pipeline) Intervene(subject guard.Subject, act func() ([]event.Payload, error)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	told, err := act()
	if len(told) == 0 {
		return err
	}
	now := time.Now()
	for _, s := range p.streams {
		if s.subject() == subject {
			s.tell(told, now)
			s.settle(now)
			// Another process on the session changes state, with no second telling.
			told = nil
		}
	}
	return err
}
