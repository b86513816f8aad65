package scripted

import (
	"maps"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// serveOllama speaks /api/chat, which streams unless told not to, and gives an
// answer no id.
func (p *Provider) serveOllama(w http.ResponseWriter, r *http.Request, body []byte) {
	request := gjson.ParseBytes(body)
	call := Call{Header: r.Header, Body: body, Model: request.Get("model").String()}
	p.serveChunked(w, r, call, messagesConversation(request), func(call Call, step Step) chunkedAnswer {
		t := event.Tokens{Input: call.tokens().Input, Output: call.tokens().Output}
		response := func(done bool, message object) object {
			message["role"] = "assistant"
			answer := object{"model": call.Model, "created_at": time.Now().UTC(), "message": message, "done": done}
			if done {
				maps.Copy(answer, object{"done_reason": "stop", "prompt_eval_count": t.Input, "eval_count": t.Output})
			}
			return answer
		}
		line := func(done bool, message object) string { return encode(response(done, message)) + "\n" }

		first, second := halves(step.text)
		whole := object{"content": step.text}
		content := []string{line(false, object{"content": first}), line(false, object{"content": second})}
		if step.action != reply {
			whole = object{"content": "", "tool_calls": []object{{"function": object{"name": "shell", "arguments": object{"command": step.text}}}}}
			content = []string{line(false, whole)}
		}
		return chunkedAnswer{
			tokens:   t,
			problem:  object{"error": step.text},
			whole:    response(true, whole),
			streamed: request.Get("stream").Type != gjson.False, contentType: "application/x-ndjson",
			content: content, ending: []string{line(true, object{"content": ""})},
		}
	})
}
