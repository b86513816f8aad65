package span

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func (s Span) failed() bool {
	return isAny(s.Status, "error", "2", "status_code_error") ||
		isAny(s.Attrs.Text("tool.result_status"), "error", "denied") ||
		s.toolError() != "" || s.earlyStop() != "" ||
		slices.ContainsFunc(s.Events, func(e event.SpanEvent) bool { return isAny(e.Name, "exception", "error") })
}

func (s Span) failure() event.Outcome {
	if isAny(s.Attrs.Text("tool.result_status"), "denied") || isAny(s.Attrs.Text("tool.denied"), "true") {
		return event.Denied
	}
	return event.Failed
}

func (s Span) errorDetail() string {
	detail := cmp.Or(
		s.Attrs.Text("tool.error_message", "error.message", "exception.message", "llm.error", "agent.error"),
		s.toolError(), s.earlyStop(),
	)
	for _, e := range s.Events {
		detail = cmp.Or(detail, e.Attrs.Text("exception.message", "error.message"))
	}
	return cmp.Or(detail, s.Attrs.Text("otel.status_description", "error.type"))
}

// toolError is empty also where a sender writes that there was none.
func (s Span) toolError() string {
	if text := s.Attrs.Text("tool.error"); !isAny(text, "false", "0") {
		return text
	}
	return ""
}

func (s Span) earlyStop() string {
	if reason := s.Attrs.Text("agent.stopped_reason"); !isAny(reason, "completed") {
		return reason
	}
	return ""
}

func isAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(text, word) })
}
