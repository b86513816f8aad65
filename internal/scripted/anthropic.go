package scripted

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func (p *Provider) serveMessages(w http.ResponseWriter, r *http.Request, body []byte) {
	request := gjson.ParseBytes(body)
	call := Call{
		Header:   r.Header,
		Body:     body,
		Session:  r.Header.Get("X-Claude-Code-Session-Id"),
		Subagent: r.Header.Get("X-Claude-Code-Agent-Id") != "",
		Model:    request.Get("model").String(),
	}
	conversation := messagesConversation(request)
	call.told = toldBetweenAnswers(conversation)
	step, side := messagesSideStep(request, conversation)
	if call.Side = side; !side {
		call.Prompt, step = p.nextStep(conversation)
	}
	call = p.receive(call, "msg_")
	if !p.released(r.Context(), call, step.hold) {
		return
	}

	w.Header().Set("Request-Id", call.RequestID)
	w.Header().Set("Anthropic-Ratelimit-Requests-Limit", "1000")
	w.Header().Set("Anthropic-Ratelimit-Requests-Remaining", "875")
	w.Header().Set("Anthropic-Ratelimit-Unified-Status", "allowed")
	w.Header().Set("Anthropic-Ratelimit-Unified-5h-Utilization", encode(QuotaPercent/100))
	w.Header().Set("Anthropic-Ratelimit-Unified-5h-Reset", encode(quotaReset()))
	switch {
	case step.action == fail:
		writeJSON(w, step.status, object{
			"type": "error", "request_id": call.RequestID,
			"error": object{"type": messagesErrorType(step.status), "message": step.text},
		})
	case request.Get("stream").Bool():
		p.streamMessage(r.Context(), serverSentEvents(w), call, step)
	case p.released(r.Context(), call, step.stall):
		tokens := messagesTokens(call)
		p.bill(call, tokens)
		writeJSON(w, http.StatusOK, message(call, contentBlocks(call, step), stopReason(step), tokens))
	}
}

func messagesConversation(request gjson.Result) []turn {
	var conversation []turn
	for _, m := range request.Get("messages").Array() {
		switch m.Get("role").String() {
		case "assistant":
			conversation = append(conversation, turn{answered: true})
		case "system":
			conversation = append(conversation, turn{told: stringsIn(m)})
		default:
			conversation = append(conversation, turn{text: textOf(m.Get("content")), told: stringsIn(m)})
		}
	}
	return conversation
}

// messagesSideStep recognises the calls that Claude Code keeps out of its transcript.
func messagesSideStep(request gjson.Result, conversation []turn) (Step, bool) {
	var last string
	for _, t := range conversation {
		last = cmp.Or(t.text, last)
	}
	switch schema := request.Get("output_config.format.schema"); {
	case schema.Exists():
		return titleFor(schema), true
	case strings.Contains(last, "TEXT ONLY") && strings.Contains(last, "<summary>"):
		return Reply("<summary>The script was followed.</summary>"), true
	case strings.Contains(last, "SUGGESTION MODE"), !request.Get("tools.0").Exists():
		return Reply("carry on"), true
	}
	return Step{}, false
}

func (p *Provider) streamMessage(ctx context.Context, send stream, call Call, step Step) {
	// A stream that is cut costs what its first event said.
	tokens := messagesTokens(call)
	opening := tokens
	opening.Output = 1
	p.bill(call, opening)
	send(object{"type": "message_start", "message": message(call, []object{}, nil, opening)})
	for i, block := range contentBlocks(call, step) {
		start, deltas := splitBlock(block)
		send(object{"type": "content_block_start", "index": i, "content_block": start})
		for _, delta := range deltas {
			send(object{"type": "content_block_delta", "index": i, "delta": delta})
		}
		send(object{"type": "content_block_stop", "index": i})
	}
	if !p.released(ctx, call, step.stall) {
		return
	}
	p.bill(call, tokens)
	send(object{"type": "message_delta", "delta": object{"stop_reason": stopReason(step)}, "usage": object{"output_tokens": tokens.Output}})
	send(object{"type": "message_stop"})
}

// messagesTokens has no reasoning, which the usage sent here does not tell apart.
func messagesTokens(call Call) event.Tokens {
	tokens := call.tokens()
	tokens.Reasoning = 0
	return tokens
}

func message(call Call, content []object, stopReason any, t event.Tokens) object {
	return object{
		"type": "message", "id": call.ResponseID, "role": "assistant", "model": call.Model,
		"content": content, "stop_reason": stopReason,
		"usage": object{
			"input_tokens":                t.Input,
			"cache_read_input_tokens":     t.CacheRead,
			"cache_creation_input_tokens": t.CacheWrite,
			"cache_creation": object{
				"ephemeral_5m_input_tokens": t.CacheWrite - t.CacheWrite1h,
				"ephemeral_1h_input_tokens": t.CacheWrite1h,
			},
			"output_tokens": t.Output,
		},
	}
}

func stopReason(step Step) string {
	if step.action == reply {
		return "end_turn"
	}
	return "tool_use"
}

// contentBlocks opens with thinking: Claude Code then writes two lines for the
// call, each with all its usage, as it does with a real model.
func contentBlocks(call Call, step Step) []object {
	use := func(name string, input object) object {
		return object{"type": "tool_use", "id": "toolu_" + call.ResponseID, "name": name, "input": input}
	}
	answer := object{"type": "text", "text": step.text}
	switch step.action {
	case run, runWithApproval:
		answer = use("Bash", object{"command": step.text})
	case useTool:
		answer = use(step.text, step.arguments)
	case ask:
		q := question(step.text)
		q["multiSelect"] = false
		answer = use("AskUserQuestion", object{"questions": []object{q}})
	case delegate:
		answer = use("Agent", object{"description": "Scripted task", "prompt": step.text, "subagent_type": "general-purpose", "run_in_background": false})
	}
	return []object{{"type": "thinking", "thinking": thought, "signature": "signed" + call.ResponseID}, answer}
}

// splitBlock turns a content block into its empty start and the deltas that fill it.
func splitBlock(block object) (start object, deltas []object) {
	start = maps.Clone(block)
	switch block["type"] {
	case "thinking":
		start["thinking"], start["signature"] = "", ""
		return start, []object{
			{"type": "thinking_delta", "thinking": block["thinking"]},
			{"type": "signature_delta", "signature": block["signature"]},
		}
	case "tool_use":
		start["input"] = object{}
		return start, []object{{"type": "input_json_delta", "partial_json": encode(block["input"])}}
	default:
		start["text"] = ""
		return start, []object{{"type": "text_delta", "text": block["text"]}}
	}
}

func messagesErrorType(status int) string {
	switch {
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status >= http.StatusInternalServerError:
		return "api_error"
	default:
		return "invalid_request_error"
	}
}
