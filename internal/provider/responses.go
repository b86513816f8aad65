package provider

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A responsesReader reads OpenAI's Responses. A stream may give its output
// three times: as deltas, as finished items and in the last event. Each is
// used only where the one before was missing.
type responsesReader struct {
	*reply
	sawDelta, sawItem bool
}

func (r *responsesReader) read(e gjson.Result) {
	switch kind := e.Get("type").Str; kind {
	case "":
		if e.Get("id").Exists() || e.Get("output").Exists() {
			r.finish(e)
		}
	case "response.created", "response.in_progress":
		r.identify(e.Get("response"))
	case "response.output_text.delta", "response.refusal.delta":
		if !r.sawDelta && len(r.text) > 0 {
			r.text.add("\n")
		}
		r.sawDelta = true
		r.say(e.Get("delta").Str)
	case "response.output_item.done":
		r.item(e.Get("item"))
		r.sawItem = true
	case "response.completed", "response.done", "response.incomplete", "response.failed":
		r.finish(e.Get("response"))
		if kind == "response.failed" {
			r.known.Error = cmp.Or(r.known.Error, unexplained)
		}
	case "codex.rate_limits":
		r.known.Quota = cmp.Or(frameQuota(e), r.known.Quota)
	case "error":
		r.known.Quota = cmp.Or(errorQuota(e), r.known.Quota)
	default:
		r.hasOutput = r.hasOutput || strings.HasSuffix(kind, ".delta")
	}
}

func (r *responsesReader) identify(response gjson.Result) {
	setLabel(&r.known.ID, response.Get("id"))
	setLabel(&r.known.Call.Model, response.Get("model"))
}

func (r *responsesReader) item(item gjson.Result) {
	r.hasOutput = true
	id, name := item.Get("call_id"), item.Get("name")
	switch kind := item.Get("type").Str; kind {
	case "message":
		// A compacted history holds the person's messages too.
		if !r.sawDelta && item.Get("role").Str != "user" {
			r.text.addLine(contentText(item.Get("content")))
		}
		r.sawDelta = false
	case "function_call":
		r.addCall(id, name, item.Get("arguments"))
	case "custom_tool_call":
		r.addCall(id, name, item.Get("input"))
	case "local_shell_call", "shell_call", "computer_call":
		r.addCall(id, gjson.Result{Str: strings.TrimSuffix(kind, "_call")}, item.Get("action"))
	case "apply_patch_call":
		r.addCall(id, gjson.Result{Str: "apply_patch"}, item.Get("operation"))
	case "web_search_call":
		// Opening a page, or finding text in it, is not billed as a search.
		if action := item.Get("action.type").Str; action == "" || action == "search" {
			r.known.Call.WebSearches++
		}
	}
}

func (r *responsesReader) finish(response gjson.Result) {
	r.identify(response)
	r.done = true
	if !r.sawItem {
		for _, item := range response.Get("output").ForEach {
			r.item(item)
		}
		r.sawItem = true
	}
	// Earlier events have the tier that was asked for, not the one served.
	setLabel(&r.known.Call.ServiceTier, response.Get("service_tier"))
	if usage := response.Get("usage"); usage.IsObject() {
		r.known.Call.Tokens = withoutCache(event.Tokens{
			Input:      count(usage.Get("input_tokens")),
			CacheRead:  count(usage.Get("input_tokens_details.cached_tokens")),
			CacheWrite: count(usage.Get("input_tokens_details.cache_write_tokens")),
			Output:     count(usage.Get("output_tokens")),
			Reasoning:  count(usage.Get("output_tokens_details.reasoning_tokens")),
		})
	}
	switch response.Get("status").Str {
	case "queued", "in_progress", "cancelled":
	case "incomplete":
		r.known.Stop = cmp.Or(stopOf(response.Get("incomplete_details.reason").Str), MaxTokens)
	default:
		r.known.Stop = EndTurn
		if response.Get("end_turn").Type == gjson.False && len(r.calls) == 0 {
			r.known.Stop = Paused
		}
	}
	r.fail(response.Get("error"))
}
