package otlpexport

import (
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// Text is how much of a conversation spans carry: "preview", "full", or else none.
type Text string

const (
	previewRunes = 200
	fullRunes    = 16_000
)

// limit cuts each text that a span may carry.
func (t Text) limit(r event.Record) event.Record {
	r.Text = t.cut(r.Text)
	if r.Tool != nil {
		r.Tool = &event.ToolUse{Input: t.cut(r.Tool.Input), Output: t.cut(r.Tool.Output), ExitCode: r.Tool.ExitCode}
	}
	if r.Span != nil {
		r.Span = &event.Span{ID: r.Span.ID, Parent: r.Span.Parent, Open: r.Span.Open}
	}
	return r
}

func (t Text) cut(text string) string {
	var runes int
	switch t {
	case "preview":
		runes = previewRunes
	case "full":
		runes = fullRunes
	default:
		return ""
	}
	if len(text) <= runes {
		return text
	}
	return redact.Preview(text, runes)
}
