package provider

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// readGemini reads a GenerateContentResponse, of which a stream has several.
func (r *reply) readGemini(e gjson.Result) {
	if wrapped := e.Get("response"); wrapped.IsObject() { // by Code Assist
		e = wrapped
	}
	setLabel(&r.known.ID, e.Get("responseId"))
	setLabel(&r.known.Call.Model, e.Get("modelVersion"))
	for _, candidate := range e.Get("candidates").ForEach {
		if candidate.Get("index").Int() == 0 {
			r.geminiCandidate(candidate)
		}
	}
	if e.Get("promptFeedback.blockReason").Str != "" {
		r.known.Stop, r.done = Refusal, true
	}
	// Vertex sends a usageMetadata with no counts until the last chunk.
	if usage := e.Get("usageMetadata"); usage.Get("promptTokenCount").Exists() {
		thoughts := count(usage.Get("thoughtsTokenCount"))
		r.known.Call.Tokens = withoutCache(event.Tokens{
			Input:     count(usage.Get("promptTokenCount")) + count(usage.Get("toolUsePromptTokenCount")),
			CacheRead: count(usage.Get("cachedContentTokenCount")),
			Output:    count(usage.Get("candidatesTokenCount")) + thoughts,
			Reasoning: thoughts,
		})
	}
}

func (r *reply) geminiCandidate(candidate gjson.Result) {
	for _, part := range candidate.Get("content.parts").ForEach {
		r.hasOutput = true
		if call := part.Get("functionCall"); call.IsObject() {
			r.addCall(call.Get("id"), call.Get("name"), call.Get("args"))
		} else if !part.Get("thought").Bool() {
			r.say(part.Get("text").Str)
		}
	}
	switch reason := candidate.Get("finishReason").Str; reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL":
		r.known.Error, r.done = cmp.Or(label(candidate.Get("finishMessage")), clip(reason, maxLabel)), true
	default:
		r.known.Stop, r.done = stopOf(reason), true
	}
}
