// Package report turns what a program says of its own work, in the words of the
// telemetry API, into records. It checks the spans, and scrubs them of personal data.
package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// MaxSpans is the most that one batch may have.
	MaxSpans = 50_000
	// MaxProblems is how many of a batch's faults are told.
	MaxProblems = 20

	maxIDLength = 128
	// maxTokens is the most that history believes of one call.
	maxTokens   = 10_000_000_000
	maxDuration = 365 * 24 * time.Hour
)

// The types of span.
const (
	TypeLLM    = "llm"
	TypeTool   = "tool"
	TypeSystem = "system"
)

// A Span is one step of a trace, as it is sent. Only the ids and Type are
// required. The values of Attributes and the previews are anything that encodes as JSON.
type Span struct {
	TraceID      string `json:"traceId"`
	SpanID       string `json:"spanId"`
	Type         string `json:"type"`
	ParentSpanID string `json:"parentSpanId,omitempty"`
	Name         string `json:"name,omitempty"`
	Status       string `json:"status,omitempty"`

	// StartedAt and EndedAt are ISO 8601.
	StartedAt  string         `json:"startedAt,omitempty"`
	EndedAt    string         `json:"endedAt,omitempty"`
	DurationMs *float64       `json:"durationMs,omitempty"`
	Attributes map[string]any `json:"attributes,omitempty"`

	Model      string `json:"model,omitempty"`
	Provider   string `json:"provider,omitempty"`
	ResponseID string `json:"responseId,omitempty"`
	// InputTokens leaves out what is counted as read from or written to a cache.
	InputTokens      *int64 `json:"inputTokens,omitempty"`
	OutputTokens     *int64 `json:"outputTokens,omitempty"`
	CacheReadTokens  *int64 `json:"cacheReadTokens,omitempty"`
	CacheWriteTokens *int64 `json:"cacheWriteTokens,omitempty"`

	ToolName          string `json:"toolName,omitempty"`
	ToolInputHash     string `json:"toolInputHash,omitempty"`
	ToolOutputStatus  string `json:"toolOutputStatus,omitempty"`
	IsRetry           bool   `json:"isRetry,omitempty"`
	ToolInputPreview  any    `json:"toolInputPreview,omitempty"`
	ToolOutputPreview any    `json:"toolOutputPreview,omitempty"`
}

// Invalid is the error for input that its sender must mend. It lists the faults.
type Invalid []string

func (e Invalid) Error() string { return strings.Join(e, "; ") }

// Add notes a fault, unless there are [MaxProblems] already.
func (e *Invalid) Add(format string, args ...any) {
	if len(*e) < MaxProblems {
		*e = append(*e, fmt.Sprintf(format, args...))
	}
}

// Err is nil if there is no fault.
func (e *Invalid) Err() error {
	if len(*e) == 0 {
		return nil
	}
	return *e
}

type count struct {
	name  string
	value *int64
}

func (s *Span) counts() [4]count {
	return [...]count{
		{"inputTokens", s.InputTokens}, {"outputTokens", s.OutputTokens},
		{"cacheReadTokens", s.CacheReadTokens}, {"cacheWriteTokens", s.CacheWriteTokens},
	}
}

func (s *Span) hasUsage() bool {
	return s.InputTokens != nil || s.OutputTokens != nil || s.CacheReadTokens != nil || s.CacheWriteTokens != nil
}

// isOpen reports whether the span tells of its start and of nothing that comes after.
// AgentLens's wrappers end a tool's span while it is pending, and never tell its result.
func (s *Span) isOpen() bool {
	if _, ends := s.ending(); ends || s.EndedAt != "" || s.DurationMs != nil {
		return false
	}
	return s.ToolOutputStatus == "pending" ||
		s.StartedAt != "" && !s.hasUsage() && s.ToolInputPreview == nil && s.ToolOutputPreview == nil &&
			s.Status+s.ToolName+s.ToolInputHash+s.ToolOutputStatus == ""
}

// check notes the faults of the span at a place in its batch.
func (s *Span) check(place int, faults *Invalid) {
	for _, id := range [...][2]string{{"traceId", s.TraceID}, {"spanId", s.SpanID}} {
		if id[1] == "" {
			faults.Add("spans.%d.%s should not be empty", place, id[0])
		} else if utf8.RuneCountInString(id[1]) > maxIDLength {
			faults.Add("spans.%d.%s must be shorter than or equal to %d characters", place, id[0], maxIDLength)
		}
	}
	if !slices.Contains([]string{TypeLLM, TypeTool, TypeSystem}, s.Type) {
		faults.Add("spans.%d.type must be one of the following values: llm, tool, system", place)
	}
	for _, c := range s.counts() {
		if c.value != nil && (*c.value < 0 || *c.value > maxTokens) {
			faults.Add("spans.%d.%s must be from 0 to %d", place, c.name, int64(maxTokens))
		}
	}
	// A clock that was set back gives a negative duration, which counts as none.
	if s.DurationMs != nil && !(*s.DurationMs <= float64(maxDuration.Milliseconds())) {
		faults.Add("spans.%d.durationMs must be no more than a year", place)
	}
}

// times works out what it can of when the span began and ended. With neither
// time given, the span has just ended.
func (s *Span) times(place int, now time.Time, faults *Invalid) (start, end time.Time) {
	parse := func(name, text string) time.Time {
		if text == "" {
			return time.Time{}
		}
		for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
			if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
				return t
			}
		}
		faults.Add("spans.%d.%s must be a valid ISO 8601 date string", place, name)
		return time.Time{}
	}
	start, end = parse("startedAt", s.StartedAt), parse("endedAt", s.EndedAt)
	var took time.Duration
	if s.DurationMs != nil {
		took = time.Duration(max(0, *s.DurationMs) * float64(time.Millisecond))
	}
	switch {
	case start.IsZero() && end.IsZero() && s.DurationMs == nil:
		return now, end
	case start.IsZero() && end.IsZero():
		return now.Add(-took), now
	case start.IsZero():
		return end.Add(-took), end
	case end.IsZero() && s.DurationMs != nil:
		return start, start.Add(took)
	}
	return start, end
}
