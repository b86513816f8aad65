package scripted

import (
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// routing answers an agent that asks which model suits a prompt, in either of its forms.
const routing = `{"reasoning": "It is easy.", "model_choice": "flash", "complexity_reasoning": "It is easy.", "complexity_score": 10}`

// serveGemini speaks generateContent, and streamGenerateContent with alt=sse.
func (p *Provider) serveGemini(w http.ResponseWriter, r *http.Request, body []byte) {
	model, method, _ := strings.Cut(path.Base(r.URL.Path), ":")
	var conversation []turn
	for _, content := range gjson.GetBytes(body, "contents").Array() {
		conversation = append(conversation, turn{text: textOf(content.Get("parts")), answered: content.Get("role").String() == "model"})
	}
	tools := gjson.GetBytes(body, "tools.#.functionDeclarations|@flatten").Array()
	call := Call{Header: r.Header, Body: body, Model: model, Side: isSide(gjson.GetBytes(body, "systemInstruction").Exists(), tools)}
	p.serveChunked(w, r, call, conversation, func(call Call, step Step) chunkedAnswer {
		if call.Side && gjson.GetBytes(body, "generationConfig.responseJsonSchema").Exists() {
			step = Reply(routing)
		}
		t := call.tokens()
		t.CacheWrite, t.CacheWrite1h = 0, 0
		// Thoughts are counted beside the candidates, and the cache within the prompt.
		usage := object{
			"promptTokenCount": t.Prompt(), "cachedContentTokenCount": t.CacheRead,
			"candidatesTokenCount": t.Output - t.Reasoning, "thoughtsTokenCount": t.Reasoning,
			"totalTokenCount": t.Total(),
		}
		response := func(last bool, parts ...object) object {
			candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
			soFar := object{"promptTokenCount": t.Prompt(), "totalTokenCount": t.Prompt()}
			if last {
				candidate["finishReason"], soFar = "STOP", usage
			}
			return object{"responseId": call.ResponseID, "modelVersion": model, "candidates": []object{candidate}, "usageMetadata": soFar}
		}
		chunk := func(last bool, part object) string { return "data: " + encode(response(last, part)) + "\r\n\r\n" }

		first, second := halves(step.text)
		thinking := object{"text": thought, "thought": true}
		whole, opening, closing := object{"text": step.text}, object{"text": first}, object{"text": second}
		if step.action != reply {
			name, arguments := shellCall(tools, step.text)
			whole = object{"functionCall": object{"name": name, "args": arguments}}
			opening, closing = whole, object{"text": ""}
		}
		return chunkedAnswer{
			tokens:   t,
			problem:  object{"error": object{"code": step.status, "message": step.text, "status": "INVALID_ARGUMENT"}},
			whole:    response(true, thinking, whole),
			streamed: method == "streamGenerateContent", contentType: eventStream,
			content: []string{chunk(false, thinking), chunk(false, opening)},
			ending:  []string{chunk(true, closing)},
		}
	})
}
