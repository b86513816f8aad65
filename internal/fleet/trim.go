package fleet

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// recent is how many of its latest messages, and of its tool calls, an instance has on a hub.
const recent = 20

// Trimmed returns the report without what is of use only on its own machine,
// and with no conversation text unless text is true. It changes nothing that
// the report shares with others.
func (r Report) Trimmed(text bool) Report {
	t := trimmer{text}
	r.Instances = mapped(r.Instances, t.instance)
	events := make([]event.Event, 0, len(r.Events))
	for _, e := range r.Events {
		if e.Data = t.payload(e.Data); e.Data != nil {
			events = append(events, e)
		}
	}
	r.Events = events
	return r
}

// mapped returns a new slice, never nil.
func mapped[T, U any](items []T, change func(T) U) []U {
	changed := make([]U, len(items))
	for n, item := range items {
		changed[n] = change(item)
	}
	return changed
}

func latest[T any](items []T) []T { return items[max(0, len(items)-recent):] }

type trimmer struct{ keepsText bool }

func (t trimmer) text(s string) string {
	if t.keepsText {
		return s
	}
	return ""
}

// name keeps what a program would call a thing. A reported one may be a command or a sentence.
func (t trimmer) name(s, otherwise string) string {
	inProse := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:", r)
	}
	if !t.keepsText && strings.ContainsFunc(s, inProse) {
		return otherwise
	}
	return s
}

// activity keeps the tool's name.
func (t trimmer) activity(s string) string {
	if !t.keepsText {
		s, _, _ = strings.Cut(s, ": ")
	}
	return t.name(s, "tool")
}

func (t trimmer) instance(i event.Instance) event.Instance {
	i.WatchPath, i.Terminal, i.Resources, i.Haltable = "", nil, nil, false
	i.Title, i.Activity = t.text(i.Title), t.activity(i.Activity)
	i.Session.Messages = mapped(latest(i.Session.Messages), t.message)
	i.Session.ToolCalls = mapped(latest(i.Session.ToolCalls), t.toolCall)
	i.Subagents = slices.Clone(i.Subagents)
	for n, sub := range i.Subagents {
		i.Subagents[n].Title, i.Subagents[n].Role = t.text(sub.Title), t.name(sub.Role, "")
	}
	if i.Halt != nil {
		halt := *i.Halt
		if halt.Summary = t.text(halt.Summary); halt.Loop != nil {
			halt.Loop = new(t.loop(*halt.Loop))
		}
		i.Halt = &halt
	}
	return i
}

func (t trimmer) message(m event.Message) event.Message {
	m.ContentPreview = t.text(m.ContentPreview)
	return m
}

func (t trimmer) toolCall(c event.ToolCall) event.ToolCall {
	c.Name = t.name(c.Name, "tool")
	c.InputPreview, c.Summary, c.OutputPreview = t.text(c.InputPreview), t.text(c.Summary), t.text(c.OutputPreview)
	return c
}

func (t trimmer) loop(l event.Loop) event.Loop {
	l.Summary, l.Evidence = t.text(l.Summary), mapped(l.Evidence, t.toolCall)
	return l
}

// payload returns nil for a type that is not known to be free of text.
func (t trimmer) payload(p event.Payload) event.Payload {
	switch data := p.(type) {
	case event.InstanceDiscovered:
		return event.InstanceDiscovered{Instance: t.instance(data.Instance)}
	case event.StateChange:
		data.Activity = t.activity(data.Activity)
		return data
	case event.Message:
		return t.message(data)
	case event.ToolCall:
		return t.toolCall(data)
	case event.ToolResult:
		return event.ToolResult{ToolCall: t.toolCall(data.ToolCall)}
	case event.Error:
		data.Message = t.text(data.Message)
		return data
	case event.Loop:
		return t.loop(data)
	case event.Intervention:
		data.Text = t.text(data.Text)
		return data
	case event.TokenUsage:
		data.Purpose = t.name(data.Purpose, "")
		return data
	case event.InstanceLost, event.Completion, event.Quota, event.Budget:
		return p
	}
	return nil
}
