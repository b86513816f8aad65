package kimicode

import (
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{Programs: []string{"kimi"}, Hosts: []string{"api.kimi.com", "api.kimi.ai", "api.moonshot.ai", "api.moonshot.cn"}}
}

// PlanLaunch implements [adapter.Launcher].
func (*Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	if detour.CallsNoModel(command.Args, "login", "export", "provider", "doctor", "migrate", "upgrade", "-V") {
		return adapter.LaunchPlan{Skip: true}, nil
	}
	// KIMI_CODE_BASE_URL stays, since a login belongs to its address.
	return detour.ByVariables(command, "KIMI_MODEL_BASE_URL"), nil
}
