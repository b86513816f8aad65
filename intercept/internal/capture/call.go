package capture

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// A call is one request and its response, over either transport, as they
// become records. One goroutine uses it.
type call struct {
	recorder *Recorder
	request  Request
	protocol provider.Protocol
	caller   adapter.Caller
	// namer is nil for a program that no adapter knows.
	namer adapter.RequestNamer
	// guessed is true if the headers alone may not tell whose it is, or what for.
	guessed bool
	asked   provider.Request
	start   time.Time
	found   findings

	// decoder is nil until the response begins.
	decoder    *provider.Decoder
	status     int
	firstToken time.Duration

	records []event.Record
}

// newCall reads a request, and keeps nothing of body.
func (r *Recorder) newCall(req Request, protocol provider.Protocol, body []byte, start time.Time) *call {
	c := &call{recorder: r, request: req, protocol: protocol, start: start}
	c.name(body)
	c.asked = provider.DecodeRequest(protocol, req.URL.Path, body)
	if c.asked.Compaction {
		c.caller.Purpose = cmp.Or(c.caller.Purpose, "compaction")
	}
	return c
}

// converses is false for a call that says nothing of what the agent is doing.
func (c *call) converses() bool { return c.caller.Purpose == "" && !c.asked.Warmup }

func (c *call) remember(change func(*conversation)) {
	c.recorder.conversations.update(c.caller, change)
}

func (c *call) reportRequest() {
	defer c.request.Contact.carry(c)
	if c.asked.Warmup && c.caller.Purpose == "prewarm" {
		// A side call may leave before the first turn that causes it.
		c.remember(func(*conversation) {})
	}
	if !c.converses() {
		return
	}
	c.remember(func(talk *conversation) {
		c.addResults(talk)
		if talk.ask(c.asked.Prompt) {
			c.add(event.Record{Kind: event.KindPrompt, Start: c.start, Text: c.asked.Prompt, Fallback: true})
		}
	})
	c.add(event.Record{Kind: event.KindStatus, Start: c.start, Status: &event.Status{State: event.Thinking}})
	c.flush()
	c.asked.Prompt, c.asked.Results = "", nil // a stream can last for minutes
}

func (c *call) addResults(talk *conversation) {
	for _, result := range c.asked.Results {
		c.addResult(talk.resultID(result.ID, result.Name), result)
	}
}

func (c *call) addResult(id string, result provider.ToolResult) {
	outcome, tool := event.Succeeded, &event.ToolUse{Output: result.Output}
	if result.Failed {
		outcome = event.Failed
	}
	if reader, ok := c.namer.(adapter.ResultReader); ok {
		told, exitCode := reader.ReadResult(result.Output)
		outcome, tool.ExitCode = cmp.Or(told, outcome), exitCode
	}
	if id != "" {
		c.add(event.Record{Kind: event.KindToolCall, ID: id, Name: result.Name, End: c.start, Outcome: outcome,
			Tool: tool, Fallback: true})
	}
}

// answer notes that the response has begun.
func (c *call) answer(status int, header http.Header) {
	c.status, c.decoder = status, provider.NewDecoder(c.protocol, status, header)
}

// noteOutput follows each write to the decoder, with when its bytes came.
func (c *call) noteOutput(at time.Time) {
	if c.firstToken == 0 && c.decoder.HasOutput() {
		c.firstToken = max(at.Sub(c.start), time.Nanosecond)
	}
}

// reportResponse reports a call that ended at a time. cause is why no more of
// the response came, and nil if its last event did.
func (c *call) reportResponse(at time.Time, cause error) {
	var response provider.Response
	if c.decoder != nil {
		response = c.decoder.Response()
		c.noteOutput(at)
	}
	if response.Skipped > 0 {
		c.recorder.unreadable.Add(1)
	}
	outcome := c.outcome(response, cause)
	if c.billed(response) {
		response.ID = cmp.Or(response.ID, newID())
		c.addCalls(response, outcome, at)
		c.request.Contact.answered(response.ID)
	}
	c.addQuota(response.Quota, at)
	switch {
	case outcome == event.Failed && !c.asked.Warmup:
		c.addFailure(response.Error, cause, at)
	case c.converses():
		c.addAnswer(response, outcome, at)
	}
	c.flush()
}

// outcome is empty where the end was not seen, and for a redirect.
func (c *call) outcome(response provider.Response, cause error) event.Outcome {
	switch {
	case c.status >= http.StatusMultipleChoices && c.status < http.StatusBadRequest:
		return ""
	case response.Error != "", c.status >= http.StatusBadRequest:
		return event.Failed
	case response.Stop != "", c.decoder != nil && c.decoder.Done():
		return event.Succeeded
	case errors.Is(cause, context.Canceled):
		return event.Interrupted
	case errors.Is(cause, errUnseen):
		return ""
	case c.decoder != nil && response.ID == "" && !c.decoder.HasOutput() && (cause == nil || errors.Is(cause, io.EOF)):
		// It ended in good order, in a format that the decoder does not know.
		c.recorder.unreadable.Add(1)
		return ""
	default:
		return event.Failed
	}
}

// billed is false for a warm-up, and for a request that the provider did not take.
func (c *call) billed(response provider.Response) bool {
	if c.asked.Warmup || c.decoder == nil || c.status >= http.StatusMultipleChoices {
		return false
	}
	return response.Error == "" || response.Call.Tokens != nil || c.decoder.HasOutput()
}

func (c *call) addCalls(response provider.Response, outcome event.Outcome, at time.Time) {
	own := response.Call
	own.RequestID, own.Purpose, own.FirstToken = response.RequestID, c.caller.Purpose, c.firstToken
	own.Model = cmp.Or(own.Model, c.asked.Model)
	for _, made := range append([]provider.Advice{{ID: response.ID, Call: own}}, response.Advice...) {
		made.Call.Provider = cmp.Or(string(c.request.Provider), made.Call.Provider)
		c.add(event.Record{Kind: event.KindModelCall, ID: made.ID, Start: c.start, End: at, Outcome: outcome, Call: &made.Call})
	}
}

// addAnswer adds what a step of the conversation said, and what comes of it.
func (c *call) addAnswer(response provider.Response, outcome event.Outcome, at time.Time) {
	if response.Text != "" {
		c.add(event.Record{Kind: event.KindReply, Parent: response.ID, Start: at, Text: response.Text, Fallback: true})
	}
	switch {
	case outcome == "":
		c.addIdle(at)
	case outcome == event.Succeeded && len(response.ToolCalls) > 0:
		c.remember(func(talk *conversation) {
			for _, tool := range response.ToolCalls {
				c.add(event.Record{Kind: event.KindToolCall, ID: talk.callID(tool.ID, tool.Name), Parent: response.ID, Start: at,
					Name: tool.Name, Tool: &event.ToolUse{Input: tool.Input, Summary: tool.Summary}, Fallback: !c.caller.ToolsFromWire})
			}
		})
	case response.Stop == provider.Refusal:
		c.addTurnEnd(event.Failed, "The model declined to answer.", at)
	case response.Stop != provider.Paused:
		c.addTurnEnd(outcome, "", at)
	}
}

func (c *call) addTurnEnd(outcome event.Outcome, text string, at time.Time) {
	c.add(event.Record{Kind: event.KindTurnEnd, Start: at, Outcome: outcome, Text: text, Fallback: true})
}

// addIdle keeps a program that may send no more from thinking for ever.
func (c *call) addIdle(at time.Time) {
	c.add(event.Record{Kind: event.KindStatus, Start: at, Status: &event.Status{State: event.Idle}, Fallback: true})
}

func (c *call) addQuota(quota *event.Quota, at time.Time) {
	if quota != nil {
		c.add(event.Record{Kind: event.KindQuota, Start: at, Quota: quota})
	}
}

func (c *call) reportQuota(quota *event.Quota) {
	c.addQuota(quota, c.start)
	c.flush()
}

func (c *call) add(r event.Record) {
	r.Source, r.Subagent = event.SourceProxy, c.caller.Subagent
	// An agent's tools inherit its proxy and tag, and their work is not its state.
	if c.namer == nil && r.Kind != event.KindModelCall && r.Kind != event.KindQuota {
		r.Fallback = true
	}
	c.records = append(c.records, r)
}

func (c *call) flush() {
	if records := c.records; len(records) > 0 {
		c.records = nil
		c.recorder.options.Reporter.Report(c.caller.Origin, records...)
	}
}
