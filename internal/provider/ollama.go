package provider

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// readOllama reads a line of /api/chat or /api/generate. These have no id.
func (r *reply) readOllama(e gjson.Result) {
	setLabel(&r.known.Call.Model, e.Get("model"))
	message := e.Get("message")
	r.say(cmp.Or(message.Get("content").Str, e.Get("response").Str))
	r.hasOutput = r.hasOutput || message.Get("thinking").Str != "" || e.Get("thinking").Str != ""
	for _, call := range message.Get("tool_calls").ForEach {
		if call.IsObject() {
			r.addCall(call.Get("id"), call.Get("function.name"), call.Get("function.arguments"))
		}
	}
	if !e.Get("done").Bool() {
		return
	}
	r.known.Stop, r.done = cmp.Or(stopOf(e.Get("done_reason").Str), EndTurn), true
	if prompt, output := e.Get("prompt_eval_count"), e.Get("eval_count"); prompt.Exists() || output.Exists() {
		r.known.Call.Tokens = withoutCache(event.Tokens{Input: count(prompt), CacheRead: count(e.Get("prompt_eval_cached_count")), Output: count(output)})
	}
}
