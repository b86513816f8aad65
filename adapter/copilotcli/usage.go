package copilotcli

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// modelCall names a call after its line if the provider's id is missing. A fork keeps both.
func (p *parser) modelCall(responseID gjson.Result, call event.ModelCall) *event.Record {
	call.LocalID, call.Branch = responseID.Str == "", p.Info.Branch
	call.Model = cmp.Or(call.Model, p.Info.Model)
	r := p.emit(event.KindModelCall, cmp.Or(own(responseID), p.line.id))
	r.Call, r.End, r.Outcome = &call, p.line.at, event.Succeeded
	switch call.Purpose {
	case "":
		p.actor().Call = r.ID
	case event.NoteCompaction:
		p.CompactionCounted = true
	}
	return r
}

func (p *parser) usageRecord() {
	usage := p.line.data.Get("usage")
	p.Metered = true
	call := event.ModelCall{Model: own(usage.Get("model")), Tokens: tokensOf(usage), FirstToken: millis(usage.Get("timeToFirstTokenMs"))}
	switch job := strings.TrimPrefix(own(usage.Get("interactionType")), "conversation-"); job {
	case "", "agent", "subagent", "user":
		if p.line.subagent == "" {
			p.describe(event.SessionInfo{Model: call.Model, ContextWindow: usage.Get("maxPromptTokens").Int()})
		}
	default:
		call.Purpose = job
	}
	p.modelCall(usage.Get("apiCallId"), call).Start = p.line.at.Add(-millis(usage.Get("duration")))
}

// sideCall reads a request outside the conversation, which gets no usage record.
func (p *parser) sideCall() {
	data := p.line.data
	usage, id := data.Get("responseUsage"), data.Get("modelCall.api_id")
	if id.Str == "" {
		return // It could not be told from a usage record of the same request.
	}
	call := event.ModelCall{Model: own(data.Get("modelCall.model")), Purpose: "background", Tokens: disjoint(
		usage.Get("prompt_tokens"), usage.Get("prompt_tokens_details.cached_tokens"), usage.Get("prompt_tokens_details.cache_creation_tokens"),
		usage.Get("completion_tokens"), usage.Get("completion_tokens_details.reasoning_tokens"),
	)}
	if p.Compacting {
		call.Purpose = event.NoteCompaction
	}
	p.modelCall(id, call).Start = p.line.at.Add(-millis(data.Get("modelCallDurationMs")))
}

func (p *parser) compacted() {
	data := p.line.data
	usage := data.Get("compactionTokensUsed")
	if usage.IsObject() && !p.CompactionCounted {
		p.modelCall(gjson.Result{}, event.ModelCall{Model: own(usage.Get("model")), Purpose: event.NoteCompaction, Tokens: tokensOf(usage)})
	}
	p.Compacting, p.CompactionCounted = false, false
	if data.Get("success").Bool() {
		p.emit(event.KindNote, p.line.id).Name = event.NoteCompaction
	}
}

func tokensOf(usage gjson.Result) *event.Tokens {
	return disjoint(usage.Get("inputTokens"), usage.Get("cacheReadTokens"), usage.Get("cacheWriteTokens"), usage.Get("outputTokens"), usage.Get("reasoningTokens"))
}

// disjoint takes the cached tokens out of the prompt. It gives nil where the
// provider counted nothing.
func disjoint(prompt, cacheRead, cacheWrite, output, reasoning gjson.Result) *event.Tokens {
	count := func(n gjson.Result) int64 { return max(0, n.Int()) }
	tokens := event.Tokens{CacheRead: count(cacheRead), CacheWrite: count(cacheWrite), Output: count(output), Reasoning: count(reasoning)}
	tokens.Input = max(0, count(prompt)-tokens.CacheRead-tokens.CacheWrite)
	if tokens.Total() == 0 {
		return nil
	}
	return &tokens
}

func millis(n gjson.Result) time.Duration {
	return time.Duration(max(0, n.Float()) * float64(time.Millisecond))
}
