package geminicli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

const shellTool = "run_shell_command"

// maxOpen bounds the calls that are remembered to lack a result.
const maxOpen = 256

func (p *parser) toolCall(message string, at time.Time, call fields) {
	id, input := call["id"].Str, call["args"].Raw
	r := event.Record{
		Kind: event.KindToolCall, ID: p.callID(id), Parent: message, Start: at, Name: call["name"].Str,
		Tool: &event.ToolUse{Input: strings.Clone(input), Summary: cmp.Or(toolinput.Summary(input), strings.Clone(call["args"].Get("dir_path").Str))},
	}
	status := call["status"].Str
	if status != "success" && status != "error" && status != "cancelled" {
		if !slices.Contains(p.Open, id) {
			p.Open = append(p.Open[max(0, len(p.Open)+1-maxOpen):], strings.Clone(id))
		}
		p.emit(r)
		return
	}
	p.close(id)
	r.End, r.Tool.Output = cmp.Or(call["timestamp"].Time(), at), resultOf(id, call["result"])
	p.advance(r.End)
	r.Outcome = outcomeOf(status, r.Tool.Output)
	if r.Name == shellTool && r.Outcome == event.Succeeded {
		r.Outcome, r.Tool.ExitCode = commandOutcome(r.Tool.Output)
	}
	if subagent := call["agentId"].Str; subagent != "" {
		p.subagentReturned(strings.Clone(subagent), call["args"], r)
	}
	p.emit(r)
	if p.Subagent != "" && r.Name == "complete_task" && r.Outcome == event.Succeeded {
		p.endTurn(ending{p.Subagent, r.End, event.Succeeded}, "")
	}
}

// callID keeps apart the calls of subagents, whose ids are made from the time alone.
func (p *parser) callID(id string) string {
	if p.Subagent == "" {
		return id
	}
	return p.Subagent + "/" + id
}

func (p *parser) close(id string) (wasOpen bool) {
	n := slices.Index(p.Open, id)
	if n >= 0 {
		p.Open = slices.Delete(p.Open, n, n+1)
	}
	return n >= 0
}

// closeAbandoned ends the calls for which the agent makes up a result, as it
// does on resuming a session that was killed during one.
func (p *parser) closeAbandoned(responses []gjson.Result, at time.Time) {
	for _, response := range responses {
		id, result := response.Get("id").Str, response.Get("response")
		if p.close(id) && result.Get("error").Exists() {
			p.emit(event.Record{
				Kind: event.KindToolCall, ID: p.callID(id), Name: response.Get("name").Str, Start: at, End: at,
				Outcome: event.Interrupted, Tool: &event.ToolUse{Output: responseText(result)},
			})
		}
	}
}

// subagentReturned describes a subagent, which its call names only at the end.
func (p *parser) subagentReturned(id string, args gjson.Result, call event.Record) {
	task, _, _ := strings.Cut(args.Get("prompt").Str, "\n")
	info := &event.SessionInfo{
		Title: strings.Clone(task), Role: strings.Clone(cmp.Or(args.Get("agent_name").Str, call.Name)), ParentSubagent: p.Subagent,
	}
	p.emit(event.Record{Kind: event.KindSession, Subagent: id, Parent: call.ID, Start: call.Start, Info: info})

	end := event.Record{Kind: event.KindTurnEnd, ID: id, Subagent: id, Start: call.End, Outcome: call.Outcome}
	_, reason, _ := strings.Cut(call.Tool.Output, "Termination Reason: ")
	switch reason, _, _ = strings.Cut(reason, "\n"); {
	case reason == "ABORTED":
		end.Outcome = event.Interrupted
	case reason != "" && reason != "GOAL", end.Outcome == event.Failed:
		end.Outcome, end.Text = event.Failed, call.Tool.Output
	}
	p.emit(end)
}

// resultOf is the text of a call's result, which can hold those of its whole batch.
func resultOf(id string, result gjson.Result) string {
	responses := result.Get("#.functionResponse").Array()
	if len(responses) == 0 {
		return textOf(result)
	}
	n := slices.IndexFunc(responses, func(response gjson.Result) bool { return response.Get("id").Str == id })
	return responseText(responses[max(n, 0)].Get("response"))
}

func responseText(response gjson.Result) string {
	text := cmp.Or(response.Get("error").String(), response.Get("output").String())
	if inner, wrapped := strings.CutPrefix(text, "<untrusted_context>\n"); wrapped {
		text = strings.TrimSuffix(inner, "\n</untrusted_context>")
	}
	return strings.Clone(text)
}

func outcomeOf(status, output string) event.Outcome {
	switch {
	case status == "success":
		return event.Succeeded
	case status == "cancelled" && (strings.Contains(output, "User denied") || strings.Contains(output, "User did not allow")):
		return event.Denied
	case status == "cancelled":
		return event.Interrupted
	case hasPrefix(output, "Tool execution denied by policy", "Tool execution blocked"):
		return event.Denied
	}
	return event.Failed
}

// commandOutcome reads the lines that follow a command's output. A command
// that ran counts as a success to the agent, whatever its exit code.
func commandOutcome(output string) (event.Outcome, *int) {
	switch {
	case strings.HasPrefix(output, "Command was cancelled by user"):
		return event.Interrupted, nil
	case strings.HasPrefix(output, "Command was automatically cancelled"):
		return event.Failed, nil
	}
	// An exit code of zero is left out.
	var code *int
	if strings.HasPrefix(output, "Output: ") {
		code = new(int)
	}
	for rest := output; rest != ""; {
		n := strings.LastIndexByte(rest, '\n')
		label, value, _ := strings.Cut(rest[n+1:], ": ")
		rest = rest[:max(n, 0)]
		number, err := strconv.Atoi(value)
		switch {
		case label == "Signal" && value != "(none)" && value != "0":
			return event.Failed, nil
		case label == "Exit Code" && err == nil && number != 0:
			return event.Failed, &number
		case label == "Exit Code" && err == nil:
			return event.Succeeded, &number
		case label != "Signal" && label != "Background PIDs" && label != "Process Group PGID":
			return event.Succeeded, code
		}
	}
	return event.Succeeded, code
}
