package codex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

var (
	errMalformed = errors.New("the line is not a JSON object")
	errNoHeader  = errors.New("the rollout does not begin with its session")
)

// A parser turns one rollout into records. Its exported fields are its
// checkpoint, and stay small whatever the rollout's size.
type parser struct {
	Header  header      `json:"header"`
	Past    inheritance `json:"past,omitzero"`
	Turn    turn        `json:"turn,omitzero"`
	Meter   meter       `json:"meter,omitzero"`
	Pending []call      `json:"pending,omitempty"`
	// Scripts are the latest finished scripts, whose commands may still run.
	Scripts []call `json:"scripts,omitempty"`

	Model  string `json:"model,omitempty"`
	Window int64  `json:"window,omitempty"`
	// Policy is the approval policy, or empty if the user is never asked.
	Policy string `json:"policy,omitempty"`

	// Now is the time of the latest line that was understood, and Emitted
	// the number of records so far.
	Now     time.Time `json:"now,omitzero"`
	Emitted int       `json:"emitted,omitempty"`
	// Calls is the number of model calls that were given an id.
	Calls int `json:"calls,omitempty"`

	// usageOnly passes over what bears on no model call or root session record.
	usageOnly bool
	records   []event.Record
}

func newParser() tail.Parser { return new(parser) }

// Parse implements [tail.Parser].
func (p *parser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	line = bytes.TrimSpace(line)
	if !bytes.HasPrefix(line, []byte("{")) || !bytes.HasSuffix(line, []byte("}")) {
		return records, errMalformed
	}
	kind := gjson.GetBytes(line, "type").Str
	switch {
	case kind == "event_msg" || kind == "response_item":
		kind += "/" + gjson.GetBytes(line, "payload.type").Str
	case p.Header.Bare:
		kind = "response_item/" + kind
	case kind == "" && p.Header.Thread == "":
		kind = "session_meta"
	}
	handle := p.handler(kind)
	if handle == nil || (p.usageOnly && !p.Past.Open && isContent(kind)) {
		return records, nil
	}
	if !gjson.ValidBytes(line) {
		return records, errMalformed
	}

	payload := gjson.GetBytes(line, "payload") // a copy, so nothing below shares the line
	if !payload.Exists() {
		payload = gjson.ParseBytes(line)
		p.Header.Bare = p.Header.Bare || (kind == "session_meta" && payload.Get("id").Str != "")
	}
	before := p.Now
	if now, err := time.Parse(time.RFC3339, gjson.GetBytes(line, "timestamp").Str); err == nil {
		p.Now = now
	}
	if p.Header.Thread == "" && kind != "session_meta" {
		return records, errNoHeader
	}
	if p.inherited(kind, line, payload) {
		return records, nil
	}
	p.Turn.LastSeen = before
	return p.collect(records, func() { handle(p, payload) }), nil
}

// isContent reports whether a kind of line holds only messages or tools' work.
func isContent(kind string) bool {
	return strings.HasPrefix(kind, "response_item/") || kind == "event_msg/item_completed" || kind == "world_state" || strings.HasSuffix(kind, "_end")
}

// handler returns nil for the many kinds of line that tell amp nothing.
func (p *parser) handler(kind string) func(*parser, gjson.Result) {
	switch kind {
	case "session_meta":
		return (*parser).sessionMeta
	case "turn_context":
		return (*parser).settings
	case "event_msg/thread_settings_applied":
		return func(p *parser, v gjson.Result) { p.settings(v.Get("thread_settings")) }
	case "event_msg/thread_name_updated":
		return func(p *parser, v gjson.Result) { p.describe(event.SessionInfo{Title: v.Get("thread_name").Str}) }
	case "event_msg/task_started", "event_msg/turn_started":
		return (*parser).turnStarted
	case "event_msg/task_complete", "event_msg/turn_complete":
		return (*parser).turnComplete
	case "event_msg/turn_aborted":
		return (*parser).turnAborted
	case "event_msg/error", "event_msg/stream_error":
		return (*parser).errorEvent
	case "event_msg/user_message":
		return func(p *parser, v gjson.Result) { p.prompt("", v.Get("message").Str) }
	case "event_msg/agent_message":
		return func(p *parser, v gjson.Result) { p.reply("", v.Get("message").Str) }
	case "event_msg/item_completed":
		return (*parser).itemCompleted
	case "event_msg/exec_command_end", "event_msg/patch_apply_end", "event_msg/mcp_tool_call_end":
		return func(p *parser, v gjson.Result) { p.actionEnded(v.Get("call_id").Str, v, p.Now) }
	case "event_msg/sub_agent_activity":
		return func(p *parser, v gjson.Result) { p.subagentActivity(v.Get("event_id").Str, v) }
	case "event_msg/token_count":
		return (*parser).tokenCount
	case "token_usage_record":
		return (*parser).usageRecord
	case "world_state":
		return (*parser).worldState
	case "compacted":
		return (*parser).compacted
	case "response_item/function_call", "response_item/custom_tool_call", "response_item/local_shell_call", "response_item/tool_search_call":
		return (*parser).toolCall
	case "response_item/function_call_output", "response_item/custom_tool_call_output", "response_item/tool_search_output":
		return (*parser).toolOutput
	case "response_item/web_search_call":
		return (*parser).webSearch
	case "response_item/message":
		if !p.Turn.Marked {
			return (*parser).unmarkedMessage
		}
	}
	return nil
}

// collect appends to records all that step emits.
func (p *parser) collect(records []event.Record, step func()) []event.Record {
	p.records = records
	step()
	records, p.records = p.records, nil
	return records
}

// emit completes r with whose it is and, unless it says so itself, when.
func (p *parser) emit(r event.Record) {
	r.Session, r.Source = session(p.Header.Root), event.SourceFile
	// No person writes the prompts of a helper, even of one with no parent.
	if r.Subagent == "" && (p.Header.isSubagent() || p.Header.Helper && r.Kind == event.KindPrompt) {
		r.Subagent = p.Header.Thread
	}
	if r.Start.IsZero() {
		r.Start = p.Now
	}
	p.Emitted++
	p.records = append(p.records, r)
}

// idOr returns id, or for a format without ids one that is the same on every
// reading and unlike any other file's.
func (p *parser) idOr(id string) string {
	if id != "" {
		return id
	}
	return fmt.Sprintf("%s-%d-%d", p.Header.Thread, p.Now.UnixMilli(), p.Emitted)
}

func (p *parser) itemCompleted(payload gjson.Result) {
	item := payload.Get("item")
	id := field(item, "id")
	switch item.Get("type").Str {
	case "UserMessage":
		p.prompt(id, joinText(item.Get("content")))
	case "AgentMessage":
		p.reply(id, joinText(item.Get("content")))
	case "CommandExecution", "FileChange", "McpToolCall", "CollabAgentToolCall", "DynamicToolCall":
		started := event.Millis(payload.Get("started_at_ms").Int()).Time()
		p.actionEnded(id, item, cmp.Or(started, p.Now))
	case "SubAgentActivity":
		p.subagentActivity(id, item)
	}
}

// unmarkedMessage reads a message in a rollout with no turn markers. Events
// carry the text, except in the oldest format, where only its tag tells
// injected context from a prompt.
func (p *parser) unmarkedMessage(message gjson.Result) {
	role, text := message.Get("role").Str, joinText(message.Get("content"))
	p.Turn.Answered = p.Turn.Answered || role == "assistant"
	switch {
	case !p.Header.Bare:
	case role == "assistant":
		p.reply("", text)
	case role == "user" && !strings.HasPrefix(text, "<environment_context>") && !strings.HasPrefix(text, "<user_instructions>"):
		p.prompt("", text)
	}
}

// worldState tells of the MCP servers whose tools the model can search for, which no request lists as tools.
func (p *parser) worldState(payload gjson.Result) {
	for namespace := range payload.Get("state.tools").ForEach {
		if server := event.MCPServerOf(namespace.Str); server != "" {
			p.emit(event.MCPServerNote(server))
		}
	}
}

func session(id string) event.Session { return event.Session{Agent: Type, ID: id} }

// field returns the first of the named strings that v has. It is a copy, so
// that keeping it does not keep a line of megabytes.
func field(v gjson.Result, paths ...string) string {
	for _, path := range paths {
		if s := v.Get(path).Str; s != "" {
			return strings.Clone(s)
		}
	}
	return ""
}

// texts returns a string, or the text in each of a list of content parts.
func texts(content gjson.Result) []string {
	var parts []string
	for _, part := range content.Array() {
		if text := cmp.Or(part.Str, part.Get("text").Str); text != "" {
			parts = append(parts, text)
		}
	}
	return parts
}

func joinText(content gjson.Result) string { return strings.Join(texts(content), "\n") }
