package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxRunning limits the tool calls that wait for a result: the oldest is forgotten.
const maxRunning = 256

// Report implements [adapter.Reporter]. Model calls, tool calls and errors
// become spans of t, whatever their origin, and a prompt that comes first is
// its task if it has none. A turn's end does not end the trace. It returns t's id.
func (t *Trace) Report(_ adapter.Origin, records ...event.Record) string {
	for _, r := range records {
		switch {
		case r.Kind == event.KindPrompt:
			t.suggestTask(r.Text)
		case r.Kind == event.KindModelCall && r.Call != nil:
			t.send(spanOf(r, modelCall(r)))
		case r.Kind == event.KindToolCall && r.Tool != nil:
			if call, ok := t.join(r); ok {
				t.send(spanOf(call, toolCall(call)))
			}
		case r.Kind == event.KindNote && r.Name == event.NoteError:
			r.Outcome = event.Failed
			t.send(spanOf(r, stepSpan("error:provider")))
		}
	}
	return t.id
}

// Ended implements [adapter.Reporter], by ending t as a success.
func (t *Trace) Ended(adapter.Origin) { t.End(nil) }

func (t *Trace) suggestTask(prompt string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.meta != nil && t.meta["task"] == nil {
		t.meta["task"] = cut(prompt)
	}
}

// join gives a result the name and input of its call. It returns false for a
// result whose call is unknown, as when a request is sent a second time.
func (t *Trace) join(r event.Record) (event.Record, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.running, func(call event.Record) bool { return call.ID == r.ID })
	if i >= 0 {
		r = event.Merge(t.running[i], r)
		t.running = slices.Delete(t.running, i, i+1)
	}
	if r.Outcome == "" {
		t.running = append(t.running[max(0, len(t.running)+1-maxRunning):], r)
	}
	return r, r.Name != "" && !r.Start.IsZero()
}

// spanOf adds a record's ids, times and outcome to a span.
func spanOf(r event.Record, s spanIn) spanIn {
	s.SpanID, s.ParentSpanID, s.StartedAt = cmp.Or(spanID(r.ID), newID(8)), spanID(r.Parent), r.Start
	if r.Failed() {
		s.finish(r.Time(), errors.New(cmp.Or(r.Text, string(r.Outcome))))
	} else if r.Outcome != "" || !r.End.IsZero() {
		s.finish(r.Time(), nil)
	}
	return s
}

// spanID shortens a provider's id that is past the API's limit, as some gateways' are.
func spanID(id string) string {
	if len(id) > maxID {
		return digest([]byte(id))
	}
	return id
}

func modelCall(r event.Record) spanIn {
	s := modelSpan(r.Call.Provider, r.Call.Model)
	if !r.Call.LocalID {
		s.ResponseID = r.ID
	}
	if r.Call.Tokens != nil {
		s.setTokens(*r.Call.Tokens)
	}
	return s
}

func toolCall(r event.Record) spanIn {
	var input any = r.Tool.Input
	if json.Valid([]byte(r.Tool.Input)) {
		input = json.RawMessage(r.Tool.Input)
	}
	s := toolSpan(r.Name, input)
	if r.Outcome != "" {
		s.ToolOutputPreview, _ = preview("output", r.Tool.Output)
	}
	return s
}
