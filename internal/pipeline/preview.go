package pipeline

import (
	"cmp"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

const (
	// previewRunes is how much of any text the live API shows.
	previewRunes = 200
	// maxLabel bounds, in bytes, ids, names and paths.
	maxLabel = 4096
	// maxTokens bounds one count of one call, so that no sum can overflow.
	maxTokens = 1 << 40
)

// A previewer makes records fit to be shown or kept: redacted, bounded, and
// sharing no memory with the line that they were read from. The zero previewer
// leaves no text.
type previewer struct {
	// These are in characters: of a message, and of a tool's input and output.
	text, input, output int
	keepAttrs           bool
	// live keeps of a span only whether it is open, and of an audit event what it is.
	live bool
}

var shortPreviews = previewer{text: previewRunes, input: previewRunes, output: previewRunes}

func cut(s string, runes int) string {
	if runes == 0 || s == "" {
		return ""
	}
	return redact.Preview(s, runes)
}

func (p previewer) attrs(given map[string]string) map[string]string {
	if !p.keepAttrs || len(given) == 0 {
		return nil
	}
	kept := make(map[string]string, len(given))
	for name, value := range given {
		kept[label(name)] = cut(value, p.output)
	}
	return kept
}

func label(s string) string { return strings.Clone(s[:min(len(s), maxLabel)]) }

func (p previewer) record(r event.Record) event.Record {
	if r.Source&event.SourceReport != 0 {
		r = redactNames(r)
	}
	r.ID, r.Parent, r.Subagent, r.Name = label(r.ID), label(r.Parent), label(r.Subagent), label(r.Name)
	r.Session.ID = label(r.Session.ID)
	r.Text = cut(r.Text, p.text)
	if holdsNoText(r) && !p.keepAttrs && !p.live {
		r.Attrs = previewer{output: previewRunes, keepAttrs: true}.attrs(r.Attrs)
	} else {
		r.Attrs = p.attrs(r.Attrs)
	}
	if r.Audit != nil {
		r.Audit = p.audit(*r.Audit)
		if r.Kind == event.KindToolCall {
			// It is named after its action, which may be a sentence or a command.
			r.Name = cmp.Or(p.auditText("action", r.Name), "activity")
		}
	}
	if r.Tool != nil {
		r.Tool = &event.ToolUse{
			Input:    cut(r.Tool.Input, p.input),
			Summary:  cut(r.Tool.Summary, p.input),
			Output:   cut(r.Tool.Output, p.output),
			ExitCode: r.Tool.ExitCode,
		}
	}
	if r.Span != nil && p.live {
		r.Span = &event.Span{Open: r.Span.Open}
	} else if r.Span != nil {
		r.Span = p.span(*r.Span)
	}
	if r.Info != nil {
		info := *r.Info
		info.Title = cut(info.Title, min(p.text, previewRunes))
		info.Project, info.Branch, info.Model = label(info.Project), label(info.Branch), label(info.Model)
		info.Version, info.Role, info.ParentSubagent = label(info.Version), label(info.Role), label(info.ParentSubagent)
		info.Identity = label(info.Identity)
		r.Info = &info
	}
	if r.Kind == event.KindModelCall || r.Call != nil {
		r.Call = boundedCall(r.Call)
	}
	return r
}

// boundedCall returns a copy of a call with counts that are safe to add up, and no part larger than its whole.
func boundedCall(given *event.ModelCall) *event.ModelCall {
	if given == nil {
		return &event.ModelCall{}
	}
	call := *given
	for _, s := range []*string{&call.RequestID, &call.Provider, &call.Model, &call.Purpose, &call.ServiceTier, &call.Speed, &call.Region} {
		*s = label(*s)
	}
	if call.Tokens != nil {
		t := *call.Tokens
		for _, n := range []*int64{&t.Input, &t.CacheRead, &t.CacheWrite, &t.CacheWrite1h, &t.Output, &t.Reasoning} {
			*n = min(max(*n, 0), maxTokens)
		}
		t.CacheWrite1h, t.Reasoning = min(t.CacheWrite1h, t.CacheWrite), min(t.Reasoning, t.Output)
		call.Tokens = &t
	}
	call.WebSearches = max(call.WebSearches, 0)
	return &call
}
