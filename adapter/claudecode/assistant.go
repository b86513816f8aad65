package claudecode

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// syntheticModel is the model of a message that Claude Code wrote itself.
const syntheticModel = "<synthetic>"

// A response is the message of an assistant line. A response of several
// blocks takes a line for each, with the same id and the usage so far.
type response struct {
	id, model, stopReason string
	content, usage        value
}

func (r *response) set(key string, v value) bool {
	switch key {
	case "id":
		r.id = v.str()
	case "model":
		r.model = v.str()
	case "stop_reason":
		r.stopReason = v.str()
	case "content":
		r.content = v
	case "usage":
		r.usage = v
	}
	return true
}

func (p *parser) assistant() {
	l := &p.line
	var r response
	l.message.members(r.set)
	if l.apiError {
		p.endTurn(event.Failed, contentText(r.content))
		return
	}
	if r.model == syntheticModel || !l.message.isObject() {
		return
	}
	p.Fork.answeredIn(p.statedOrigin())

	call, iterations := p.callOf(&r)
	p.describeModel(call)

	t := p.turn()
	if id := cmp.Or(r.id, l.requestID, l.uuid); id != t.Message || id == "" {
		t.Message, t.Tools = strings.Clone(id), t.Tools[:0]
		p.openTurn(false)
	}
	p.addCall(t.Message, call)
	p.addIterations(t.Message, call, iterations)
	if p.usageOnly {
		return
	}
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

// A decoded is the latest call with the text of its usage, which the other
// lines of a response mostly repeat.
type decoded struct {
	usage []byte
	call  *event.ModelCall
}

func (p *parser) callOf(r *response) (*event.ModelCall, value) {
	l, last := &p.line, &p.decoded
	if c := last.call; c != nil && string(last.usage) == string(r.usage) && c.RequestID == l.requestID && c.Model == r.model && c.Branch == l.gitBranch() {
		return c, ""
	}
	call, iterations := decodeUsage(r.usage)
	call.RequestID, call.Model, call.Branch = strings.Clone(l.requestID), strings.Clone(r.model), strings.Clone(l.gitBranch())
	if !strings.Contains(string(iterations), `"advisor_message"`) && !strings.Contains(string(iterations), `"compaction"`) {
		last.usage, last.call = append(last.usage[:0], r.usage...), call
	}
	return call, iterations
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

// addIterations adds the calls that the provider made on the way, to an advisor
// model or to compact the history, under the ids that the proxy gives them. The
// other iterations are already part of the response's usage.
func (p *parser) addIterations(id string, own *event.ModelCall, iterations value) {
	seen := map[string]int{}
	for iteration := range iterations.elements {
		var purpose string
		switch iteration.member("type").str() {
		case "advisor_message":
			purpose = "advisor"
		case "compaction":
			purpose = "compaction"
		default:
			continue
		}
		seen[purpose]++
		call, _ := decodeUsage(iteration)
		call.Model, call.Purpose = cmp.Or(iteration.member("model").text(), own.Model), purpose
		call.Branch = own.Branch
		p.addCall(id+":"+purpose+":"+strconv.Itoa(seen[purpose]), call)
	}
}

// addContent adds a line's tool calls and text, and reports whether it has a
// text block and no call.
func (p *parser) addContent(content value) bool {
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
			texts = append(texts, b.text.text())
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
		p.addToolCall(&block{id: id, name: l.get("name").Str, input: value(l.get("input").Raw)}, "")
	}
}

func (p *parser) addToolCall(b *block, parent string) {
	if b.id == "" {
		return
	}
	t, id := p.turn(), strings.Clone(b.id)
	t.Tools = append(t.Tools, id)
	p.add(event.Record{Kind: event.KindToolCall, ID: id, Parent: parent, Name: strings.Clone(b.name),
		Tool: &event.ToolUse{Input: strings.Clone(string(b.input)), Summary: toolinput.Summary(string(b.input))}})
	switch b.name {
	case "AskUserQuestion":
		p.infer(event.Waiting, event.ReasonQuestion)
	case "ExitPlanMode":
		p.infer(event.Waiting, event.ReasonPermission)
	}
}

// decodeUsage converts Anthropic's usage, whose buckets are already disjoint.
func decodeUsage(usage value) (call *event.ModelCall, iterations value) {
	call = &event.ModelCall{Provider: "anthropic"}
	if !usage.isObject() {
		return call, iterations
	}
	var tokens event.Tokens
	var write5m int64
	for key, v := range usage.members {
		switch key {
		case "input_tokens":
			tokens.Input = v.count()
		case "cache_read_input_tokens":
			tokens.CacheRead = v.count()
		case "cache_creation_input_tokens":
			tokens.CacheWrite = v.count()
		case "cache_creation":
			tokens.CacheWrite1h = v.member("ephemeral_1h_input_tokens").count()
			write5m = v.member("ephemeral_5m_input_tokens").count()
		case "output_tokens":
			tokens.Output = v.count()
		case "output_tokens_details":
			tokens.Reasoning = v.member("thinking_tokens").count()
		case "server_tool_use":
			call.WebSearches = v.member("web_search_requests").count()
		case "service_tier":
			call.ServiceTier = v.text()
		case "speed":
			call.Speed = v.text()
		case "inference_geo":
			call.Region = v.text()
		case "iterations":
			iterations = v
		}
	}
	tokens.CacheWrite = cmp.Or(tokens.CacheWrite, write5m+tokens.CacheWrite1h)
	tokens.CacheWrite1h = min(tokens.CacheWrite1h, tokens.CacheWrite)
	call.Tokens = &tokens
	return call, iterations
}
