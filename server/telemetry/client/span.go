package client

import (
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Span is one piece of a trace's work, from when it is begun until [Span.End].
// It is safe for concurrent use. Values are encoded as JSON when they are given,
// and one that cannot be is sent as the error's text.
type Span struct {
	trace *Trace
	id    string

	mu sync.Mutex
	in spanIn
}

// begin tells amp of the span at once, so that it shows what is running. A model
// call waits for its end, since only then does it have the id that it counts under.
func (t *Trace) begin(parent string, in spanIn) *Span {
	in.SpanID, in.ParentSpanID, in.StartedAt = newID(8), parent, time.Now()
	if in.Type != typeModel {
		t.send(in)
	}
	return &Span{trace: t, id: in.SpanID, in: in}
}

// Step is [Trace.Step] within s.
func (s *Span) Step(name string) *Span { return s.trace.begin(s.id, stepSpan(name)) }

// Model is [Trace.Model] within s.
func (s *Span) Model(provider, model string) *Span {
	return s.trace.begin(s.id, modelSpan(provider, model))
}

// Tool is [Trace.Tool] within s.
func (s *Span) Tool(name string, input any) *Span { return s.trace.begin(s.id, toolSpan(name, input)) }

// Set gives the span an attribute.
func (s *Span) Set(name string, value any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.in.set(name, value)
}

// SetUsage gives a model call its tokens. With the provider's id of the
// response, which may be empty, a call that amp also saw elsewhere counts once.
func (s *Span) SetUsage(responseID string, tokens event.Tokens) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.in.ResponseID = responseID
	s.in.setTokens(tokens)
}

// SetOutput gives a tool call its result. amp needs it to tell a loop from a
// call that is repeated with new results.
func (s *Span) SetOutput(output any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.in.ToolOutputPreview, _ = preview("output", output)
}

// End sends the span, as failed if err is not nil. The first call counts.
func (s *Span) End(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.in.EndedAt.IsZero() {
		// By the monotonic clock, so that no span ends before it began.
		s.in.finish(s.in.StartedAt.Add(time.Since(s.in.StartedAt)), err)
		s.trace.send(s.in)
	}
}
