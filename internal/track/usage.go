package track

import (
	"cmp"
	"fmt"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// totals is what an instance has done in all its sessions.
type totals struct {
	tokens event.Tokens
	// requests counts model calls, and unmeasured those of them with no usage.
	requests, unmeasured  int64
	toolCalls, toolErrors int64
	messages              int64
	durationMs            int64
	settlements           int64
}

func (t totals) stats() event.Stats {
	return event.Stats{
		Usage:            t.tokens.Usage(),
		UsageKnown:       t.unmeasured == 0,
		PromptTokens:     t.tokens.Prompt(),
		CompletionTokens: t.tokens.Output,
		ToolCallCount:    t.toolCalls,
		ToolErrorCount:   t.toolErrors,
		MessageCount:     t.messages,
		RequestCount:     t.requests,
		DurationMs:       t.durationMs,
	}
}

// addGrowth adds what was counted between two readings of other totals.
func (t *totals) addGrowth(before, after totals) {
	t.tokens = t.tokens.Plus(after.tokens.Minus(before.tokens))
	t.toolCalls += after.toolCalls - before.toolCalls
	t.messages += after.messages - before.messages
}

// count adds a model call to the totals, or takes it out again if n is -1. It
// returns the call's tokens.
func (t *totals) count(call *event.ModelCall, n int64) event.Tokens {
	t.requests += n
	if call.Tokens == nil {
		t.unmeasured += n
		return event.Tokens{}
	}
	return *call.Tokens
}

func (in *instance) tellUsage(c Change, m moment) {
	r, call := c.Record, c.Record.Call
	added := in.totals.count(call, 1)
	reason := "model_call"
	for _, before := range c.Before {
		added = added.Minus(in.totals.count(before.Call, -1))
		if before.Call.Tokens != nil {
			reason = "correction"
		}
	}
	in.totals.tokens = in.totals.tokens.Plus(added)
	if in.isCurrent(r) {
		in.noteModelCall(r, added, m)
	}
	if added == (event.Tokens{}) {
		return
	}
	in.totals.settlements++
	in.send(m, event.TokenUsage{
		Usage: added.Usage(),
		// The call's id keeps settlements apart when an instance's id comes round again.
		SettlementID:  fmt.Sprintf("%s:%s:%d", in.id, cmp.Or(r.ID, call.RequestID), in.totals.settlements),
		SettledTokens: added.Bucket(),
		Reason:        reason,
		Model:         call.Model,
		RequestID:     cmp.Or(call.RequestID, r.ID),
		Purpose:       call.Purpose,
		Subagent:      r.Subagent,
		FirstTokenMs:  call.FirstToken.Milliseconds(),
	})
}

// noteModelCall keeps what a call tells of the current session.
func (in *instance) noteModelCall(r event.Record, added event.Tokens, m moment) {
	call := r.Call
	if in.turn.open && !m.at.Before(in.turn.startedAt) {
		in.turn.tokens = in.turn.tokens.Plus(added)
	}
	if r.Subagent != "" {
		sub := in.subagents.get(r.Subagent, m.at)
		sub.TotalTokens += added.Total()
		sub.Model = cmp.Or(call.Model, sub.Model)
		return
	}
	if call.Purpose != "" || m.at.Before(in.talk.contextAt) {
		return
	}
	in.info.Model = cmp.Or(call.Model, in.info.Model)
	if call.Tokens != nil {
		in.talk.contextUsed, in.talk.contextAt = call.Tokens.Prompt(), m.at
	}
}
