package copilotcli

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
)

// A sighting is a line that told of a model call.
type sighting struct{ Kind, Response, Call string }

// callID names a call after its line if the provider's id is missing or may recur.
// A fork keeps both. Two kinds of line in a row with one such id tell of one call.
func (p *parser) callID(response string) string {
	id := cmp.Or(responseid.Key(response), p.line.id)
	if response != "" && response == p.Sighted.Response && p.line.kind != p.Sighted.Kind {
		id = p.Sighted.Call
	}
	p.Sighted = sighting{strings.Clone(p.line.kind), response, id}
	return id
}

func (p *parser) modelCall(responseID gjson.Result, call event.ModelCall) *event.Record {
	id := p.callID(own(responseID))
	call.LocalID, call.Branch = id != responseID.Str, p.Info.Branch
	call.Model = cmp.Or(call.Model, p.Info.Model)
	r := p.emit(event.KindModelCall, id)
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
	call := event.ModelCall{Model: own(data.Get("modelCall.model")), Purpose: "background", Tokens: disjoint(usage, follow.TokenPaths{
		Input: "prompt_tokens", CacheRead: "prompt_tokens_details.cached_tokens", CacheWrite: "prompt_tokens_details.cache_creation_tokens",
		Output: "completion_tokens", Reasoning: "completion_tokens_details.reasoning_tokens",
	})}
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
	return disjoint(usage, follow.TokenPaths{
		Input: "inputTokens", CacheRead: "cacheReadTokens", CacheWrite: "cacheWriteTokens", Output: "outputTokens", Reasoning: "reasoningTokens",
	})
}

// disjoint takes the cached tokens out of the prompt.
func disjoint(usage gjson.Result, paths follow.TokenPaths) *event.Tokens {
	used := paths.Read(usage)
	if used != nil {
		used.Input = max(0, used.Input-used.CacheRead-used.CacheWrite)
	}
	return used
}

func millis(n gjson.Result) time.Duration {
	return time.Duration(max(0, n.Float()) * float64(time.Millisecond))
}
