package claudecode

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// syntheticModel is the model of a message that Claude Code wrote itself.
const syntheticModel = "<synthetic>"

// A response is the message of an assistant line. A response of several
// blocks takes a line for each, with the same id and the usage so far.
type response struct {
	id, model, stopReason string
	content, usage        gjson.Result
}

func (r *response) set(key, value gjson.Result) bool {
	switch key.Str {
	case "id":
		r.id = value.Str
	case "model":
		r.model = value.Str
	case "stop_reason":
		r.stopReason = value.Str
	case "content":
		r.content = value
	case "usage":
		r.usage = value
	}
	return true
}

func (p *parser) assistant() {
	l := &p.line
	var r response
	l.message.ForEach(r.set)
	if l.apiError {
		p.endTurn(event.Failed, contentText(r.content))
		return
	}
	if r.model == syntheticModel || !l.message.IsObject() {
		return
	}
	p.Fork.answeredIn(p.statedOrigin())

	call, iterations := decodeUsage(r.usage)
	call.RequestID, call.Model = strings.Clone(l.requestID), strings.Clone(r.model)
	p.describeModel(call)

	t := p.turn()
	if id := cmp.Or(r.id, l.requestID, l.uuid); id != t.Message || id == "" {
		t.Message, t.Tools = strings.Clone(id), t.Tools[:0]
		p.openTurn(false)
	}
	p.addCall(t.Message, call)
	p.addAdvice(t.Message, iterations)
	replied := p.addContent(r.content)

	// A stream that an error cut off also says end_turn, but still has the
	// count of one token that it began with.
	cutOff := call.Tokens != nil && call.Tokens.Output == 1
	switch {
	case !t.Open:
	case r.stopReason == "refusal":
		p.endTurn(event.Failed, "The model declined to answer.")
	case replied && !cutOff && (r.stopReason == "end_turn" || r.stopReason == "stop_sequence"):
		p.endTurn(event.Succeeded, "")
	}
}

func (p *parser) describeModel(call *event.ModelCall) {
	info, promptTokens := p.surroundings(), int64(0)
	if call.Tokens != nil {
		promptTokens = call.Tokens.Prompt()
	}
	model := call.Model
	if strings.HasSuffix(p.line.requestedModel, longSuffix) {
		model += longSuffix
	}
	p.describe(withModel(info, model, promptTokens))
}

func (p *parser) addCall(id string, call *event.ModelCall) {
	start, end := p.turn().Asked, p.line.at
	if start.IsZero() || start.After(end) {
		start = end
	}
	p.add(event.Record{Kind: event.KindModelCall, ID: id, Start: start, End: end, Call: call})
}

// addAdvice adds the calls that the provider made to an advisor model. The
// other iterations are already part of the response's usage.
func (p *parser) addAdvice(id string, iterations gjson.Result) {
	n := 0
	iterations.ForEach(func(_, iteration gjson.Result) bool {
		if iteration.Get("type").Str == "advisor_message" {
			n++
			call, _ := decodeUsage(iteration)
			call.Model, call.Purpose = textOf(iteration.Get("model")), "advisor"
			p.addCall(id+":advisor:"+strconv.Itoa(n), call)
		}
		return true
	})
}

// addContent adds a line's tool calls and text, and reports whether it has a
// text block and no call.
func (p *parser) addContent(content gjson.Result) bool {
	t := p.turn()
	var texts []string
	called := false
	addText := func() {
		if text := strings.Join(texts, "\n"); strings.TrimSpace(text) != "" && !called {
			p.add(event.Record{Kind: event.KindReply, ID: p.line.id(), Parent: t.Message, Text: text})
		}
	}
	eachBlock(content, func(b *block) {
		switch b.kind {
		case "text":
			texts = append(texts, textOf(b.text))
		case "tool_use":
			addText()
			called = true
			p.addToolCall(b, t.Message)
		}
	})
	addText()
	return len(texts) > 0 && !called
}

// callStarted reports a tool that began while its response was still
// streaming, and so before the response's lines are written.
func (p *parser) callStarted() {
	l := &p.line
	if id := l.get("toolUseId").Str; !slices.Contains(p.turn().Tools, id) {
		p.addToolCall(&block{id: id, name: l.get("name").Str, input: l.get("input")}, "")
	}
}

func (p *parser) addToolCall(b *block, parent string) {
	if b.id == "" {
		return
	}
	t, id := p.turn(), strings.Clone(b.id)
	t.Tools = append(t.Tools, id)
	p.add(event.Record{Kind: event.KindToolCall, ID: id, Parent: parent, Name: strings.Clone(b.name),
		Tool: &event.ToolUse{Input: strings.Clone(b.input.Raw), Summary: toolinput.Summary(b.input.Raw)}})
	switch b.name {
	case "AskUserQuestion":
		p.infer(event.Waiting, event.ReasonQuestion)
	case "ExitPlanMode":
		p.infer(event.Waiting, event.ReasonPermission)
	}
}

// decodeUsage converts Anthropic's usage, whose buckets are already disjoint.
func decodeUsage(usage gjson.Result) (call *event.ModelCall, iterations gjson.Result) {
	call = &event.ModelCall{Provider: "anthropic"}
	if !usage.IsObject() {
		return call, iterations
	}
	var tokens event.Tokens
	var write5m int64
	count := func(value gjson.Result) int64 { return max(value.Int(), 0) }
	usage.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "input_tokens":
			tokens.Input = count(value)
		case "cache_read_input_tokens":
			tokens.CacheRead = count(value)
		case "cache_creation_input_tokens":
			tokens.CacheWrite = count(value)
		case "cache_creation":
			tokens.CacheWrite1h = count(value.Get("ephemeral_1h_input_tokens"))
			write5m = count(value.Get("ephemeral_5m_input_tokens"))
		case "output_tokens":
			tokens.Output = count(value)
		case "output_tokens_details":
			tokens.Reasoning = count(value.Get("thinking_tokens"))
		case "server_tool_use":
			call.WebSearches = count(value.Get("web_search_requests"))
		case "service_tier":
			call.ServiceTier = textOf(value)
		case "speed":
			call.Speed = textOf(value)
		case "inference_geo":
			call.Region = textOf(value)
		case "iterations":
			iterations = value
		}
		return true
	})
	tokens.CacheWrite = cmp.Or(tokens.CacheWrite, write5m+tokens.CacheWrite1h)
	tokens.CacheWrite1h = min(tokens.CacheWrite1h, tokens.CacheWrite)
	call.Tokens = &tokens
	return call, iterations
}
