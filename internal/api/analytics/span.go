package analytics

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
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

func spanOf(session string, r history.TimelineRecord) spanOut {
	span := spanOut{
		ID:        uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "%q %q %q %q", session, r.Kind, r.Subagent, r.Span.ID), 5).String(),
		SessionID: session, SpanID: r.Span.ID, ParentSpanID: orNull(r.Span.Parent),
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
