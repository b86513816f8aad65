package provider

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// A Decoder reads one response. It is not safe for concurrent use.
type Decoder struct {
	frames framer
	read   func(event gjson.Result)
	// failure is the status, if it is one of failure.
	failure string
	reply
}

// A reply is what a protocol's reader fills in. Readers replace what known
// points to and never change it, so a Response stays as it was returned.
type reply struct {
	known           Response
	text            excerpt
	calls           []*toolCall
	hasOutput, done bool
}

// A toolCall is a call whose input may still be coming.
type toolCall struct {
	index    int64
	id, name string
	input    excerpt
	whole    bool
}

// NewDecoder returns a decoder for a response with this status and header,
// which may be nil. It keeps nothing of the header.
func NewDecoder(p Protocol, status int, h http.Header) *Decoder {
	d := &Decoder{}
	d.frames.emit = d.decode
	d.known.RequestID = clip(cmp.Or(h.Get("Request-Id"), h.Get("X-Request-Id"), h.Get("X-Oai-Request-Id")), maxLabel)
	d.known.Call.Provider, d.known.Call.RequestID = string(p.vendor()), d.known.RequestID
	d.known.Quota = QuotaOf(h)
	if status >= http.StatusBadRequest {
		d.failure = strings.TrimSpace("HTTP " + strconv.Itoa(status) + " " + http.StatusText(status))
	}
	switch p {
	case AnthropicMessages:
		d.read = (&messagesReader{reply: &d.reply}).read
	case OpenAIResponses:
		d.read = (&responsesReader{reply: &d.reply}).read
	case Gemini:
		d.read = d.readGemini
	case OllamaNative:
		d.read = d.readOllama
	default:
		d.read = d.readChat
	}
	return d
}

// Write takes the next piece of the decompressed body, split anywhere: SSE,
// NDJSON, a JSON array or one JSON object. It never fails.
func (d *Decoder) Write(plain []byte) (int, error) {
	d.frames.write(plain)
	return len(plain), nil
}

// Event takes one whole JSON event, as in a WebSocket message.
func (d *Decoder) Event(data []byte) {
	d.frames.scan(data)
	d.frames.reset()
}

// HasOutput reports whether the first token has come, be it thinking, text or a tool call.
func (d *Decoder) HasOutput() bool { return d.hasOutput }

// Done reports whether the response's last event, or an error, has come.
func (d *Decoder) Done() bool { return d.done }

// Response returns what is known so far, with the usage of a cut stream but
// without its unfinished tool calls. Later input does not change the result.
func (d *Decoder) Response() Response {
	r := d.known
	r.Text, r.Skipped = d.text.String(), d.frames.skipped
	if r.Call.Tokens != nil {
		r.Call.Tokens = new(*r.Call.Tokens)
	}
	for _, call := range d.calls {
		if call.whole {
			input := cmp.Or(call.input.String(), "{}")
			r.ToolCalls = append(r.ToolCalls, ToolCall{ID: call.id, Name: call.name, Input: input, Summary: clip(toolinput.Summary(input), maxLabel)})
		}
	}
	switch r.Error = cmp.Or(r.Error, d.failure); {
	case r.Error != "":
		r.Stop = ""
	case r.Stop == EndTurn && len(r.ToolCalls) > 0:
		r.Stop = ToolUse // several protocols have one word for both
	}
	return r
}

func (d *Decoder) decode(data string) {
	if data == endOfStream {
		d.done = true
		return
	}
	e := gjson.Parse(data)
	d.read(e)
	d.fail(e.Get("error"))
	if d.known.Error == "" && (d.failure != "" || e.Get("type").Str == "error") {
		d.known.Error, d.done = cmp.Or(label(e.Get("message")), label(e.Get("detail")), d.failure, unexplained), true
	}
}

const unexplained = "the provider gave an error with no message"

// fail ends the reply if cause is an error, as a string or an object.
func (r *reply) fail(cause gjson.Result) {
	if cause.Str != "" || cause.IsObject() {
		r.known.Error = cmp.Or(label(cause), label(cause.Get("message")), label(cause.Get("type")), label(cause.Get("code")), unexplained)
		r.done = true
	}
}

func (r *reply) say(piece string) {
	r.hasOutput = r.hasOutput || piece != ""
	r.text.add(piece)
}

// beginCall returns a new call, which is left out of the reply past maxItems.
func (r *reply) beginCall(index int64, id, name gjson.Result) *toolCall {
	call := &toolCall{index: index, id: label(id), name: label(name)}
	if r.hasOutput = true; len(r.calls) < maxItems {
		r.calls = append(r.calls, call)
	}
	return call
}

func (r *reply) addCall(id, name, input gjson.Result) {
	call := r.beginCall(0, id, name)
	call.input.add(textOrJSON(input))
	call.whole = true
}

// openCall returns the latest unfinished call at an index of the stream, or nil.
func (r *reply) openCall(index int64) *toolCall {
	for _, call := range slices.Backward(r.calls) {
		if call.index == index && !call.whole {
			return call
		}
	}
	return nil
}

// stopOf translates the protocols' reasons, none of which has two meanings.
func stopOf(reason string) Stop {
	switch strings.ToLower(reason) {
	case "":
		return ""
	case "tool_use", "tool_calls", "function_call":
		return ToolUse
	case "max_tokens", "length", "max_output_tokens", "model_context_window_exceeded":
		return MaxTokens
	case "refusal", "content_filter", "safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety":
		return Refusal
	case "pause_turn", "compaction":
		return Paused
	}
	return EndTurn
}
