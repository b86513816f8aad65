package claudecode

import (
	"cmp"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// signalPrefix begins the name of each span, and the body of each log record.
const signalPrefix = "claude_code."

// Exports implements [adapter.TelemetryReader].
func (*Adapter) Exports(s adapter.Signal) bool {
	return strings.HasPrefix(cmp.Or(s.Body, s.Name), signalPrefix) || s.Attrs.Text("service.name") == Type
}

// ReadTelemetry implements [adapter.TelemetryReader]. A model call merges with
// the transcript's and the proxy's by its request id, and so adds the calls that
// no transcript has. All else is a fallback.
func (*Adapter) ReadTelemetry(_ adapter.Host, _ string, signals []adapter.Signal) []event.Record {
	var records []event.Record
	for _, s := range signals {
		session := s.Attrs.Text("session.id")
		if session == "" {
			continue
		}
		for _, r := range readSignal(s) {
			r.Session.ID, r.Subagent = session, s.Attrs.Text("agent_id")
			r.Fallback = r.Call == nil || r.Call.RequestID == ""
			r.Start = cmp.Or(r.Start, s.End)
			records = append(records, r)
		}
	}
	return records
}

func readSignal(s adapter.Signal) []event.Record {
	switch strings.TrimPrefix(cmp.Or(s.Body, s.Name), signalPrefix) {
	case "user_prompt":
		return signalledPrompt(s)
	case "assistant_response":
		return signalledReply(s)
	case "api_request":
		return signalledCall(s)
	case "llm_request":
		// Without a request id, nothing would join it to the log's account of the call.
		if s.Attrs.Text("request_id") != "" && s.Attrs.Text("success") != "false" {
			return signalledCall(s)
		}
	case "tool_decision":
		if s.Attrs.Text("decision") == "reject" {
			return signalledTool(s, event.Denied)
		}
		return []event.Record{hookformat.Status(event.Thinking, "")}
	case "tool_result", "tool.execution":
		if s.Attrs.Text("success") == "false" {
			return signalledTool(s, event.Failed)
		}
		return signalledTool(s, event.Succeeded)
	case "api_error":
		failure := event.Record{Kind: event.KindNote, ID: signalID(s), Name: event.NoteError, Text: s.Attrs.Text("error")}
		return append([]event.Record{failure}, perhapsOver(s)...)
	case "compaction":
		if s.Attrs.Text("success") != "false" {
			return []event.Record{{Kind: event.KindNote, ID: signalID(s), Name: event.NoteCompaction, Text: s.Attrs.Text("trigger")}}
		}
	case "subagent_completed":
		if s.Attrs.Text("agent_id") != "" {
			return []event.Record{{Kind: event.KindTurnEnd, ID: signalID(s), Outcome: event.Succeeded}}
		}
	case "interaction":
		end := event.Record{Kind: event.KindTurnEnd, ID: s.SpanID, Outcome: event.Succeeded}
		if s.Failed {
			end.Outcome, end.Text = event.Failed, s.Attrs.Text("otel.status_description", "error.type")
		}
		return []event.Record{end}
	}
	return nil
}

// signalID names a log record. The sequence starts again when a session is resumed.
func signalID(s adapter.Signal) string {
	return s.Attrs.Text("session.id") + ":" + s.End.UTC().Format("20060102T150405.000") + ":" + s.Attrs.Text("event.sequence")
}

// disclosed returns a text, unless the user's settings had it withheld.
func disclosed(s adapter.Signal, name string) string {
	if text := s.Attrs.Text(name); text != "<REDACTED>" {
		return text
	}
	return ""
}

func signalledPrompt(s adapter.Signal) []event.Record {
	text := disclosed(s, "prompt")
	if s.Attrs.Text("command_name") != "" || slashCommand.MatchString(text) || hasPrefix(text, notificationTag, "<teammate-message") {
		return nil
	}
	return []event.Record{{Kind: event.KindPrompt, ID: cmp.Or(s.Attrs.Text("message.uuid"), signalID(s)), Text: text}}
}

func signalledReply(s adapter.Signal) []event.Record {
	if signalledPurpose(s) != "" {
		return nil
	}
	reply := event.Record{Kind: event.KindReply, ID: cmp.Or(s.Attrs.Text("message.uuid"), signalID(s)), Text: disclosed(s, "response")}
	return append([]event.Record{reply}, perhapsOver(s)...)
}

// perhapsOver stands in for a turn's end, which no log record marks. If the turn
// goes on, the next decision on a tool says so.
func perhapsOver(s adapter.Signal) []event.Record {
	if signalledPurpose(s) != "" || s.Attrs.Text("agent_id") != "" {
		return nil
	}
	return []event.Record{hookformat.Status(event.Idle, "")}
}

func signalledCall(s adapter.Signal) []event.Record {
	call := &event.ModelCall{
		RequestID: s.Attrs.Text("request_id"), Provider: "anthropic", Purpose: signalledPurpose(s), FirstToken: s.Millis("ttft_ms"),
		Model: strings.TrimSuffix(s.Attrs.Text("gen_ai.response.model", "canonical_model", "model"), longSuffix),
	}
	if s.Attrs.Text("input_tokens", "output_tokens") != "" {
		written := s.Count("cache_creation_tokens")
		call.Tokens = &event.Tokens{
			Input: s.Count("input_tokens"), CacheRead: s.Count("cache_read_tokens"), Output: s.Count("output_tokens"),
			CacheWrite: written, CacheWrite1h: min(s.Count("cache_creation_1h_tokens"), written),
		}
	}
	if speed := s.Attrs.Text("speed"); speed != "normal" { // The provider's word for that is another.
		call.Speed = speed
	}
	r := event.Record{Kind: event.KindModelCall, ID: s.Attrs.Text("gen_ai.response.id"), Start: s.End.Add(-s.Millis("duration_ms")), End: s.End, Call: call}
	if call.RequestID == "" {
		r.ID, call.LocalID = signalID(s), true
	}
	return []event.Record{r}
}

// signalledPurpose names a side job as purposeOf does, and is empty for a step
// of the conversation.
func signalledPurpose(s adapter.Signal) string {
	switch source := s.Attrs.Text("query_source", "query_source_safe"); {
	case source == "", hasPrefix(source, "repl_main_thread", "sdk", "agent"):
		return ""
	case source == "generate_session_title":
		return "title"
	case source == "compact":
		return "compaction"
	case source == "prompt_suggestion":
		return "suggestion"
	default:
		return "auxiliary"
	}
}

func signalledTool(s adapter.Signal, outcome event.Outcome) []event.Record {
	id, input := s.Attrs.Text("tool_use_id"), s.Attrs.Text("tool_input")
	if id == "" && s.IsSpan {
		return nil
	}
	return []event.Record{{
		Kind: event.KindToolCall, ID: cmp.Or(id, signalID(s)), Name: s.Attrs.Text("tool_name"), Outcome: outcome,
		Start: s.End.Add(-s.Millis("duration_ms")), End: s.End,
		Tool: &event.ToolUse{Input: input, Summary: toolinput.Summary(input), Output: s.Attrs.Text("error")},
	}}
}
