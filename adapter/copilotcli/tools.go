package copilotcli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

type openTool struct {
	ID, Subagent string
	// Staged marks a call that Copilot made itself, which is not reported.
	Staged bool
	Denied bool
}

// An ask is a request for approval that has had no answer.
type ask struct{ ID, Tool, Subagent string }

func (p *parser) toolIndex(id string) int {
	return slices.IndexFunc(p.Tools, func(t openTool) bool { return t.ID == id })
}

func (p *parser) openTool(id string, name, arguments gjson.Result, staged bool) {
	if id == "" || p.toolIndex(id) >= 0 {
		return
	}
	if len(p.Tools) < maxOpen {
		p.Tools = append(p.Tools, openTool{ID: id, Subagent: p.line.subagent, Staged: staged})
	}
	if !staged {
		input, parent := cmp.Or(arguments.Str, arguments.Raw), p.actor().Call
		r := p.emit(event.KindToolCall, id)
		r.Parent, r.Name, r.Tool = parent, own(name), &event.ToolUse{Input: input, Summary: toolinput.Summary(input)}
	}
}

func (p *parser) toolStarted() {
	id, name := own(p.line.data.Get("toolCallId")), p.line.data.Get("toolName")
	p.openTool(id, name, p.line.data.Get("arguments"), false)
	if name.Str == "ask_user" || name.Str == "exit_plan_mode" {
		p.status(event.Status{State: event.Waiting, Reason: event.ReasonQuestion}).Parent = id
	}
}

func (p *parser) toolEnded() {
	data := p.line.data
	tool := openTool{ID: own(data.Get("toolCallId"))}
	if n := p.toolIndex(tool.ID); n >= 0 {
		tool = p.Tools[n]
		p.Tools = slices.Delete(p.Tools, n, n+1)
	}
	if tool.ID == "" || tool.Staged || data.Get("isUserRequested").Bool() {
		return
	}
	r := p.emit(event.KindToolCall, tool.ID)
	r.Start, r.End = time.Time{}, p.line.at
	r.Tool = &event.ToolUse{Output: cmp.Or(data.Get("result.content").Str, data.Get("error.message").Str)}
	exit := data.Get("shellExecution.exitCode")
	if exit.Type == gjson.Number {
		r.Tool.ExitCode = new(int(exit.Int()))
	}
	switch code := data.Get("error.code").Str; {
	case data.Get("success").Bool() && exit.Int() == 0:
		r.Outcome = event.Succeeded
	case tool.Denied, code == "denied", code == "rejected":
		r.Outcome = event.Denied
	default:
		r.Outcome = event.Failed
	}
}

// abandon ends an agent's open calls, for which Copilot then writes no result.
func (p *parser) abandon(subagent string) {
	p.Asks = slices.DeleteFunc(p.Asks, func(a ask) bool { return a.Subagent == subagent })
	p.Tools = slices.DeleteFunc(p.Tools, func(tool openTool) bool {
		if tool.Subagent == subagent && !tool.Staged {
			r := p.emit(event.KindToolCall, tool.ID)
			r.Subagent, r.Start, r.End, r.Outcome = subagent, time.Time{}, p.line.at, event.Interrupted
		}
		return tool.Subagent == subagent
	})
}

func (p *parser) asked() {
	data := p.line.data
	if data.Get("resolvedByHook").Bool() {
		return
	}
	a := ask{own(data.Get("requestId")), own(data.Get("permissionRequest.toolCallId")), p.line.subagent}
	if len(p.Asks) < maxOpen {
		p.Asks = append(p.Asks, a)
	}
	p.wait(a)
}

func (p *parser) wait(a ask) {
	p.status(event.Status{State: event.Waiting, Reason: event.ReasonPermission}).Parent = a.Tool
}

// answered ends the wait, unless a parallel call has asked too.
func (p *parser) answered() {
	data := p.line.data
	result := data.Get("result.kind").Str
	if n := p.toolIndex(data.Get("toolCallId").Str); n >= 0 && strings.HasPrefix(result, "denied") {
		p.Tools[n].Denied = true
	}
	p.Asks = slices.DeleteFunc(p.Asks, func(a ask) bool { return a.ID == data.Get("requestId").Str })
	if n := slices.IndexFunc(p.Asks, func(a ask) bool { return a.Subagent == p.line.subagent }); n >= 0 {
		p.wait(p.Asks[n])
	} else if result != "cancelled" && (p.Root.Busy || p.line.subagent != "") {
		p.status(event.Status{State: event.Thinking})
	}
}
