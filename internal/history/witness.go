package history

import "github.com/agent-monitor-proxy/amp/bus/event"

// witnesses decides between the proxy and a program's own reports, where they
// share no id. The proxy counts the model calls, and spans the tool calls.
type witnesses struct {
	proxiedAt, toolSpans int64
	// revised says that this transaction has changed them.
	revised bool
}

func (s *session) witness(r *event.Record) {
	switch {
	case r.Kind == event.KindModelCall && r.Source&event.SourceProxy != 0 && r.Call.Purpose != "title":
		if at := millis(began(*r)); at > 0 && (s.proxiedAt == 0 || at < s.proxiedAt) {
			s.proxiedAt, s.revised, s.changed = at, true, true
		}
	case r.Kind == event.KindToolCall && r.Span != nil && s.Agent == event.Traced && s.toolSpans == 0:
		s.toolSpans, s.revised, s.changed = 1, true, true
	}
}

// overrules reports whether another source counts what r tells of.
func (w witnesses) overrules(r *event.Record) bool {
	if r.Kind == event.KindToolCall {
		return w.toolSpans == 1 && r.Source == event.SourceProxy
	}
	unjoinable := r.Kind == event.KindModelCall && r.Source == event.SourceReport && (r.Fallback || r.IsSelfNamed())
	return unjoinable && w.proxiedAt > 0 && millis(r.Time()) >= w.proxiedAt
}

// loadOverruled loads the records that may stop counting because of a new witness.
func (t *transaction) loadOverruled() error {
	for _, s := range t.sortedSessions() {
		if s.revised && s.stored && s.proxiedAt > 0 {
			if _, err := t.load("WHERE r.session = ? AND r.kind IN ('model_call', 'tool_call') AND r.parser = ?", s.id, noParser); err != nil {
				return err
			}
		}
	}
	return nil
}
