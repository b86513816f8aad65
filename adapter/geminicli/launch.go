package geminicli

import (
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{Programs: []string{"gemini"}}
}

// PlanLaunch implements [adapter.Launcher].
func (*Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	if detour.CallsNoModel(command.Args, "mcp", "extensions", "extension", "skills", "skill", "hooks", "hook") {
		return adapter.LaunchPlan{Skip: true}, nil
	}
	plan := detour.ByVariables(command, "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT")
	return plan, detour.RefuseSandbox(command, "GEMINI_SANDBOX")
}
