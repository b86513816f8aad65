package codex

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

const (
	// scriptTool is code mode's one tool. Its input is JavaScript that calls the real ones.
	scriptTool = "exec"
	patchTool  = "apply_patch"

	maxPending = 64
	maxScripts = 8
	maxSummary = 200
	// writeLag is how much later than its first command a script's line may be stamped.
	writeLag = 50 * time.Millisecond
)

// A call is what the parser remembers of a tool call.
type call struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Start   time.Time `json:"start"`
	Summary string    `json:"summary,omitempty"`
	// Asks is what the call may be waiting for, if it stays pending.
	Asks event.Reason `json:"asks,omitempty"`
	// Outcome and ExitCode are the worst of the call's actions so far.
	Outcome  event.Outcome `json:"outcome,omitempty"`
	ExitCode *int          `json:"exitCode,omitempty"`
}

func (c *call) note(outcome event.Outcome, exitCode *int) {
	c.Outcome = event.Merge(event.Record{Outcome: c.Outcome}, event.Record{Outcome: outcome}).Outcome
	if exitCode != nil && (c.ExitCode == nil || *c.ExitCode == 0) {
		c.ExitCode = exitCode
	}
}

func (c *call) result(end time.Time, outcome event.Outcome, output string) event.Record {
	c.note(outcome, nil)
	return event.Record{
		Kind: event.KindToolCall, ID: c.ID, Name: c.Name, Start: c.Start, End: end, Outcome: c.Outcome,
		Tool: &event.ToolUse{Output: output, ExitCode: c.ExitCode},
	}
}

func (p *parser) toolCall(item gjson.Result) {
	name := cmp.Or(field(item, "name"), strings.TrimSuffix(field(item, "type"), "_call"))
	if namespace := item.Get("namespace").Str; strings.HasPrefix(namespace, "mcp__") {
		name = strings.TrimSuffix(namespace, "__") + "__" + name
	}
	input := cmp.Or(item.Get("arguments").String(), item.Get("input").Str, item.Get("action").Raw)
	summary := summarize(name, input)
	c := call{
		ID: p.idOr(field(item, "call_id", "id")), Name: name, Start: p.Now,
		Summary: shorten(summary), Asks: p.mayAsk(name, input),
	}
	p.Pending = keepLast(append(p.Pending, c), maxPending)
	p.Turn.Answered, p.Turn.Compacted = false, false
	p.emit(event.Record{Kind: event.KindToolCall, ID: c.ID, Name: name, Tool: &event.ToolUse{Input: input, Summary: summary}})
}

// mayAsk tells from a call and the approval policy whether Codex may put it to the user.
func (p *parser) mayAsk(name, input string) event.Reason {
	uses := func(tool string) bool {
		return name == tool || (name == scriptTool && strings.Contains(input, "tools."+tool+"("))
	}
	runs := uses("exec_command") || uses("shell_command") || uses("shell") || uses("local_shell")
	switch {
	case uses("request_user_input"):
		return event.ReasonQuestion
	case p.Policy == "":
		return ""
	case runs && (p.Policy == "untrusted" || escalates(input)):
		return event.ReasonPermission
	case !runs && (uses(patchTool) || uses("request_permissions")): // instant, unless they ask
		return event.ReasonPermission
	}
	return ""
}

func (p *parser) toolOutput(item gjson.Result) {
	c := call{ID: field(item, "call_id")}
	if c.ID == "" {
		return
	}
	if pending := p.pendingCall(c.ID); pending != nil {
		c = *pending
		p.Pending = slices.DeleteFunc(p.Pending, func(other call) bool { return other.ID == c.ID })
	}
	out := readOutput(item.Get("output"))
	c.note(out.outcome, out.exitCode)
	if c.Name == "spawn_agent" { // older releases name the subagent only here
		p.spawned(field(gjson.Parse(out.text), "agent_id"), c.ID, c.Summary)
	}
	p.emit(c.result(p.Now, event.Succeeded, out.text))
	if c.Name == scriptTool {
		p.Scripts = keepLast(append(p.Scripts, call{ID: c.ID, Name: c.Name, Start: c.Start}), maxScripts)
	}
}

// webSearch reads a search that the provider ran, which is written when it is over.
func (p *parser) webSearch(item gjson.Result) {
	action := item.Get("action")
	p.emit(event.Record{
		Kind: event.KindToolCall, ID: p.idOr(field(item, "id")), Name: "web_search", End: p.Now,
		Outcome: cmp.Or(statusOutcome(item.Get("status").Str), event.Succeeded),
		Tool:    &event.ToolUse{Input: action.Raw, Summary: field(action, "query", "url")},
	})
}

// actionEnded takes the end of a command, patch or MCP call. It tells how the
// tool call that caused it went, which that call's output often does not.
func (p *parser) actionEnded(id string, action gjson.Result, started time.Time) {
	outcome := statusOutcome(action.Get("status").Str)
	exitCode, exited := exitStatus(action.Get("exit_code"))
	if outcome == "" {
		outcome = exited
		if action.Get("success").Type == gjson.False || action.Get("result.Ok.isError").Bool() || action.Get("result.Err").Exists() {
			outcome = event.Failed
		}
	}

	c := &call{ID: id}
	if strings.HasPrefix(id, "exec-") {
		if c = p.scriptOf(toolinput.CommandLine(action.Get("command")), started); c == nil {
			return
		}
	}
	if pending := p.pendingCall(c.ID); pending != nil {
		pending.note(outcome, exitCode)
	} else if outcome == event.Failed && action.Get("source").Str != "user_shell" {
		// It went on in the background, after its call had returned.
		c.note(outcome, exitCode)
		p.emit(c.result(p.Now, outcome, action.Get("aggregated_output").Str))
	}
}

// scriptOf finds the script behind an action, which only time and text link to it.
func (p *parser) scriptOf(command string, started time.Time) *call {
	var found *call
	for i := range p.Pending {
		c := &p.Pending[i]
		if c.Name != scriptTool || c.Start.After(started.Add(writeLag)) {
			continue
		}
		if command != "" && c.Summary == shorten(command) {
			return c
		}
		found = cmp.Or(found, c) // scripts run in order
	}
	for i := len(p.Scripts) - 1; found == nil && i >= 0; i-- {
		if c := &p.Scripts[i]; !c.Start.After(started.Add(writeLag)) {
			found = c
		}
	}
	return found
}

func (p *parser) pendingCall(id string) *call {
	if i := slices.IndexFunc(p.Pending, func(c call) bool { return c.ID == id }); i >= 0 {
		return &p.Pending[i]
	}
	return nil
}

func statusOutcome(status string) event.Outcome {
	switch status {
	case "failed":
		return event.Failed
	case "declined":
		return event.Denied
	}
	return ""
}

func shorten(s string) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), maxSummary)], ""))
}

func keepLast(calls []call, n int) []call { return calls[max(len(calls)-n, 0):] }
