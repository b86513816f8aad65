package track

import (
	"cmp"
	"fmt"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// totals is what an instance has done in all its sessions.
type totals struct {
	spend
	toolCalls, toolErrors int64
	messages              int64
	durationMs            int64
	settlements           int64
}

func (in *instance) stats(now time.Time) event.Stats {
	t := in.totals
	stats := event.Stats{
		Usage:            in.usageOf(t.spend),
		UsageKnown:       t.unmeasured == 0,
		PromptTokens:     t.tokens.Prompt(),
		CompletionTokens: t.tokens.Output,
		ToolCallCount:    t.toolCalls,
		ToolErrorCount:   t.toolErrors,
		MessageCount:     t.messages,
		RequestCount:     t.requests,
		DurationMs:       t.durationMs,
	}
	stats.TokensPerMinute, stats.BurnUSDPerHour = in.burn.rates(cmp.Or(in.descriptor.StartedAt, in.discoveredAt), now)
	return stats
}

// usageOf gives a trace that has made no model call the cost of 0, as history does.
func (in *instance) usageOf(s spend) event.Usage {
	usage := s.usage()
	if s.requests == 0 && in.agent.Type == event.Traced {
		usage.CostUSD = new(0.)
	}
	return usage
}

// addGrowth adds what was counted between two readings of other totals.
func (t *totals) addGrowth(before, after totals) {
	t.spend = t.plus(after.minus(before.spend))
	t.toolCalls += after.toolCalls - before.toolCalls
	t.messages += after.messages - before.messages
}

func (in *instance) tellUsage(c Change, m moment) {
	r, call := c.Record, c.Record.Call
	if isUnderWay(r) {
		return
	}
	whole := in.spendOf(r, false, c.Borrowed)
	added, reason := whole, "model_call"
	for _, before := range c.Before {
		if before.Call.Superseded || isUnderWay(before) {
			continue // It was never counted.
		}
		added = added.minus(in.spendOf(before, true, c.Borrowed))
		if before.Call.Tokens != nil {
			reason = "correction"
		}
	}
	in.totals.spend = in.totals.plus(added)
	if !c.Borrowed {
		in.burn.add(added, r.Start)
	}
	if in.isCurrent(r) {
		in.noteModelCall(r, added, m)
	}
	if added.tokens == (event.Tokens{}) && added.cost == 0 {
		return
	}
	in.totals.settlements++
	// The event's cost is known if the whole call's is.
	shown := spend{tokens: added.tokens, cost: added.cost, requests: 1, priced: whole.priced}
	in.send(m, event.TokenUsage{
		Usage: shown.usage(),
		// The call's id keeps settlements apart when an instance's id comes round again.
		SettlementID:  fmt.Sprintf("%s:%s:%d", in.id, cmp.Or(r.ID, call.RequestID), in.totals.settlements),
		SettledTokens: added.tokens.Bucket(),
		Reason:        reason,
		Model:         call.Model,
		RequestID:     cmp.Or(call.RequestID, r.ID),
		Purpose:       call.Purpose,
		Subagent:      r.Subagent,
		FirstTokenMs:  call.FirstToken.Milliseconds(),
	})
}

// noteModelCall keeps what a call tells of the current session.
func (in *instance) noteModelCall(r event.Record, added spend, m moment) {
	call := r.Call
	in.talk.spend = in.talk.spend.plus(added)
	if in.turn.open && !m.at.Before(in.turn.startedAt) {
		in.turn.spend = in.turn.spend.plus(added)
	}
	if r.Subagent != "" {
		sub := in.subagents.get(r.Subagent, m.at)
		sub.TotalTokens += added.tokens.Total()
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
