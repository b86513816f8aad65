package hookformat

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// Set gives a field a text, for an adapter to put its agent's payload in the common form.
func (p Payload) Set(name, text string) { p[name] = gjson.Result{Type: gjson.String, Str: text} }

// HookAs is [Payload.Hook] for an agent with events of its own. common has their
// names in the common format. The hook keeps the agent's name for it, and has no Step.
func (p Payload) HookAs(common map[string]string) adapter.Hook {
	own := p.Text("hook_event_name")
	if name, differs := common[own]; differs {
		p.Set("hook_event_name", name)
	}
	h := p.Hook()
	h.Event, h.Step = own, adapter.HookStep{}
	return h
}

// PartsText is a text, or the texts in a list of parts.
func PartsText(parts gjson.Result) string {
	if !parts.IsArray() {
		return parts.Str
	}
	var texts []string
	for _, text := range parts.Get("#.text").Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n")
}

// LeaveToFiles makes a fallback of every record, for an agent whose files tell its waits too.
func LeaveToFiles(h adapter.Hook) adapter.Hook {
	for i := range h.Records {
		h.Records[i].Fallback = true
	}
	return h
}
