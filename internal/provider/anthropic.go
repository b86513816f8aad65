package provider

import (
	"cmp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A messagesReader reads Anthropic's Messages.
type messagesReader struct {
	*reply
	// inText is true after a text block. Citations split one sentence into
	// several such blocks, so only another kind of block starts a new line.
	inText bool
}

func (r *messagesReader) read(e gjson.Result) {
	switch e.Get("type").Str {
	case "message":
		r.message(e)
		r.done = true
	case "message_start":
		r.message(e.Get("message"))
	case "content_block_start":
		r.blockStart(e.Get("index").Int(), e.Get("content_block"))
	case "content_block_delta":
		r.hasOutput = true
		delta := e.Get("delta")
		r.say(delta.Get("text").Str)
		if call := r.openCall(e.Get("index").Int()); call != nil {
			if string(call.input) == "{}" {
				call.input = nil // the placeholder that the block began with
			}
			call.input.add(delta.Get("partial_json").Str)
		}
	case "content_block_stop":
		r.blockStop(e.Get("index").Int())
	case "message_delta":
		r.known.Stop = cmp.Or(stopOf(e.Get("delta.stop_reason").Str), r.known.Stop)
		r.usage(e.Get("usage"))
	case "message_stop":
		r.done = true
	}
}

func (r *messagesReader) message(message gjson.Result) {
	setLabel(&r.known.ID, message.Get("id"))
	setLabel(&r.known.Call.Model, message.Get("model"))
	r.known.Stop = stopOf(message.Get("stop_reason").Str)
	r.usage(message.Get("usage"))
	for index, block := range message.Get("content").ForEach {
		r.blockStart(index.Int(), block)
		r.blockStop(index.Int())
	}
}

func (r *messagesReader) blockStart(index int64, block gjson.Result) {
	kind := block.Get("type").Str
	switch kind {
	case "text":
		if !r.inText && len(r.text) > 0 {
			r.text.add("\n")
		}
		r.say(block.Get("text").Str)
	case "tool_use":
		r.beginCall(index, block.Get("id"), block.Get("name")).input.add(block.Get("input").Raw)
	}
	r.inText = kind == "text"
}

func (r *messagesReader) blockStop(index int64) {
	r.hasOutput = true
	if call := r.openCall(index); call != nil {
		call.whole = true
	}
}

// usage takes the totals so far. These leave out the iterations of an advisor
// and of a compaction. An advisor's id is the one that a transcript leads to.
func (r *messagesReader) usage(usage gjson.Result) {
	updateMessagesUsage(&r.known.Call, usage)
	var advice []Advice
	seen := map[string]int{}
	for _, iteration := range usage.Get("iterations").ForEach {
		call := event.ModelCall{Provider: r.known.Call.Provider, Model: cmp.Or(label(iteration.Get("model")), r.known.Call.Model)}
		switch iteration.Get("type").Str {
		case "advisor_message":
			call.Purpose = "advisor"
		case "compaction":
			call.Purpose = "compaction"
		}
		if call.Purpose != "" && len(advice) < maxItems {
			seen[call.Purpose]++
			updateMessagesUsage(&call, iteration)
			advice = append(advice, Advice{ID: r.known.ID + ":" + call.Purpose + ":" + strconv.Itoa(seen[call.Purpose]), Call: call})
		}
	}
	if advice != nil {
		r.known.Advice = advice
	}
}

// updateMessagesUsage applies a usage whose buckets are already disjoint. A
// later event leaves out, or has null or zero for, what has not changed.
func updateMessagesUsage(call *event.ModelCall, usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	t := *cmp.Or(call.Tokens, &event.Tokens{})
	update := func(known *int64, path string) { *known = cmp.Or(count(usage.Get(path)), *known) }
	update(&t.Input, "input_tokens")
	update(&t.CacheRead, "cache_read_input_tokens")
	update(&t.CacheWrite, "cache_creation_input_tokens")
	update(&t.CacheWrite1h, "cache_creation.ephemeral_1h_input_tokens")
	update(&t.Output, "output_tokens")
	update(&t.Reasoning, "output_tokens_details.thinking_tokens")
	update(&call.WebSearches, "server_tool_use.web_search_requests")
	t.CacheWrite = cmp.Or(t.CacheWrite, count(usage.Get("cache_creation.ephemeral_5m_input_tokens"))+t.CacheWrite1h)
	t.CacheWrite1h = min(t.CacheWrite1h, t.CacheWrite)
	call.Tokens = &t
	setLabel(&call.ServiceTier, usage.Get("service_tier"))
	setLabel(&call.Speed, usage.Get("speed"))
	setLabel(&call.Region, usage.Get("inference_geo"))
}
