package kimicode

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
	"github.com/agent-monitor-proxy/amp/internal/responseid"
)

// A pythonParser reads a journal of the Python CLI, in which a subagent's
// messages are wrapped in its parent's.
type pythonParser struct {
	sessionID, project string

	Described bool
	// Interrupted is set from a step that was cut short until the next begins.
	Interrupted bool
}

// Parse implements [tail.Parser].
func (p *pythonParser) Parse(raw []byte, records []event.Record) ([]event.Record, error) {
	if !isObject(raw) {
		return records, errNotObject
	}
	line := gjson.ParseBytes(raw)
	message, subagent := line.Get("message"), ""
	if message.Get("type").Str == "SubagentEvent" {
		wrapper := message.Get("payload")
		message = wrapper.Get("event")
		subagent = cmp.Or(wrapper.Get("agent_id").Str, wrapper.Get("parent_tool_call_id").Str, wrapper.Get("task_tool_call_id").Str)
	}
	at := time.UnixMicro(int64(math.Round(line.Get("timestamp").Float() * 1e6)))
	r := p.read(message.Get("type").Str, message.Get("payload"), subagent, fmt.Sprintf("%s:%d", subagent, at.UnixMicro()))
	if r.Kind == "" {
		return records, nil
	}
	if at.Unix() <= 0 {
		return records, errNoTime
	}
	session := event.Session{ID: p.sessionID}
	if !p.Described {
		p.Described = true
		records = append(records, event.Record{
			Kind: event.KindSession, Session: session, Source: event.SourceFile, Start: at, Info: &event.SessionInfo{Project: p.project},
		})
	}
	r.Session, r.Subagent, r.Source = session, subagent, event.SourceFile
	if r.Kind == event.KindToolCall && r.Outcome != "" {
		r.End = at
	} else {
		r.Start = at
	}
	return append(records, r), nil
}

// read returns a message's record, or one with no Kind.
func (p *pythonParser) read(messageType string, payload gjson.Result, subagent, lineID string) event.Record {
	switch messageType {
	case "TurnBegin", "SteerInput":
		if text := hookformat.PartsText(payload.Get("user_input")); !isSlashCommand(text) {
			return event.Record{Kind: event.KindPrompt, ID: lineID, Text: text}
		}
	case "StepBegin", "ApprovalResponse", "ApprovalRequestResolved":
		if messageType == "StepBegin" && subagent == "" {
			p.Interrupted = false
		}
		return working()
	case "ContentPart":
		if text := payload.Get("text").Str; strings.TrimSpace(text) != "" {
			return event.Record{Kind: event.KindReply, ID: lineID, Text: text}
		}
	case "ToolCall":
		return toolCall(toolID(subagent, payload.Get("id").Str), payload.Get("function.name").Str, payload.Get("function.arguments").Str)
	case "ToolResult":
		value := payload.Get("return_value")
		output, failed := hookformat.PartsText(value.Get("output")), value.Get("is_error").Bool()
		if failed || output == "" {
			output += value.Get("message").Str
		}
		return toolResult(toolID(subagent, payload.Get("tool_call_id").Str), output, failed)
	case "StatusUpdate":
		return pythonModelCall(payload, lineID)
	case "ApprovalRequest":
		return wait{ToolID: toolID(subagent, payload.Get("tool_call_id").Str), Tool: payload.Get("sender").Str, Reason: event.ReasonPermission}.status()
	case "QuestionRequest":
		return wait{ToolID: toolID(subagent, payload.Get("tool_call_id").Str), Reason: event.ReasonQuestion}.status()
	case "CompactionEnd":
		return event.Record{Kind: event.KindNote, ID: lineID, Name: event.NoteCompaction}
	case "StepInterrupted":
		p.Interrupted = p.Interrupted || subagent == ""
		return event.Record{Kind: event.KindTurnEnd, ID: lineID, Outcome: event.Interrupted}
	case "TurnEnd":
		if !p.Interrupted || subagent != "" {
			return event.Record{Kind: event.KindTurnEnd, ID: lineID, Outcome: event.Succeeded}
		}
	}
	return event.Record{}
}

func pythonModelCall(status gjson.Result, lineID string) event.Record {
	usage, id := status.Get("token_usage"), responseid.Key(status.Get("message_id").Str)
	if !usage.IsObject() && id == "" {
		return event.Record{}
	}
	paths := follow.TokenPaths{Input: "input_other", Output: "output", CacheRead: "input_cache_read", CacheWrite: "input_cache_creation"}
	call := &event.ModelCall{Tokens: paths.Read(usage), LocalID: id == ""}
	return event.Record{Kind: event.KindModelCall, ID: cmp.Or(id, localID(lineID)), Call: call}
}

// isSlashCommand tells "/compact" from a prompt that begins with a path.
func isSlashCommand(text string) bool {
	word, _, _ := strings.Cut(text, " ")
	return strings.LastIndex(word, "/") == 0
}
