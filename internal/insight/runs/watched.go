package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

const (
	previewRunes = 200
	maxTied      = 100
)

// EachSpan visits a session's spans in order of time, until visit fails. Each
// has its Span set. A record that came as no span is given one, whose parent is an earlier span.
func EachSpan(ctx context.Context, store *history.Store, session history.Session, visit func(history.TimelineRecord) error) error {
	subagents, err := store.Subagents(ctx, session)
	if err != nil {
		return err
	}
	l := lineage{subagents: subagents, shown: map[string]bool{}}
	var tied []history.TimelineRecord
	flush := func() error {
		slices.SortStableFunc(tied, func(a, b history.TimelineRecord) int { return causalRank(a.Record) - causalRank(b.Record) })
		for _, record := range tied {
			for _, span := range l.spansOf(record) {
				if err := visit(span); err != nil {
					return err
				}
			}
		}
		tied = tied[:0]
		return nil
	}
	for record, err := range store.Records(ctx, session) {
		if err == nil && len(tied) > 0 && (len(tied) == maxTied || startOf(record.Record).UnixMilli() != startOf(tied[0].Record).UnixMilli()) {
			err = flush()
		}
		if err != nil {
			return err
		}
		tied = append(tied, record)
	}
	return flush()
}

// causalRank orders watched records of one millisecond, which history has in the order of their import.
func causalRank(r event.Record) int {
	switch {
	case r.Kind == event.KindPrompt && r.Subagent == "":
		return 0
	case r.Kind == event.KindModelCall && r.Span == nil:
		return 1
	}
	return 2
}

// A lineage finds the parents of one session's records, taken in order of time.
type lineage struct {
	subagents map[string]history.Subagent
	shown     map[string]bool
	// prompt is the span of the latest that a person gave.
	prompt string
}

func (l *lineage) spansOf(r history.TimelineRecord) (spans []history.TimelineRecord) {
	if id := subagentSpan(r.Subagent); r.Subagent != "" && !r.Start.IsZero() && !l.shown[id] {
		spans = append(spans, l.subagent(r.Subagent, r.Start))
		l.shown[id] = true
	}
	if r.Span == nil {
		r.Span = l.spanFor(r.Record)
	}
	if r.Span == nil {
		return spans
	}
	if r.Kind == event.KindPrompt && r.Subagent == "" {
		l.prompt = r.Span.ID
	}
	l.shown[r.Span.ID] = true
	return append(spans, r)
}

func subagentSpan(id string) string { return "subagent:" + id }

// parent prefers the record that led to a span, then the subagent that it is in, then the prompt.
func (l *lineage) parent(ledTo, subagent string) string {
	for _, id := range []string{ledTo, subagentSpan(subagent)} {
		if l.shown[id] {
			return id
		}
	}
	return l.prompt
}

func (l *lineage) subagent(id string, start time.Time) history.TimelineRecord {
	s := l.subagents[id]
	r := event.Record{Kind: event.KindSpan, Start: start, End: s.End, Outcome: s.Outcome}
	r.Span = &event.Span{
		ID: subagentSpan(id), Parent: l.parent(s.StartedBy, s.Parent), Name: "subagent", Status: statusOf(r),
		Attrs: previews(map[string]string{"role": s.Role, "task": s.Task}),
	}
	return history.TimelineRecord{Record: r}
}

// spanFor is nil for a record that is no step of the run.
func (l *lineage) spanFor(r event.Record) *event.Span {
	span := &event.Span{ID: cmp.Or(r.ID, fmt.Sprintf("%s:%d", r.Kind, len(l.shown))), Parent: l.parent(r.Parent, r.Subagent), Status: statusOf(r)}
	switch {
	case r.Kind == event.KindPrompt:
		span.Name, span.Attrs = "prompt", previews(map[string]string{"text": r.Text})
		if r.Subagent == "" {
			span.Parent = ""
		}
	case r.Call != nil:
		span.Name, span.Attrs = "llm", previews(map[string]string{"purpose": r.Call.Purpose, "error": errorOf(r)})
	case r.Kind == event.KindToolCall:
		span.Attrs = previews(map[string]string{"input": inputOf(r), "error": errorOf(r)})
	default:
		return nil
	}
	return span
}

func errorOf(r event.Record) string {
	if !r.Failed() {
		return ""
	}
	return cmp.Or(r.Text, toolUse(r).Output, string(r.Outcome))
}

func previews(texts map[string]string) (attrs event.Attributes) {
	for name, text := range texts {
		if text == "" {
			continue
		}
		if attrs == nil {
			attrs = event.Attributes{}
		}
		attrs[name], _ = json.Marshal(redact.Preview(text, previewRunes)) // A string always encodes.
	}
	return attrs
}
