// Package hookformat reads the hook payloads that Claude Code introduced and
// other agents have taken up: one JSON object, named by hook_event_name.
//
// Every record but a wait is a fallback, since an agent's files tell the rest
// better. An adapter changes what it knows to be otherwise.
package hookformat

import (
	"cmp"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Payload is the top-level fields of a hook's JSON.
type Payload map[string]gjson.Result

// Parse splits a JSON object into its fields.
func Parse(text []byte) Payload { return gjson.ParseBytes(text).Map() }

// Text returns the first of the named strings that is not empty. It is a copy,
// so that keeping it does not keep the payload.
func (p Payload) Text(names ...string) string {
	for _, name := range names {
		if text := p[name].Str; text != "" {
			return strings.Clone(text)
		}
	}
	return ""
}

// Hook returns what the payload tells. An unknown event only describes the session.
func (p Payload) Hook() adapter.Hook {
	h := adapter.Hook{
		Event:    p.Text("hook_event_name"),
		Origin:   adapter.Origin{SessionID: p.Text("session_id"), Project: p.Text("cwd")},
		Subagent: p.Text("agent_id"),
	}
	switch h.Event {
	case "SessionEnd":
		h.Fate = adapter.SessionEnds
		if reason := p.Text("reason"); reason == "clear" || reason == "resume" {
			h.Fate = adapter.SessionReplaced
		}
		return h
	case "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure":
		if !p["is_interrupt"].Bool() { // after Esc, no step follows
			h.Step = adapter.HookStep{Waits: true, TakesHint: true}
		}
	case "Notification":
		h.Reminds = p.notified().State == event.Waiting
	}
	if h.Subagent == "" {
		h.Records = append(h.Records, p.session(h))
	}
	for _, r := range p.facts(h) {
		r.Subagent = h.Subagent
		h.Records = append(h.Records, r)
	}
	for i := range h.Records {
		r := &h.Records[i]
		r.Session.ID = h.Origin.SessionID
		r.Fallback = r.Status == nil || r.Status.State != event.Waiting || h.Reminds
	}
	return h
}

func (p Payload) session(h adapter.Hook) event.Record {
	info := &event.SessionInfo{Model: p.Text("model"), ContextWindow: p["context_window"].Get("context_window_size").Int()}
	if h.Event == "SessionStart" && p.Text("source") != "compact" {
		info.Project = h.Origin.Project // later, cwd follows the shell's cd
	}
	return event.Record{Kind: event.KindSession, Info: info}
}

func (p Payload) facts(h adapter.Hook) []event.Record {
	switch h.Event {
	case "SessionStart":
		if p.Text("source") != "compact" {
			return records(Status(event.Idle, ""))
		}
	case "UserPromptSubmit":
		return records(p.prompt())
	case "PreToolUse":
		if name := p.toolName(); asksQuestion(name) {
			return records(p.toolCall(), waitFor(name))
		}
		// The status ends any wait, since no hook tells of the user's answer.
		return records(p.toolCall(), Status(event.Thinking, ""))
	case "PostToolUse", "PostToolUseFailure", "PermissionDenied":
		return records(p.toolResult(h.Event))
	case "PermissionRequest":
		return records(waitFor(p.toolName()))
	case "UserPrompt":
		return records(Status(event.Waiting, event.ReasonQuestion))
	case "Notification":
		if status := p.notified(); status.State != "" {
			return records(Status(status.State, status.Reason))
		}
	case "PostCompact":
		return records(event.Record{Kind: event.KindNote, Name: event.NoteCompaction, Text: p.Text("trigger")})
	case "SubagentStart":
		if h.Subagent != "" {
			info := &event.SessionInfo{Role: p.Text("agent_type"), Model: p.Text("model")}
			return records(event.Record{Kind: event.KindSession, Info: info}, Status(event.Thinking, ""))
		}
	case "SubagentStop":
		if h.Subagent != "" {
			return records(p.turnEnd(event.Succeeded, ""))
		}
	case "Stop":
		return append(p.Reply(), p.turnEnd(event.Succeeded, ""))
	case "StopFailure":
		return records(p.turnEnd(event.Failed, cmp.Or(p.Text("last_assistant_message", "error_details", "error"), "The turn failed.")))
	case "Interrupt":
		return records(p.turnEnd(event.Interrupted, ""))
	}
	return nil
}

func records(all ...event.Record) []event.Record { return all }

// Status returns an inferred status that is a fallback.
func Status(state event.State, reason event.Reason) event.Record {
	return event.Record{Kind: event.KindStatus, Fallback: true, Status: &event.Status{State: state, Reason: reason}}
}

func (p Payload) prompt() event.Record {
	text := p.Text("prompt")
	if strings.TrimSpace(text) == "" {
		return Status(event.Thinking, "")
	}
	return event.Record{Kind: event.KindPrompt, ID: p.messageID(text), Text: text}
}

// Reply is the record of last_assistant_message, if there is one.
func (p Payload) Reply() []event.Record {
	text := p.Text("last_assistant_message")
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return records(event.Record{Kind: event.KindReply, Fallback: true, ID: p.messageID(text), Text: text})
}

// messageID lets two hooks tell of one message, where the agent numbers its turns.
func (p Payload) messageID(text string) string {
	turn := p.Text("turn_id")
	if turn == "" {
		return ""
	}
	return turn + ":" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(text))), 16)
}

func (p Payload) turnEnd(outcome event.Outcome, text string) event.Record {
	return event.Record{Kind: event.KindTurnEnd, ID: p.Text("turn_id"), Outcome: outcome, Text: text}
}

// notified is what a notification says that the agent is doing, if anything.
func (p Payload) notified() event.Status {
	kind, message := p.Text("notification_type"), p.Text("message")
	switch {
	case kind == "idle_prompt", kind == "" && strings.HasSuffix(message, "is waiting for your input"):
		return event.Status{State: event.Idle}
	case strings.Contains(strings.ToLower(cmp.Or(kind, message)), "permission"):
		return event.Status{State: event.Waiting, Reason: event.ReasonPermission}
	case kind == "", kind == "elicitation_dialog":
		return event.Status{State: event.Waiting, Reason: event.ReasonQuestion}
	}
	return event.Status{}
}
