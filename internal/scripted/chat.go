package scripted

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// serveChat speaks Chat Completions as OpenAI does and, under /api/v1, as
// OpenRouter does.
func (p *Provider) serveChat(w http.ResponseWriter, r *http.Request, body []byte) {
	request := gjson.ParseBytes(body)
	openRouter := strings.HasSuffix(r.URL.Path, "/api/v1/chat/completions")
	tools := request.Get("tools.#.function").Array()
	call := Call{
		Header: r.Header, Body: body, Model: request.Get("model").String(),
		Session: cmp.Or(r.Header.Get("X-Session-Id"), request.Get("prompt_cache_key").String()),
		Side:    isSide(request.Get("messages.0.role").String() == "system", tools),
	}
	p.serveChunked(w, r, call, messagesConversation(request), func(call Call, step Step) chunkedAnswer {
		w.Header().Set("X-Request-Id", call.RequestID)
		t := call.tokens()
		t.CacheWrite, t.CacheWrite1h = 0, 0
		usage := object{
			"prompt_tokens":             t.Prompt(),
			"prompt_tokens_details":     object{"cached_tokens": t.CacheRead},
			"completion_tokens":         t.Output,
			"completion_tokens_details": object{"reasoning_tokens": t.Reasoning},
			"total_tokens":              t.Total(),
		}
		completion := func(kind string, usage any, choices ...object) object {
			return object{
				"object": kind, "id": call.ResponseID, "model": call.Model, "created": time.Now().Unix(),
				"choices": append([]object{}, choices...), "usage": usage,
			}
		}
		chunk := func(usage any, choices ...object) string {
			return "data: " + encode(completion("chat.completion.chunk", usage, choices...)) + "\n\n"
		}
		choice := func(delta object, finish any) object {
			return object{"index": 0, "delta": delta, "finish_reason": finish}
		}

		message, deltas, finish := chatMessage(call, step, tools)
		a := chunkedAnswer{
			tokens:   t,
			problem:  object{"error": object{"type": responsesErrorType(step.status), "message": step.text}},
			whole:    completion("chat.completion", usage, object{"index": 0, "message": message, "finish_reason": finish}),
			streamed: request.Get("stream").Bool(), contentType: eventStream,
			ending: []string{chunk(nil, choice(object{}, finish))},
		}
		if openRouter {
			a.content = []string{": OPENROUTER PROCESSING\n\n"}
		}
		for _, delta := range deltas {
			a.content = append(a.content, chunk(nil, choice(delta, nil)))
		}
		if openRouter || request.Get("stream_options.include_usage").Bool() {
			a.ending = append(a.ending, chunk(usage))
		}
		a.ending = append(a.ending, "data: [DONE]\n\n")
		return a
	})
}

// chatMessage is the answer whole and in pieces, and why it ends.
func chatMessage(call Call, step Step, tools []gjson.Result) (message object, deltas []object, finish string) {
	if step.action == reply {
		first, second := halves(step.text)
		return object{"role": "assistant", "content": step.text},
			[]object{{"role": "assistant", "content": ""}, {"content": first}, {"content": second}}, "stop"
	}
	name, input := shellCall(tools, step.text)
	calling := func(arguments string) object {
		return object{"role": "assistant", "content": nil, "tool_calls": []object{{
			"index": 0, "id": "call_" + call.ResponseID, "type": "function", "function": object{"name": name, "arguments": arguments},
		}}}
	}
	more := func(arguments string) object {
		return object{"tool_calls": []object{{"index": 0, "function": object{"arguments": arguments}}}}
	}
	arguments := encode(input)
	first, second := halves(arguments)
	return calling(arguments), []object{calling(""), more(first), more(second)}, "tool_calls"
}
