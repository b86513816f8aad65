package event

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Traced is the agent type of a session that a program reports as a trace. The
// session's id is the trace's.
const Traced = "trace"

// EndTimeout is the Name of a failed [KindTurnEnd] whose cause was a time limit.
const EndTimeout = "timeout"

// Span is how a trace told of a record. The record's own fields have all that
// amp understands of it, and this the rest, so that it can be shown as it was sent.
type Span struct {
	// ID and Parent are span ids, which count only within the session.
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	Name   string `json:"name,omitempty"`
	// Status is in the sender's words. It is empty if unset.
	Status string `json:"status,omitempty"`
	// Open marks a span that was sent before it ended.
	Open bool `json:"open,omitempty"`
	// EndGuessed marks a record whose End is when it arrived, since its sender gave no time.
	EndGuessed bool        `json:"endGuessed,omitempty"`
	Attrs      Attributes  `json:"attrs,omitempty"`
	Events     []SpanEvent `json:"events,omitempty"`
}

// A SpanEvent is a moment within a span.
type SpanEvent struct {
	Name  string     `json:"name"`
	Time  time.Time  `json:"time,omitzero"`
	Attrs Attributes `json:"attrs,omitempty"`
}

// Attributes holds values of any type, each as compact JSON.
type Attributes map[string]json.RawMessage

// Text returns the first of the named values that is set and not empty: a
// string as it is, and any other as JSON.
func (a Attributes) Text(names ...string) string {
	for _, name := range names {
		var text string
		if value := a[name]; len(value) == 0 {
			continue
		} else if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		if text != "" {
			return text
		}
	}
	return ""
}

// mergeEnds prefers a stated end to a guess, and the first guess to later ones,
// so that a span does not grow each time that it is sent again.
func mergeEnds(a, b Record) (end time.Time, guessed bool) {
	isGuess := func(r Record) bool { return r.Span != nil && r.Span.EndGuessed }
	if isGuess(b) {
		a, b = b, a
	}
	switch {
	case !isGuess(a):
		return later(a.End, b.End), false
	case isGuess(b) || b.End.IsZero():
		return earlier(a.End, b.End), true
	}
	return b.End, false
}

// withEndGuessed changes no span that another record may share.
func (s *Span) withEndGuessed(guessed bool) *Span {
	if s == nil || s.EndGuessed == guessed {
		return s
	}
	changed := *s
	changed.EndGuessed = guessed
	return &changed
}

func mergeSpans(a, b Span) Span {
	status := a.Status
	if a.Open == b.Open {
		status = fuller(a.Status, b.Status)
	} else if a.Open {
		status = b.Status
	}
	merged := Span{
		ID: fuller(a.ID, b.ID), Parent: fuller(a.Parent, b.Parent), Name: fuller(a.Name, b.Name),
		Status: status, Open: a.Open && b.Open, Attrs: mergeAttributes(a.Attrs, b.Attrs), Events: a.Events,
	}
	if cmp.Or(cmp.Compare(len(a.Events), len(b.Events)), slices.CompareFunc(a.Events, b.Events, compareEvents)) < 0 {
		merged.Events = b.Events
	}
	return merged
}

func mergeAttributes(a, b Attributes) Attributes {
	if len(a)+len(b) == 0 {
		return nil
	}
	merged := make(Attributes, len(a)+len(b))
	maps.Copy(merged, a)
	for name, value := range b {
		merged[name] = json.RawMessage(fuller(string(merged[name]), string(value)))
	}
	return merged
}

func compareEvents(a, b SpanEvent) int {
	first, _ := json.Marshal(a.Attrs) // It sorts the names. Bad JSON compares as none.
	second, _ := json.Marshal(b.Attrs)
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Name, b.Name), slices.Compare(first, second))
}
