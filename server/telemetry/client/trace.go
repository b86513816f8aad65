package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// TraceOptions describes a trace. Every field is optional.
type TraceOptions struct {
	// ID has up to 128 characters, and is random by default. A trace with the
	// id of an earlier one of its project continues it.
	ID string
	// Task is what the agent was asked to do.
	Task string
	// Identity is who or what runs it, for counting those that return.
	Identity string
	// Metadata is kept with the trace.
	Metadata map[string]any
}

// A Trace is one run of an agent, which amp shows as a session. It is safe for
// concurrent use.
//
// It is also an [adapter.Reporter] and an [adapter.Gate]: as those of an
// intercept.Transport, it is told of model and tool calls, and holds and steers them.
type Trace struct {
	client *Client
	id     string
	ending sync.Once

	mu sync.Mutex
	// meta waits for a span to leave with.
	meta map[string]any
	// running are the tool calls that a transport has told of and that have no result.
	running []event.Record
	// hints wait for a request to leave with, and placed have left.
	hints  []string
	placed []adapter.PlacedHint
}

// Trace begins a trace. amp learns of it with its first span.
func (c *Client) Trace(options TraceOptions) *Trace {
	t := &Trace{client: c, id: cmp.Or(options.ID, newID(16)), meta: map[string]any{}}
	maps.Copy(t.meta, options.Metadata)
	for name, value := range map[string]string{"task": options.Task, "agentId": options.Identity} {
		if value != "" {
			t.meta[name] = cut(value)
		}
	}
	return t
}

// ID returns the trace's id, which is its session's in amp.
func (t *Trace) ID() string { return t.id }

// Step begins a span that is no model or tool call.
func (t *Trace) Step(name string) *Span { return t.begin("", stepSpan(name)) }

// Model begins a model call, whose usage [Span.SetUsage] gives.
func (t *Trace) Model(provider, model string) *Span {
	return t.begin("", modelSpan(provider, model))
}

// Tool begins a tool call. Its input is any value that encodes as JSON.
func (t *Trace) Tool(name string, input any) *Span { return t.begin("", toolSpan(name, input)) }

// End ends the trace: as a success if err is nil, as a timeout if it is
// [context.DeadlineExceeded], and else as a failure. The first call counts.
func (t *Trace) End(err error) {
	t.ending.Do(func() {
		end := stepSpan("trace.success")
		if errors.Is(err, context.DeadlineExceeded) {
			end.Name = "trace.timeout"
		} else if err != nil {
			end.Name = "trace.failure"
		}
		end.SpanID, end.StartedAt = newID(8), time.Now()
		end.finish(end.StartedAt, err)
		t.send(end)
	})
}

func (t *Trace) send(span spanIn) {
	if err := t.enqueue(span); err != nil {
		t.client.drop(fmt.Errorf("span %.100q: %w", span.Name, err))
	}
}

func (t *Trace) enqueue(span spanIn) (err error) {
	span.TraceID = t.id
	entry := queued{trace: t.id}
	if entry.span, err = json.Marshal(span); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.meta) > 0 {
		for name, value := range t.meta {
			t.meta[name] = encode(value)
		}
		entry.meta = encode(t.meta)
	}
	if err = t.client.enqueue(entry); !errors.Is(err, errQueueFull) {
		t.meta = nil
	}
	return err
}

// newID is hex, as OpenTelemetry's ids are.
func newID(bytes int) string {
	id := make([]byte, bytes)
	_, _ = rand.Read(id) // It never fails.
	return fmt.Sprintf("%x", id)
}
