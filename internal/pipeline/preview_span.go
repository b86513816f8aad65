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
	s.ID, s.Parent, s.Name, s.Status = label(s.ID), label(s.Parent), label(redact.Text(s.Name)), label(redact.Text(s.Status))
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
		kept[label(redact.Text(name))] = value
	}
	return kept
}

// redactNames is for a reported record. Its sender may put any text in a name,
// such as a URL with its key, and names its session's metadata itself.
func redactNames(r event.Record) event.Record {
	r.Name, r.Subagent = redact.Text(r.Name), redact.Text(r.Subagent)
	if r.Call != nil {
		r.Call = new(*r.Call)
		r.Call.Model, r.Call.Provider = redact.Text(r.Call.Model), redact.Text(r.Call.Provider)
		r.Call.Purpose = redact.Text(r.Call.Purpose)
	}
	if r.Info != nil {
		r.Info = new(*r.Info)
		r.Info.Model, r.Info.Project, r.Info.Branch = redact.Text(r.Info.Model), redact.Text(r.Info.Project), redact.Text(r.Info.Branch)
	}
	if r.Kind == event.KindSession {
		given := r.Attrs
		r.Attrs = make(map[string]string, len(given))
		for name, text := range given {
			value, _ := json.Marshal(text) // A string always encodes.
			r.Attrs[redact.Text(name)] = event.Attributes{name: redactValue(name, value)}.Text(name)
		}
	}
	return r
}

// redactValue redacts a value beside its name, since that may say that it is a secret.
func redactValue(name string, value json.RawMessage) json.RawMessage {
	key, _ := json.Marshal(name) // A string always encodes.
	key = append(key, ':')
	whole := redact.Text(string(key) + string(value))
	if len(whole) <= len(key) || whole[:len(key)] != string(key) {
		whole = string(key) + redact.Text(string(value))
	}
	return json.RawMessage(whole[len(key):])
}

func (p previewer) attributeText(name string, value json.RawMessage) json.RawMessage {
	if value = redactValue(name, value); len(value) <= p.output {
		return value
	}
	value, _ = json.Marshal(cut(event.Attributes{name: value}.Text(name), p.output))
	return value
}
