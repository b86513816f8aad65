package codex

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A meter keeps a response from being counted twice. Codex reports each as a
// token_count, which has no id and repeats, and newer releases also as a
// token_usage_record.
type meter struct {
	// Recorded is true once the rollout is known to have usage records.
	Recorded bool `json:"recorded,omitempty"`
	// Total is the running total of the latest token_count.
	Total event.Tokens `json:"total,omitzero"`
	// Counted is the turn's latest response that was taken from a token_count.
	Counted event.Tokens `json:"counted,omitzero"`
}

// tokens converts the API's figures, whose input includes the cache's part.
func tokens(usage gjson.Result) event.Tokens {
	var t event.Tokens
	for name, value := range usage.ForEach {
		switch n := max(value.Int(), 0); name.Str {
		case "input_tokens":
			t.Input = n
		case "cached_input_tokens":
			t.CacheRead = n
		case "cache_write_input_tokens":
			t.CacheWrite = n
		case "output_tokens":
			t.Output = n
		case "reasoning_output_tokens":
			t.Reasoning = n
		}
	}
	t.Input = max(t.Input-t.CacheRead-t.CacheWrite, 0)
	return t
}

func (p *parser) usageRecord(record gjson.Result) {
	call := &event.ModelCall{Model: field(record, "model"), ServiceTier: field(record, "service_tier")}
	if usage := record.Get("usage"); usage.IsObject() {
		call.Tokens = new(tokens(usage))
	}
	counted := p.Meter.Counted
	p.Meter = meter{Recorded: true}
	if call.Tokens == nil || *call.Tokens != counted || counted.Total() == 0 {
		p.modelCall(field(record, "response_id"), call)
	}
}

func (p *parser) tokenCount(count gjson.Result) {
	info := count.Get("info")
	p.setWindow(info.Get("model_context_window"))
	if running := info.Get("total_token_usage"); running.IsObject() && !p.Meter.Recorded {
		total := tokens(running)
		used := total.Minus(p.Meter.Total)
		if last := info.Get("last_token_usage"); last.IsObject() {
			used = tokens(last)
		}
		// With no input it is an estimate of the context, not a response.
		if total != p.Meter.Total && used.Prompt() > 0 {
			p.Meter.Counted = used
			p.modelCall("", &event.ModelCall{Tokens: &used})
		}
		p.Meter.Total = total
	}
	p.quota(count.Get("rate_limits"))
}

func (p *parser) modelCall(id string, call *event.ModelCall) {
	call.Provider, call.Model = p.Header.Provider, cmp.Or(call.Model, p.Model)
	call.Branch, call.LocalID = p.Header.Branch, id == ""
	if call.LocalID {
		// Unlike idOr's, this id does not depend on the lines that usageOnly passes over.
		p.Calls++
		id = fmt.Sprintf("%s-%d-%d", p.Header.Thread, p.Now.UnixMilli(), p.Calls)
	}
	p.emit(event.Record{Kind: event.KindModelCall, ID: id, End: p.Now, Outcome: event.Succeeded, Call: call})
}

func (p *parser) compacted(compaction gjson.Result) {
	p.Turn.Compacted = true
	// Only now does the rollout tell what the request before was for.
	last := compaction.Get("latest_token_usage_record")
	if id := field(compaction, "compaction_response_id"); id != "" && id == last.Get("response_id").Str {
		p.modelCall(id, &event.ModelCall{Model: field(last, "model"), Tokens: new(tokens(last.Get("usage"))), Purpose: "compaction"})
	}
	p.emit(event.Record{Kind: event.KindNote, ID: p.idOr(""), Name: event.NoteCompaction})
}

func (p *parser) quota(limits gjson.Result) {
	// Limits on single models would overwrite the account's own.
	if id := limits.Get("limit_id").Str; id != "" && id != "codex" {
		return
	}
	var windows []event.QuotaWindow
	for _, name := range []string{"primary", "secondary"} {
		window := limits.Get(name)
		if !window.IsObject() {
			continue
		}
		resets := event.Millis(window.Get("resets_at").Int() * 1000)
		if left := window.Get("resets_in_seconds"); left.Type == gjson.Number {
			resets = event.MillisOf(p.Now.Add(time.Duration(left.Int()) * time.Second))
		}
		windows = append(windows, event.QuotaWindow{
			Minutes: window.Get("window_minutes").Int(), UsedPercent: window.Get("used_percent").Float(), ResetsAt: resets,
		})
	}
	if windows != nil {
		p.emit(event.Record{Kind: event.KindQuota, Quota: &event.Quota{Provider: p.Header.Provider, Plan: field(limits, "plan_type"), Windows: windows}})
	}
}
