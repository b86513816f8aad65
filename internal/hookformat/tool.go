package hookformat

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

func (p Payload) toolName() string { return cmp.Or(p.Text("tool_name"), "unknown") }

func asksQuestion(tool string) bool { return tool == "AskUserQuestion" || tool == "request_user_input" }

func waitFor(tool string) event.Record {
	wait := Status(event.Waiting, event.ReasonPermission)
	if wait.Name = tool; asksQuestion(tool) {
		wait.Status.Reason = event.ReasonQuestion
	}
	return wait
}

func (p Payload) toolCall() event.Record {
	input := p["tool_input"]
	return event.Record{Kind: event.KindToolCall, ID: p.Text("tool_use_id"), Name: p.toolName(),
		Tool: &event.ToolUse{Input: input.String(), Summary: toolinput.Summary(input.String())}}
}

// toolResult takes the outcome from the event and the response's fields, never from its text.
func (p Payload) toolResult(hookEvent string) event.Record {
	r := p.toolCall()
	response, given := p["tool_response"]
	if !given {
		response = p["tool_output"]
	}
	var fields Payload
	if response.IsObject() {
		fields = response.Map()
	}
	r.Tool.Output = cmp.Or(p.Text("error", "reason"), outputOf(response, fields))
	for _, name := range []string{"exit_code", "exitCode"} {
		if code := fields[name]; code.Type == gjson.Number {
			r.Tool.ExitCode = new(int(code.Int()))
		}
	}
	switch {
	case hookEvent == "PermissionDenied":
		r.Outcome = event.Denied
	case p["is_interrupt"].Bool(), fields["interrupted"].Bool():
		r.Outcome = event.Interrupted
	case hookEvent == "PostToolUseFailure", fields["is_error"].Bool(), fields["isError"].Bool(),
		fields["success"].Type == gjson.False, r.Tool.ExitCode != nil && *r.Tool.ExitCode != 0:
		r.Outcome = event.Failed
	default:
		r.Outcome = event.Succeeded
	}
	return r
}

// outputOf is the text in a tool's response, or else the response as JSON.
func outputOf(response gjson.Result, fields Payload) string {
	if stdout, ran := fields["stdout"]; ran {
		return strings.TrimSpace(stdout.Str + "\n" + fields["stderr"].Str)
	}
	return cmp.Or(fields.Text("output", "content"), PartsText(fields["llmContent"]),
		fields["file"].Get("content").Str, fields["content"].Get("0.text").Str, response.String())
}
