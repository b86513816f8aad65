package capture

import (
	"context"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// A Step is a model request that has not left yet.
type Step struct{ call *call }

// Step reads a request as it will be read when it leaves. body is plain, or
// nil to go by the headers alone. Nothing is reported.
func (r *Recorder) Step(req Request, protocol provider.Protocol, body []byte) Step {
	c := r.newCall(req, protocol, body, time.Now())
	c.asked.Warmup = c.asked.Warmup && body != nil
	return Step{c}
}

// Caller is who the request's records will be from.
func (s Step) Caller() adapter.Caller { return s.call.caller }

// NamedByBody reports whether the body may say whose the request is, as its headers do not.
func (s Step) NamedByBody() bool { return s.call.guessed }

// IsWarmup reports whether the request asks for no output.
func (s Step) IsWarmup() bool { return s.call.asked.Warmup }

// Converses is false for a warm-up and a side call.
func (s Step) Converses() bool { return s.call.converses() }

// ReportHeld reports the tool results of a request that is held or refused, or
// else its session, so that there is an instance to release. Unlike the rest of
// the package it waits: for earlier exchanges, and for the reporter.
func (s Step) ReportHeld(ctx context.Context) {
	c, r := s.call, s.call.recorder
	r.mu.Lock()
	earlier, closed := r.settled, r.closed
	r.mu.Unlock()
	if closed || r.options.Reporter == nil {
		return
	}
	select {
	case <-earlier:
	case <-ctx.Done():
		return
	}
	defer r.survive()
	if c.converses() {
		c.remember(c.addResults)
	}
	if len(c.records) == 0 {
		c.records = []event.Record{{Kind: event.KindSession, Source: event.SourceProxy, Start: c.start}}
	}
	c.flush()
}
