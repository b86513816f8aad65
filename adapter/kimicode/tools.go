package kimicode

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// maxWaits bounds the open questions that are kept. Later ones are not reported.
const maxWaits = 64

// waits is what an agent has asked its user.
type waits struct {
	// Open is oldest first.
	Open []wait
	// Answered is set from the last answer until the next tool call. The wait
	// ends with that call, so that no thinking shows between the two.
	Answered bool
}

type wait struct {
	ID, ToolID, Tool string
	Reason           event.Reason
}

func (w wait) status() event.Record {
	return event.Record{Kind: event.KindStatus, Parent: w.ToolID, Name: w.Tool, Status: &event.Status{State: event.Waiting, Reason: w.Reason}}
}

func working() event.Record {
	return event.Record{Kind: event.KindStatus, Status: &event.Status{State: event.Thinking}}
}

func (p *parser) ask(line gjson.Result) {
	w := wait{ID: line.Get("id").Str, ToolID: toolID(p.subagent, line.Get("toolCallId").Str), Tool: line.Get("request.toolName").Str}
	switch line.Get("kind").Str {
	case "approval":
		w.Reason = event.ReasonPermission
	case "question":
		w.Reason = event.ReasonQuestion
	default:
		return // A tool that the client runs.
	}
	if len(p.Waits.Open) < maxWaits {
		p.Waits = waits{Open: append(p.Waits.Open, w)}
		p.emit(w.status())
	}
}

func (p *parser) answer(line gjson.Result) {
	id := line.Get("id").Str
	n := slices.IndexFunc(p.Waits.Open, func(w wait) bool { return w.ID == id })
	if n < 0 {
		return
	}
	if p.Waits.Open = slices.Delete(p.Waits.Open, n, n+1); len(p.Waits.Open) > 0 {
		p.emit(p.Waits.Open[0].status())
	} else {
		p.Waits.Answered = true
	}
}

// callTool reads a call, which is written only once its approval is settled.
func (p *parser) callTool(e gjson.Result) {
	p.emit(toolCall(toolID(p.subagent, e.Get("toolCallId").Str), e.Get("name").Str, e.Get("args").String()))
	if p.Waits.Answered {
		p.Waits.Answered = false
		p.emit(working())
	}
}

func (p *parser) finishTool(e gjson.Result) {
	id := toolID(p.subagent, e.Get("toolCallId").Str)
	p.Waits.Open = slices.DeleteFunc(p.Waits.Open, func(w wait) bool { return w.ToolID == id })
	r := toolResult(id, hookformat.PartsText(e.Get("result.output")), e.Get("result.isError").Bool())
	if r.End = p.at; r.Outcome != event.Succeeded && p.Cancelled {
		r.Outcome = event.Interrupted
	}
	p.emit(r)
}

func toolCall(id, name, input string) event.Record {
	return event.Record{Kind: event.KindToolCall, ID: id, Name: name, Tool: &event.ToolUse{Input: input, Summary: toolinput.Summary(input)}}
}

// toolResult tells the outcome by the agent's words, since the journal has only a flag.
func toolResult(id, output string, failed bool) event.Record {
	r := event.Record{Kind: event.KindToolCall, ID: id, Outcome: event.Succeeded, Tool: &event.ToolUse{Output: output}}
	if !failed {
		return r
	}
	r.Outcome = event.Failed
	const exited = "Command failed with exit code: "
	if n := strings.LastIndex(output, exited); n >= 0 {
		digits, _, _ := strings.Cut(output[n+len(exited):], ".")
		if code, err := strconv.Atoi(digits); err == nil {
			r.Tool.ExitCode = &code
		}
		return r
	}
	if strings.HasPrefix(output, `Tool "`) && (strings.Contains(output, `" was not run because`) || strings.Contains(output, `" was denied by`)) ||
		strings.HasPrefix(output, "The tool call is rejected by the user") {
		r.Outcome = event.Denied
	}
	return r
}

// toolID makes a tool call's id unique in its session. Some models number the
// calls of each conversation from zero, as "Bash:0" or "Bash_0".
func toolID(subagent, id string) string {
	if subagent != "" && id != "" && (strings.Contains(id, ":") || unicode.IsUpper(rune(id[0]))) {
		return subagent + "/" + id
	}
	return id
}
