package analytics

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/redact"
	"github.com/agent-monitor-proxy/amp/internal/report"
)

type spanOut struct {
	ID           string           `json:"id"`
	SessionID    string           `json:"sessionId"`
	ParentSpanID *string          `json:"parentSpanId"`
	SpanID       string           `json:"spanId"`
	Type         string           `json:"type"`
	Name         *string          `json:"name"`
	Model        *string          `json:"model"`
	Provider     *string          `json:"provider"`
	InputTokens  int64            `json:"inputTokens"`
	OutputTokens int64            `json:"outputTokens"`
	DurationMs   *int64           `json:"durationMs"`
	Status       string           `json:"status"`
	Attributes   event.Attributes `json:"attributes"`
	StartedAt    *string          `json:"startedAt"`
	EndedAt      *string          `json:"endedAt"`

	// The rest are amp's own. Usage is of a model call that gave one.
	Failed bool         `json:"failed"`
	Usage  *event.Usage `json:"usage"`
}

// A tree turns one session's records, taken in order of time, into spans. Of a
// record that came as no span it makes one, whose parent is always an earlier span.
type tree struct {
	session   string
	subagents map[string]history.Subagent
	shown     map[string]bool
	// prompt is the span of the latest that a person gave.
	prompt string
}

func (t *tree) spansOf(r history.TimelineRecord) (spans []spanOut) {
	if r.Subagent != "" && !r.Start.IsZero() && !t.shown[subagentSpan(r.Subagent)] {
		spans = append(spans, t.out(t.subagent(r.Subagent, r.Start)))
	}
	if r.Span == nil {
		r.Span = t.spanFor(r.Record)
	}
	if r.Span == nil {
		return spans
	}
	if r.Kind == event.KindPrompt && r.Subagent == "" {
		t.prompt = r.Span.ID
	}
	return append(spans, t.out(r))
}

func subagentSpan(id string) string { return "subagent:" + id }

// parent prefers the record that led to a span, then the subagent that it is in, then the prompt.
func (t *tree) parent(ledTo, subagent string) string {
	for _, id := range []string{ledTo, subagentSpan(subagent)} {
		if t.shown[id] {
			return id
		}
	}
	return t.prompt
}

func (t *tree) subagent(id string, start time.Time) history.TimelineRecord {
	s := t.subagents[id]
	return history.TimelineRecord{Record: event.Record{
		Kind: event.KindSpan, Start: start, End: s.End, Outcome: s.Outcome,
		Span: &event.Span{
			ID: subagentSpan(id), Parent: t.parent(s.StartedBy, s.Parent), Name: "subagent",
			Attrs: previews(map[string]string{"role": s.Role, "task": s.Task}),
		},
	}}
}

// spanFor is nil for a record that is no step of the run.
func (t *tree) spanFor(r event.Record) *event.Span {
	span := &event.Span{ID: cmp.Or(r.ID, fmt.Sprintf("%s:%d", r.Kind, len(t.shown))), Parent: t.parent(r.Parent, r.Subagent)}
	switch {
	case r.Kind == event.KindPrompt:
		span.Name, span.Attrs = "prompt", previews(map[string]string{"text": r.Text})
		if r.Subagent == "" {
			span.Parent = ""
		}
	case r.Call != nil:
		span.Name, span.Attrs = "llm", previews(map[string]string{"purpose": r.Call.Purpose, "error": errorOf(r)})
	case r.Kind == event.KindToolCall:
		tool := cmp.Or(r.Tool, &event.ToolUse{})
		span.Attrs = previews(map[string]string{"input": cmp.Or(tool.Summary, tool.Input), "error": errorOf(r)})
	default:
		return nil
	}
	return span
}

func errorOf(r event.Record) string {
	if !r.Failed() {
		return ""
	}
	return cmp.Or(r.Text, cmp.Or(r.Tool, &event.ToolUse{}).Output, string(r.Outcome))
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

func (t *tree) out(r history.TimelineRecord) spanOut {
	t.shown[r.Span.ID] = true
	span := spanOut{
		ID:        uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "%q %q %q %q", t.session, r.Kind, r.Subagent, r.Span.ID), 5).String(),
		SessionID: t.session, SpanID: r.Span.ID, ParentSpanID: orNull(r.Span.Parent),
		Type: report.TypeSystem, Name: orNull(cmp.Or(r.Span.Name, r.Name)), Attributes: r.Span.Attrs,
		Status: statusOf(r.Record), Failed: r.Failed(),
		StartedAt: isoTime(event.MillisOf(cmp.Or(r.Start, r.End))), EndedAt: isoTime(event.MillisOf(r.End)),
	}
	if !r.Start.IsZero() && !r.End.Before(r.Start) {
		span.DurationMs = new(r.End.Sub(r.Start).Round(time.Millisecond).Milliseconds())
	}
	if r.Kind == event.KindToolCall {
		span.Type = report.TypeTool
	}
	if r.Call == nil {
		// What such a span said of usage is shown as it was sent, though it counts for nothing.
		span.Model, span.Provider = orNull(r.Attrs["model"]), orNull(r.Attrs["provider"])
		span.InputTokens, _ = strconv.ParseInt(r.Attrs["inputTokens"], 10, 64)
		span.OutputTokens, _ = strconv.ParseInt(r.Attrs["outputTokens"], 10, 64)
		return span
	}
	span.Type, span.Model, span.Provider = report.TypeLLM, orNull(r.Call.Model), orNull(r.Call.Provider)
	if tokens := r.Call.Tokens; tokens != nil {
		span.InputTokens, span.OutputTokens, span.Usage = tokens.Prompt(), tokens.Output, new(tokens.Usage())
		span.Usage.CostUSD, span.Usage.CostKnown = r.CostUSD, r.CostUSD != nil
	}
	return span
}

// statusOf keeps a sender's own word, but gives OpenTelemetry's as the contract spells them.
func statusOf(r event.Record) string {
	switch word := strings.TrimPrefix(strings.ToLower(r.Span.Status), "status_code_"); word {
	case "ok", "error":
		return word
	case "", "unset", "0", "1", "2":
		if r.Failed() {
			return "error"
		}
		return "ok"
	}
	return r.Span.Status
}
