package canonical

import (
	"cmp"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

const mcpServer = "mcp_server"

// tellTool tells a call and, once there is one, its result.
func (t *teller) tellTool(r event.Record) {
	use := *cmp.Or(r.Tool, &event.ToolUse{})
	t.tellServer(r)

	details := fields{"failed": r.Failed()}.with("call_id", r.ID).with("summary", use.Summary)
	payload := fields{"category": "tool", "action": r.Name, "details": details}.with("target", excerpt(use.Input, targetRunes))
	kind, file := kindToolCall, ""
	switch access, files := toolinput.AccessOf(use.Input); access {
	case toolinput.Writes:
		kind, file, payload["category"], details["access"] = kindFileOp, files[0], "file", "write"
		if len(files) > 1 {
			details["files"] = files
		}
	case toolinput.Reads:
		file, payload["category"], details["access"] = files[0], "file", "read"
	case toolinput.Searches:
		payload["category"] = "search"
	}
	call := t.add(r, kind, "agent", payload.with("target", file))
	call.Scope.File, call.Visibility = file, "raw"
	if t.delegations[r.ID] {
		call.Scope.DelegationID = r.ID
	}
	if r.Outcome == "" && use.Output == "" {
		return
	}

	details = fields{"failed": r.Failed()}.with("call_id", r.ID).with("outcome", string(r.Outcome)).with("output", excerpt(use.Output, outputRunes))
	if use.ExitCode != nil {
		details["exit_code"] = *use.ExitCode
	}
	r.Start = r.Time()
	t.add(r, kindToolCall, "tool", fields{"category": "execution", "action": r.Name, "details": details}.with("target", r.ID)).Visibility = "raw"
}

// tellServer tells once of the MCP server of a tool named mcp__server__tool.
func (t *teller) tellServer(r event.Record) {
	rest, isMCP := strings.CutPrefix(r.Name, "mcp__")
	server, _, _ := strings.Cut(rest, "__")
	if !isMCP || server == "" || t.servers[server] {
		return
	}
	t.servers[server] = true
	r.ID = server
	t.add(r, "capability_in_use", "system", fields{"type": mcpServer, "name": server})
}
