package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A form turns a JSON string into what a protocol takes as a person's words.
type form func(quoted string) string

func asBlock(q string) string   { return `,{"type":"text","text":` + q + `}` }
func asMessage(q string) string { return `,{"role":"user","content":` + q + `}` }
func asContent(q string) string { return `,{"role":"user","parts":[{"text":` + q + `}]}` }
func asItem(q string) string {
	return `,{"type":"message","role":"user","content":[{"type":"input_text","text":` + q + `}]}`
}
func asParagraph(q string) string { return `\n\n` + q[1:len(q)-1] }

// A place is where a hint can stand: after a tool's result or a person's words.
type place struct {
	// name is a result's id or else a digest, and its count if it is a repeat.
	name     string
	isResult bool
	hasID    bool
	// end is the offset of the hint.
	end  int
	form form
	// open, put at start, makes a bare string the first of a list.
	open  string
	start int
}

// A history is the places in a request.
type history struct {
	places map[string]*place
	counts map[string]int
	// newest is the last result since the model spoke, or else the last words.
	newest   *place
	answered bool
	// results is the latest unbroken run of them, which no hint may split.
	results []*place
	// chain stands for the earlier part of the history, if the provider keeps that.
	chain string
}

// chainMark joins a digest to the chain in which it was counted. The same words
// in another link of the chain are another place.
const chainMark = " after "

func (h *history) anchorOf(p *place) string {
	if p.hasID || h.chain == "" {
		return p.name
	}
	return p.name + chainMark + h.chain
}

func (h *history) find(anchor string) *place {
	name, _, _ := strings.Cut(anchor, chainMark)
	if p := h.places[name]; p != nil && (h.chain == "" || h.anchorOf(p) == anchor) {
		return p
	}
	return nil
}

func (h *history) read(p Protocol, body gjson.Result) {
	h.places, h.counts = map[string]*place{}, map[string]int{}
	switch p {
	case AnthropicMessages:
		if thread := body.Get("thread"); thread.Get("type").Str == "continue" {
			h.chain = digest(thread.Raw)
		}
		h.readList(body.Get("messages"), h.readBlocks)
	case OpenAIResponses:
		h.chain = body.Get("previous_response_id").Str
		input := body.Get("input")
		if input.Type == gjson.String {
			h.addString(input, `[{"role":"user","content":`, asItem)
		}
		h.readList(input, func(item gjson.Result) { h.readMessage(item, asItem) })
	case Gemini:
		h.readList(body.Get("contents"), h.readParts)
		h.readList(body.Get("request.contents"), h.readParts)
	case OllamaNative, OpenAIChat:
		h.readList(body.Get("messages"), func(item gjson.Result) { h.readMessage(item, asMessage) })
		// A prompt that is to be continued, not answered, has no place for other words.
		prompt := body.Get("prompt")
		if p == OllamaNative && prompt.Str != "" && !body.Get("raw").Bool() && body.Get("suffix").Str == "" {
			h.add(&place{end: endOf(prompt) - 1, form: asParagraph}, "", prompt)
		}
	}
}

func (h *history) readList(list gjson.Result, read func(gjson.Result)) {
	if !list.IsArray() {
		return
	}
	for _, item := range list.ForEach {
		switch {
		case !item.IsObject():
		case isAnswer(item):
			h.answered, h.results = true, nil
		default:
			read(item)
		}
	}
}

// readBlocks reads an Anthropic message, whose hints go inside it.
func (h *history) readBlocks(message gjson.Result) {
	if message.Get("role").Str != "user" {
		return
	}
	content := message.Get("content")
	if content.Type == gjson.String {
		h.addString(content, `[{"type":"text","text":`, asBlock)
	}
	h.readList(content, func(block gjson.Result) {
		p := &place{isResult: block.Get("type").Str == "tool_result", end: endOf(block), form: asBlock}
		h.add(p, block.Get("tool_use_id").Str, block)
	})
}

// readMessage reads a chat message or a Responses item.
func (h *history) readMessage(item gjson.Result, f form) {
	role := item.Get("role").Str
	isResult := role == "tool" || role == "function" || strings.HasSuffix(item.Get("type").Str, "_output")
	if isResult || role == "user" {
		id := cmp.Or(item.Get("tool_call_id").Str, item.Get("call_id").Str)
		h.add(&place{isResult: isResult, end: endOf(item), form: f}, id, item.Get("content"))
	}
}

// readParts reads a Gemini turn. A hint is a turn of its own, since the one
// that answers calls must have as many parts as there were calls.
func (h *history) readParts(turn gjson.Result) {
	parts := turn.Get("parts")
	result := parts.Get("0.functionResponse")
	p := &place{isResult: result.Exists(), end: endOf(turn), form: asContent}
	if p.isResult {
		parts = result.Get("response")
	}
	h.add(p, result.Get("id").Str, parts)
}

func (h *history) addString(text gjson.Result, open string, f form) {
	h.add(&place{start: text.Index, open: open, end: endOf(text), form: f}, "", text)
}

// add names a place by its id, or else by its text alone: clients move cache
// marks, and send the same words as a string or as a list.
func (h *history) add(p *place, id string, content gjson.Result) {
	if p.name, p.hasID = id, id != ""; !p.hasID {
		p.name = digest(strings.TrimSpace(cmp.Or(partText(content), contentText(content))))
	}
	h.counts[p.name]++
	if count := h.counts[p.name]; count > 1 {
		p.name += " #" + strconv.Itoa(count)
	}
	h.places[p.name] = p

	if p.isResult || h.answered || h.newest == nil || !h.newest.isResult {
		h.newest, h.answered = p, false
	}
	if !p.isResult {
		h.results = nil
		return
	}
	h.results = append(h.results[max(len(h.results)-maxItems, 0):], p)
	for _, earlier := range h.results {
		earlier.end = p.end
	}
}

func endOf(value gjson.Result) int { return value.Index + len(value.Raw) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "text:" + hex.EncodeToString(sum[:8])
}
