package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Request is what is new in a call to a model.
type Request struct {
	Model string
	// Prompt is the start of a person's text, if the request ends with one.
	Prompt string
	// Results are the tool results that follow the model's last answer.
	Results []ToolResult
	// Warmup marks a request that asks for no output.
	Warmup bool
	// Compaction marks a request that the protocol says is to shorten the history.
	Compaction bool
}

// A ToolResult is what a tool gave back.
type ToolResult struct {
	// ID is the [ToolCall]'s. Protocols without ids give the Name.
	ID, Name string
	// Output is the start of the result's text.
	Output string
	// Failed is only known where the protocol has a mark for it.
	Failed bool
}

// DecodeRequest reads a request's plain body, or a WebSocket message. It
// passes over the history without parsing it, and gives what it can of a cut body.
func DecodeRequest(p Protocol, path string, body []byte) Request {
	r := Request{Compaction: strings.HasSuffix(path, compactPath)}
	history := r.readFields(gjson.ParseBytes(body))
	if _, rest, ok := strings.Cut(path, "/models/"); ok && r.Model == "" {
		model, _, _ := strings.Cut(rest, ":")
		r.Model = clip(model, maxLabel)
	}
	if p == OllamaNative && !history.IsObject() && history.Str == "" && !history.Get("0").Exists() {
		r.Warmup = true // it only loads the model
	}
	for _, item := range sinceLastAnswer(history) {
		r.readItem(item)
	}
	return r
}

// readFields returns the conversation, which each protocol names differently.
func (r *Request) readFields(body gjson.Result) (history gjson.Result) {
	for name, value := range body.ForEach {
		switch name.Str {
		case "model":
			r.Model = label(value)
		case "generate":
			r.Warmup = r.Warmup || value.Type == gjson.False
		case "max_tokens":
			r.Warmup = r.Warmup || value.Raw == "0"
		case "messages", "input", "contents":
			history = value
		case "prompt":
			if value.Type == gjson.String {
				history = value
			}
		case "request": // Code Assist's wrapping
			history = value.Get("contents")
		}
	}
	return history
}

// sinceLastAnswer returns the latest items that the client added after the model last spoke.
func sinceLastAnswer(history gjson.Result) []gjson.Result {
	if !history.IsArray() {
		return []gjson.Result{history}
	}
	var items []gjson.Result
	for _, item := range history.ForEach {
		items = append(items[max(len(items)-maxItems+1, 0):], item)
	}
	for i, item := range slices.Backward(items) {
		if isAnswer(item) {
			return items[i+1:]
		}
	}
	return items
}

// isAnswer reports whether an item of the history is the model's.
func isAnswer(item gjson.Result) bool {
	role, kind := item.Get("role").Str, item.Get("type").Str
	return role == "assistant" || role == "model" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
}

// readItem reads a message or an input item. No field has two meanings among the protocols.
func (r *Request) readItem(item gjson.Result) {
	role, kind := item.Get("role").Str, item.Get("type").Str
	switch {
	case item.Type == gjson.String:
		r.readContent(item)
	case kind == "compaction_trigger":
		r.Compaction, r.Prompt = true, ""
	case kind == "compaction":
		r.Prompt = "" // the messages before it are old ones, kept beside the summary
	case strings.HasSuffix(kind, "_call_output"):
		r.addResult(ToolResult{ID: label(item.Get("call_id")), Output: contentText(item.Get("output")), Failed: item.Get("status").Str == "failed"})
	case role == "tool":
		r.addResult(ToolResult{ID: label(item.Get("tool_call_id")), Name: label(item.Get("tool_name")), Output: contentText(item.Get("content"))})
	case role == "user", role == "function", role == "":
		r.readContent(item.Get("content"))
		r.readContent(item.Get("parts"))
	}
}

func (r *Request) readContent(content gjson.Result) {
	var said excerpt
	for _, part := range content.ForEach {
		if part.Get("type").Str == "tool_result" {
			r.addResult(ToolResult{ID: label(part.Get("tool_use_id")), Output: contentText(part.Get("content")), Failed: part.Get("is_error").Bool()})
		} else if result := part.Get("functionResponse"); result.IsObject() {
			response := result.Get("response")
			failure := textOrJSON(response.Get("error"))
			output := cmp.Or(failure, textOrJSON(response.Get("output")), response.Raw)
			r.addResult(ToolResult{ID: label(result.Get("id")), Name: label(result.Get("name")), Output: clip(output, maxText), Failed: failure != ""})
		} else if text := partText(part); !isInjected(text) {
			said.addLine(text)
		}
	}
	r.Prompt = cmp.Or(said.String(), r.Prompt)
}

func (r *Request) addResult(result ToolResult) {
	r.Prompt = ""
	if len(r.Results) < maxItems {
		r.Results = append(r.Results, result)
	}
}

// isInjected knows the context that agents send in a person's name: a text
// that is one element, named like <system-reminder> or <environment_context>.
func isInjected(text string) bool {
	text = strings.TrimSpace(text)
	tag, _, _ := strings.Cut(text, ">")
	name, ok := strings.CutPrefix(tag, "<")
	return ok && strings.ContainsAny(name, "-_") && strings.HasSuffix(text, "</"+name+">")
}
