package copilotcli

import (
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{Programs: []string{"copilot"}, Hosts: []string{
		"api.githubcopilot.com", "api.individual.githubcopilot.com", "api.business.githubcopilot.com", "api.enterprise.githubcopilot.com",
	}}
}

// PlanLaunch implements [adapter.Launcher].
func (*Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	if detour.CallsNoModel(command.Args, "help", "version", "login", "update", "mcp", "plugin", "completion") {
		return adapter.LaunchPlan{Skip: true}, nil
	}
	return detour.ByVariables(command, "COPILOT_PROVIDER_BASE_URL"), nil
}
