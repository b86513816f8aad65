package pipeline

import (
	"cmp"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// isSelfReported holds for a trace, and an agent that only its telemetry has told of.
func (s *stream) isSelfReported() bool {
	return s.agent == event.Traced || !s.watched() && s.reached == event.SourceReport
}

// shows keeps a trace to the tool calls of the source that told of one first,
// since spans and the proxy know them by different ids.
func (s *stream) shows(r event.Record, via event.Source) bool {
	if s.agent != event.Traced || r.Kind != event.KindToolCall {
		return true
	}
	s.toolsFrom = cmp.Or(s.toolsFrom, via)
	return s.toolsFrom == via
}

// isCountedElsewhere reports whether a model call that a trace shares with
// another instance, such as a proxied program, is already that one's.
func (s *stream) isCountedElsewhere(r event.Record) bool {
	p := s.pipeline
	if r.Kind != event.KindModelCall || r.ID == "" || r.Call.LocalID || timing.Predates(r.Time(), p.startedAt) {
		return false
	}
	hash := s.ledger.hashesOf(r)[0]
	for _, other := range p.streams {
		if (s.agent == event.Traced || other.agent == event.Traced) && other != s && other.ledger.recent[hash] != nil {
			return true
		}
	}
	return false
}

// forerunnerOf returns a model call as its span told of it before it had a
// response id, so that only the difference is published.
func (s *stream) forerunnerOf(seen sighting) []event.Record {
	if seen.Span == nil || seen.Call == nil || seen.Call.LocalID {
		return nil
	}
	bySpan := seen.Record
	bySpan.ID, bySpan.Call = seen.whole.Span.ID, &event.ModelCall{LocalID: true}
	if found := s.ledger.matches(bySpan, s.ledger.hashesOf(bySpan)); len(found) > 0 {
		return []event.Record{found[0].record}
	}
	return nil
}

// hasOutlived reports whether a fact was published by an instance that has since been lost.
func (p *Pipeline) hasOutlived(r event.Record) bool {
	return slices.ContainsFunc((&ledger{seed: p.seed}).hashesOf(r), p.outlived.has)
}

// An Intervention is how a trace stands with the guard.
type Intervention struct {
	// Status is "none", "pending" while it is held, or "resolved" once it has been answered.
	Status string
	// Hint is empty unless one has yet to be given.
	Hint string
}

// Intervention answers a program that asks whether it may go on. With collect
// it takes the hint, as in [guard.Guard.Ask].
func (p *Pipeline) Intervention(session event.Session, collect bool) Intervention {
	var answer guard.Answer
	subject := guard.SubjectOf(session, 0)
	_ = p.Intervene(subject, func() (told []event.Payload, _ error) { // It cannot fail.
		answer, told = p.guard.Ask(subject, collect)
		return told, nil
	})
	switch {
	case answer.Held:
		return Intervention{Status: "pending"}
	case answer.Answered:
		return Intervention{Status: "resolved", Hint: answer.Hint}
	}
	return Intervention{Status: "none"}
}
