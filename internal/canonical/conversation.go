package canonical

import (
	"cmp"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// tellPrompt tells a subagent's task as an intent too, within the user's.
func (t *teller) tellPrompt(r event.Record) {
	actor := "user"
	if r.Subagent != "" {
		actor = "agent"
	}
	t.add(r, kindIntent, actor, fields{"title": titleOf(r.Text), "description": excerpt(r.Text, textRunes)})
}

func (t *teller) tellCall(r Priced) {
	call := r.Call
	payload := fields{}.with("response_id", cmp.Or(r.ID, call.RequestID)).with("purpose", call.Purpose).with("provider", call.Provider).
		with("service_tier", call.ServiceTier).with("speed", call.Speed).with("region", call.Region)
	if n := call.Tokens; n != nil {
		payload["usage"] = Usage{
			Model: call.Model, PromptTokens: n.Prompt(), CompletionTokens: n.Output, TotalTokens: n.Total(), EstimatedCostUSD: r.CostUSD,
			CacheReadTokens: n.CacheRead, CacheWriteTokens: n.CacheWrite, CacheWrite1hTokens: n.CacheWrite1h, ReasoningTokens: n.Reasoning,
		}
	} else {
		payload["usage"], payload["usage_unknown"] = fields{}.with("model", call.Model), true
	}
	if call.WebSearches > 0 {
		payload["web_searches"] = call.WebSearches
	}
	if t.isHidden(r.Record) {
		payload["hidden"] = true
	}
	e := t.add(r.Record, kindCheckpoint, "system", payload)
	e.Scope.Module, e.Visibility = "llm", "raw"
}

// tellSpawn tells of a subagent before its first record.
func (t *teller) tellSpawn(r event.Record) {
	sub := t.subagents[r.Subagent]
	if sub == nil || sub.spawned {
		return
	}
	sub.spawned = true
	spawn := event.Record{Kind: event.KindSession, ID: r.Subagent, Subagent: r.Subagent, Source: r.Source, Start: r.Start}
	t.add(spawn, "background_activity", "agent", sub.activity("spawn"))
}

func (s *subagent) activity(action string) fields {
	return fields{"worker_type": "subagent", "action": action, "visibility": "background"}.with("role", s.info.Role).with("title", s.info.Title)
}

func (t *teller) tellEnd(r event.Record) {
	if sub := t.subagents[r.Subagent]; sub != nil {
		t.add(r, "background_activity", "agent", sub.activity("stop").with("outcome", wordFor(r.Outcome)))
	} else if r.Outcome == event.Failed {
		t.tellBlocker(r, cmp.Or(r.Name, "turn_failed"), "high")
	}
}

func (t *teller) tellSpan(r event.Record) {
	payload := fields{"name": r.Name, "failed": r.Failed()}.with("summary", excerpt(r.Text, textRunes))
	if r.Span != nil {
		payload.with("name", r.Span.Name).with("span_id", r.Span.ID).with("parent_span_id", r.Span.Parent)
	}
	if !r.End.IsZero() {
		payload["duration_ms"] = max(0, r.End.Sub(r.Start).Milliseconds())
	}
	t.add(r, "trace_span", "agent", payload).Visibility = "raw"
}
