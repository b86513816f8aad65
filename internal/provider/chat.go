package provider

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
)

// readChat reads a Chat Completions response, or one chunk of it.
func (r *reply) readChat(e gjson.Result) {
	if id := e.Get("id"); responseid.Key(id.Str) != "" {
		setLabel(&r.known.ID, id)
	}
	setLabel(&r.known.Call.Model, e.Get("model"))
	setLabel(&r.known.Call.ServiceTier, e.Get("service_tier"))
	for _, choice := range e.Get("choices").ForEach {
		// Further choices are alternatives: billed, but not part of the reply.
		if choice.Get("index").Int() == 0 {
			r.chatChoice(choice)
		}
	}
	r.chatUsage(e.Get("usage"))
	r.done = r.done || e.Get("object").Str == "chat.completion"
}

func (r *reply) chatChoice(choice gjson.Result) {
	message := choice.Get("delta")
	if !message.IsObject() {
		message = choice.Get("message")
		r.done = r.done || message.IsObject()
	}
	r.say(cmp.Or(message.Get("content").Str, message.Get("refusal").Str, choice.Get("text").Str))
	r.hasOutput = r.hasOutput || message.Get("reasoning").Str != "" || message.Get("reasoning_content").Str != ""
	for _, piece := range message.Get("tool_calls").ForEach {
		r.chatToolCall(piece)
	}
	r.chatUsage(choice.Get("usage")) // where Moonshot puts it
	reason := choice.Get("finish_reason")
	switch reason.Str {
	case "":
	case "error":
		r.fail(reason)
		r.fail(choice.Get("error"))
	default:
		r.known.Stop = stopOf(reason.Str)
		for _, call := range r.calls {
			call.whole = r.known.Stop != MaxTokens
		}
	}
}

func (r *reply) chatToolCall(piece gjson.Result) {
	if !piece.IsObject() {
		return
	}
	index, id := piece.Get("index").Int(), piece.Get("id")
	tool, input := piece.Get("function"), "arguments"
	if !tool.IsObject() {
		tool, input = piece.Get("custom"), "input"
	}
	// Some services give every call index 0, and tell them apart by id.
	call := r.openCall(index)
	if call == nil || (id.Str != "" && id.Str != call.id) {
		call = r.beginCall(index, id, tool.Get("name"))
	}
	setLabel(&call.name, tool.Get("name"))
	call.input.add(textOrJSON(tool.Get(input)))
}

func (r *reply) chatUsage(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	t := event.Tokens{
		Input: count(usage.Get("prompt_tokens")),
		// The other two are DeepSeek's and Moonshot's names.
		CacheRead:  cmp.Or(count(usage.Get("prompt_tokens_details.cached_tokens")), count(usage.Get("prompt_cache_hit_tokens")), count(usage.Get("cached_tokens"))),
		CacheWrite: count(usage.Get("prompt_tokens_details.cache_write_tokens")),
		Output:     count(usage.Get("completion_tokens")),
		Reasoning:  count(usage.Get("completion_tokens_details.reasoning_tokens")),
	}
	// Only the total shows that a service counts reasoning apart from the output.
	if count(usage.Get("total_tokens")) == t.Input+t.Output+t.Reasoning {
		t.Output += t.Reasoning
	}
	r.known.Call.Tokens = withoutCache(t)
	r.known.Call.WebSearches = count(usage.Get("server_tool_use.web_search_requests"))
}

// withoutCache makes disjoint the tokens whose Input includes the cache's part.
func withoutCache(t event.Tokens) *event.Tokens {
	t.Input = max(t.Input-t.CacheRead-t.CacheWrite, 0)
	return &t
}
