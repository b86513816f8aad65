package opencode

import (
	"errors"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

const launchStandaloneFlag = "--standalone"

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{Programs: []string{"opencode", "opencode2"}, Hosts: []string{"opencode.ai"}}
}

// PlanLaunch implements [adapter.Launcher].
func (*Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	if detour.CallsNoModel(command.Args, strings.Fields(`auth providers agent completion db debug export import mcp models plugin
service session stats uninstall upgrade`)...) {
		return adapter.LaunchPlan{Skip: true}, nil
	}
	if slices.Index(command.Args, "attach") == 0 || follow.HasFlag(command.Args, "--attach", "--server") {
		return adapter.LaunchPlan{}, errors.New("the model is called by a server, not by this process")
	}
	config, err := launchReadConfig(command)
	apply := func(d adapter.Detour) (adapter.Launch, error) {
		err := config.redirect(d)
		return adapter.Launch{Args: launchAlone(command), Secret: []string{launchConfigVariable}}, err
	}
	return adapter.LaunchPlan{Mixes: true, Apply: apply}, err
}

// launchAlone keeps version 2 from its shared service, which has the environment
// of whichever client started it. Version 1 has neither the service nor the flag.
func launchAlone(command adapter.Command) []string {
	var subcommand []string
	if len(command.Args) > 0 && slices.Contains([]string{"run", "mini", "serve", "web", "acp"}, command.Args[0]) {
		subcommand = command.Args[:1:1]
	}
	if follow.HasFlag(command.Args, launchStandaloneFlag) || !strings.Contains(command.Ask(append(subcommand, "--help")...), launchStandaloneFlag) {
		return command.Args
	}
	return slices.Insert(slices.Clone(command.Args), len(subcommand), launchStandaloneFlag)
}
