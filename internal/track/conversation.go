package track

import (
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// The live API shows this many of the latest messages and tool calls.
const (
	maxMessages  = 100
	maxToolCalls = 200
)

// conversation is the recent part of the current session.
type conversation struct {
	startedAt time.Time
	spend     spend
	messages  []event.Message
	toolCalls []event.ToolCall
	// contextUsed is the size of the prompt that was sent at contextAt.
	contextUsed int64
	contextAt   time.Time
}

func (c *conversation) begin(at time.Time) {
	if c.startedAt.IsZero() || at.Before(c.startedAt) {
		c.startedAt = at
	}
}

func (in *instance) tellMessage(c Change, role event.Role, text string, m moment) {
	if !c.isNew() || c.Record.Subagent != "" {
		return
	}
	message := event.Message{Role: role, ContentPreview: text, Timestamp: event.MillisOf(m.at)}
	if role != event.System {
		in.totals.messages++
	}
	if in.isCurrent(c.Record) {
		in.talk.begin(m.at)
		in.talk.messages = appendBounded(in.talk.messages, message, maxMessages)
	}
	in.send(m, message)
}

func (in *instance) tellTool(c Change, m moment) {
	r := c.Record
	var before event.Outcome
	if !c.isNew() {
		before = c.Before[0].Outcome
	}
	if isError(r.Outcome) && !isError(before) {
		in.totals.toolErrors++
	}
	call := toolCall(r)
	if c.isNew() {
		in.totals.toolCalls++
		if in.isCurrent(r) {
			in.talk.toolCalls = appendBounded(in.talk.toolCalls, call, maxToolCalls)
		}
		in.send(m, pendingCall(r))
	} else if i := slices.IndexFunc(in.talk.toolCalls, func(old event.ToolCall) bool { return old.ID == r.ID }); i >= 0 {
		in.talk.toolCalls[i] = call
	}
	if before == "" && r.Outcome != "" {
		in.send(m, event.ToolResult{ToolCall: call})
	}
}

func isError(o event.Outcome) bool { return o != "" && o != event.Succeeded }

// pendingCall is a tool call as it was before it ended.
func pendingCall(r event.Record) event.ToolCall {
	call := event.ToolCall{
		ID:        r.ID,
		Name:      r.Name,
		Subagent:  r.Subagent,
		Timestamp: event.MillisOf(r.Start),
		Status:    event.ToolPending,
	}
	if r.Start.IsZero() {
		call.Timestamp = event.MillisOf(r.End)
	}
	if r.Tool != nil {
		call.InputPreview, call.Summary = r.Tool.Input, r.Tool.Summary
	}
	return call
}

func toolCall(r event.Record) event.ToolCall {
	call := pendingCall(r)
	if r.Outcome == "" {
		return call
	}
	call.Status, call.Outcome = event.ToolSuccess, r.Outcome
	if isError(r.Outcome) {
		call.Status = event.ToolError
	}
	if !r.Start.IsZero() && !r.End.IsZero() {
		call.DurationMs = new(max(0, r.End.Sub(r.Start).Milliseconds()))
	}
	if r.Tool != nil {
		call.OutputPreview, call.ExitCode = r.Tool.Output, r.Tool.ExitCode
	}
	return call
}

// appendBounded appends item, and drops the oldest past limit.
func appendBounded[T any](items []T, item T, limit int) []T {
	if len(items) >= limit {
		items = slices.Delete(items, 0, 1)
	}
	return append(items, item)
}
