package pipeline

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// A span keeps this many attributes, the first by name, and as many events.
const maxSpanParts = 256

func (p previewer) span(s event.Span) *event.Span {
	s.ID, s.Parent, s.Name, s.Status = label(s.ID), label(s.Parent), label(redact.Text(s.Name)), label(s.Status)
	s.Attrs, s.Events = p.attributes(s.Attrs), slices.Clone(s.Events[:min(len(s.Events), maxSpanParts)])
	for i, e := range s.Events {
		s.Events[i].Name, s.Events[i].Attrs = label(redact.Text(e.Name)), p.attributes(e.Attrs)
	}
	return &s
}

// attributes keeps numbers and booleans, and text as far as a tool's output.
func (p previewer) attributes(given event.Attributes) event.Attributes {
	if len(given) == 0 {
		return nil
	}
	names := maps.Keys(given)
	if len(given) > maxSpanParts {
		names = slices.Values(slices.Sorted(names)[:maxSpanParts])
	}
	kept := make(event.Attributes, min(len(given), maxSpanParts))
	for name := range names {
		value := given[name]
		hasText := len(value) > 0 && (value[0] == '"' || value[0] == '[' || value[0] == '{')
		if hasText && p.output == 0 || len(value) == 0 {
			continue
		}
		if hasText {
			value = p.attributeText(label(name), value)
		}
		kept[label(name)] = value
	}
	return kept
}

// attributeText redacts a value beside its name, since that may say that it is a secret.
func (p previewer) attributeText(name string, value json.RawMessage) json.RawMessage {
	key, _ := json.Marshal(name) // A string always encodes.
	key = append(key, ':')
	whole := redact.Text(string(key) + string(value))
	if len(whole) <= len(key) || whole[:len(key)] != string(key) {
		whole = string(key) + redact.Text(string(value))
	}
	if value = json.RawMessage(whole[len(key):]); len(value) <= p.output {
		return value
	}
	value, _ = json.Marshal(cut(event.Attributes{name: value}.Text(name), p.output))
	return value
}
