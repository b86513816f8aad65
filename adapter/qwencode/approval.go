package qwencode

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// setting reads a project's setting, or else the user's.
func setting(host adapter.Host, project, key string) gjson.Result {
	files := []string{filepath.Join(home(host), "settings.json")}
	if project != "" {
		files = slices.Insert(files, 0, filepath.Join(project, ".qwen", "settings.json"))
	}
	return follow.Setting(key, files...)
}

// Asks implements [follow.Asker].
func (a *agent) Asks(p follow.Process, call event.Record) follow.Ask {
	if p.Session == "" { // A headless run has no PID file, and never asks.
		return follow.Unasked
	}
	if call.Name == "ask_user_question" {
		return follow.Question
	}
	a.mu.Lock()
	host := a.host
	a.mu.Unlock()
	mode := approvalMode(host, p)
	var asks bool
	switch {
	case mode == "yolo":
	case call.Name == "run_shell_command":
		return follow.BeforeCommand
	case call.Name == "agent", call.Name == "exit_plan_mode":
		asks = true
	case call.Name == "edit", call.Name == "write_file", call.Name == "notebook_edit":
		asks = mode != "autoedit"
	case strings.HasPrefix(call.Name, "mcp__"):
		// A slow call looks like a wait, and in auto mode it is the likelier of the two.
		asks = mode != "auto" && !isAllowed(host, p.Folder, call.Name)
	}
	if asks {
		return follow.BeforeAction
	}
	return follow.Unasked
}

// approvalMode is the mode that a process starts in, in letters alone.
func approvalMode(host adapter.Host, p follow.Process) string {
	var mode string
	for n, arg := range p.Args {
		switch flag, value, joined := strings.Cut(arg, "="); {
		case flag == "-y", flag == "--yolo" && value != "false":
			mode = "yolo"
		case flag == "--approval-mode" && joined:
			mode = value
		case flag == "--approval-mode" && n+1 < len(p.Args):
			mode = p.Args[n+1]
		}
	}
	mode = cmp.Or(mode, setting(host, p.Folder, "tools.approvalMode").Str, "auto")
	return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(mode))
}

// isAllowed reports whether settings trust an MCP tool's server, or allow the tool.
func isAllowed(host adapter.Host, project, tool string) bool {
	server, _, _ := strings.Cut(strings.TrimPrefix(tool, "mcp__"), "__")
	rules := slices.Concat(setting(host, project, "permissions.allow").Array(), setting(host, "", "permissions.allow").Array())
	return setting(host, project, "mcpServers."+gjson.Escape(server)+".trust").Bool() || slices.ContainsFunc(rules, func(rule gjson.Result) bool {
		prefix, wild := strings.CutSuffix(rule.Str, "*")
		return rule.Str == tool || rule.Str == "mcp__"+server || wild && strings.HasPrefix(tool, prefix)
	})
}
