// Package runs answers the trace queries. A run is a session, reported or
// watched, and its spans are its prompts, model calls, tool calls and other steps.
//
// The results are in the shapes of AgentHawk's tools: what is unknown is nil,
// and all text is redacted and cut.
package runs

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

const (
	maxTextRunes = 500
	maxEvents    = 20
)

func text(s string) string { return redact.Preview(s, maxTextRunes) }

func textOrNil(s string) *string {
	if s == "" {
		return nil
	}
	return new(text(s))
}

func round(value float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return cmp.Or(math.Round(value*scale)/scale, 0) // Never -0.
}

func millis(d time.Duration) float64 { return round(float64(d)/float64(time.Millisecond), 2) }

func startOf(r event.Record) time.Time { return cmp.Or(r.Start, r.End) }

func unixNano(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixNano())
}

// took is false for a step that is open, or whose source gives only one of its times.
func took(r event.Record) (time.Duration, bool) {
	return max(0, r.End.Sub(r.Start)), !r.Start.IsZero() && !r.End.IsZero()
}

func durationOf(r event.Record) *float64 {
	if d, known := took(r); known {
		return new(millis(d))
	}
	return nil
}

func sent(r event.Record) *event.Span { return cmp.Or(r.Span, &event.Span{}) }

func nameOf(r event.Record) string {
	switch {
	case sent(r).Name != "":
		return text(r.Span.Name)
	case r.Kind == event.KindModelCall:
		return "llm"
	case r.Kind == event.KindPrompt, r.Kind == event.KindTurnEnd:
		return string(r.Kind)
	}
	return text(cmp.Or(r.Name, string(r.Kind)))
}

func toolOf(r event.Record) *string {
	if r.Kind == event.KindToolCall {
		return textOrNil(r.Name)
	}
	return textOrNil(sent(r).Attrs.Text("tool.name"))
}

// statusOf is the sender's word for a span, and else follows from the outcome.
func statusOf(r event.Record) string {
	switch {
	case r.Span != nil:
		word := strings.TrimPrefix(strings.ToUpper(r.Span.Status), "STATUS_CODE_")
		return cmp.Or(map[string]string{"": "UNSET", "0": "UNSET", "1": "OK", "2": "ERROR"}[word], text(word))
	case r.Failed():
		return "ERROR"
	case r.Outcome == "":
		return "UNSET"
	}
	return "OK"
}

func resultOf(r event.Record) *string {
	switch stated := sent(r).Attrs.Text("tool.result_status"); {
	case stated != "" || r.Kind != event.KindToolCall:
		return textOrNil(stated)
	case r.Outcome == event.Denied, r.Outcome == event.Interrupted:
		return new(string(r.Outcome))
	case r.Failed():
		return new("error")
	case r.Outcome == event.Succeeded:
		return new("ok")
	}
	return nil
}

func detailOf(r event.Record) *string {
	if !r.Failed() {
		return nil
	}
	return textOrNil(cmp.Or(r.Text, toolUse(r).Output))
}

func toolUse(r event.Record) *event.ToolUse { return cmp.Or(r.Tool, &event.ToolUse{}) }

func inputOf(r event.Record) string { return cmp.Or(toolUse(r).Summary, toolUse(r).Input) }

func eventsOf(r event.Record) []string {
	names, events := []string{}, sent(r).Events
	for _, e := range events[:min(len(events), maxEvents)] {
		names = append(names, text(e.Name))
	}
	return names
}

// A Ref names a span.
type Ref struct {
	TraceID string `json:"trace_id"`
	SpanID  string `json:"span_id"`
}

func refOf(r event.Record) Ref { return Ref{r.Session.ID, cmp.Or(sent(r).ID, r.ID)} }

// sortByStart refines history's order, which is only to the millisecond.
func sortByStart(steps []history.Step) {
	slices.SortStableFunc(steps, func(a, b history.Step) int { return startOf(a.Record).Compare(startOf(b.Record)) })
}
