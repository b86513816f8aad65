package report

import (
	"cmp"
	"crypto/md5" //nolint:gosec // The contract's fingerprint, which guards nothing.
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// record returns the span as one record, and notes its faults.
func (s *Span) record(place int, now time.Time, faults *Invalid) event.Record {
	s.check(place, faults)
	r := event.Record{
		Kind: event.KindSpan, ID: s.SpanID, Parent: s.ParentSpanID,
		Span: &event.Span{ID: s.SpanID, Parent: s.ParentSpanID, Name: s.Name, Open: s.isOpen(), Attrs: attributesOf(s.Attributes, faults)},
	}
	r.Start, r.End = s.times(place, now, faults)
	r.Span.EndGuessed = s.StartedAt+s.EndedAt == "" && !r.End.IsZero()
	switch s.Type {
	case TypeLLM:
		s.describeModelCall(&r)
	case TypeTool:
		s.describeToolCall(&r, faults)
	default:
		r.Name = s.Name
	}
	if s.Type != TypeLLM {
		s.noteUncountedUsage(&r)
	}
	if s.IsRetry {
		setAttr(&r, "isRetry", "true")
	}
	if !r.Span.Open {
		r.Span.Status, r.Outcome = cmp.Or(s.Status, "ok"), cmp.Or(failureIn(s.ToolOutputStatus), failureIn(s.Status), event.Succeeded)
	}
	if r.Failed() {
		r.Text = r.Span.Attrs.Text("errorMessage", "error.message", "exception.message", "tool.error_message", "llm.error", "error")
		if r.Tool != nil {
			r.Text = cmp.Or(r.Text, r.Tool.Output)
		}
	}
	return r
}

func (s *Span) describeModelCall(r *event.Record) {
	id := responseid.Key(s.ResponseID)
	r.Kind, r.ID = event.KindModelCall, cmp.Or(id, s.SpanID)
	r.Call = &event.ModelCall{Provider: redact.Personal(s.Provider), Model: redact.Personal(s.Model), LocalID: id == ""}
	if s.hasUsage() {
		orZero := func(count *int64) int64 { return *cmp.Or(count, new(int64)) }
		r.Call.Tokens = &event.Tokens{
			Input: orZero(s.InputTokens), Output: orZero(s.OutputTokens),
			CacheRead: orZero(s.CacheReadTokens), CacheWrite: orZero(s.CacheWriteTokens),
		}
	}
}

func (s *Span) describeToolCall(r *event.Record, faults *Invalid) {
	input, hash := encode(s.ToolInputPreview, faults), s.ToolInputHash
	// Scrubbing makes different inputs look alike, so the hash comes first.
	if hash == "" && input != "" {
		sum := md5.Sum([]byte(input)) //nolint:gosec // As at the import.
		hash = hex.EncodeToString(sum[:8])
	}
	input = scrubJSON(input)
	r.Kind, r.Name = event.KindToolCall, cmp.Or(redact.Personal(s.ToolName), s.Name)
	r.Tool = &event.ToolUse{Input: input, Summary: toolinput.Summary(input), Output: scrubJSON(encode(s.ToolOutputPreview, faults))}
	setAttr(r, "toolInputHash", hash)
	if !r.Span.Open {
		setAttr(r, "toolOutputStatus", redact.Personal(s.ToolOutputStatus))
	}
}

// noteUncountedUsage keeps what a span that is no model call says of usage. It
// is a sum of the calls beneath, and so must not add to them.
func (s *Span) noteUncountedUsage(r *event.Record) {
	setAttr(r, "model", redact.Personal(s.Model))
	setAttr(r, "provider", redact.Personal(s.Provider))
	for _, c := range s.counts() {
		if c.value != nil {
			setAttr(r, c.name, strconv.FormatInt(*c.value, 10))
		}
	}
}

func setAttr(r *event.Record, name, value string) {
	if value == "" {
		return
	}
	if r.Attrs == nil {
		r.Attrs = map[string]string{}
	}
	r.Attrs[name] = value
}

// failureIn returns the outcome that a status stands for, if it is a bad one.
func failureIn(status string) event.Outcome {
	switch strings.ToLower(status) {
	case "error", "failure", "failed", "timeout", "hallucination":
		return event.Failed
	case "denied":
		return event.Denied
	}
	return ""
}
