package cursor

import (
	"errors"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{Programs: []string{"cursor-agent", "cursor"}}
}

// PlanLaunch implements [adapter.Launcher].
func (*Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	if detour.CallsNoModel(command.Args, "login", "logout", "status", "mcp", "update") {
		return adapter.LaunchPlan{Skip: true}, nil
	}
	return adapter.LaunchPlan{}, errors.New("it speaks a private protocol to its own servers, which a proxy would break")
}
