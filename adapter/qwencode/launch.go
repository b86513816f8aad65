package qwencode

import (
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/detour"
)

const launchURLFlag = "--openai-base-url"

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{Programs: []string{"qwen"}, Hosts: []string{
		"portal.qwen.ai", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com",
		"cn-hongkong.dashscope.aliyuncs.com", "coding.dashscope.aliyuncs.com", "coding-intl.dashscope.aliyuncs.com",
	}}
}

// PlanLaunch implements [adapter.Launcher].
func (*Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	if detour.CallsNoModel(command.Args, "mcp", "extensions", "auth", "hooks") {
		return adapter.LaunchPlan{Skip: true}, nil
	}
	byVariables := detour.ByVariables(command, "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL").Apply
	apply := func(d adapter.Detour) (adapter.Launch, error) {
		launch, err := byVariables(d)
		launch.Args = launchRedirectFlag(launch.Args, d)
		return launch, err
	}
	return adapter.LaunchPlan{Mixes: true, Apply: apply}, detour.RefuseSandbox(command, "QWEN_SANDBOX")
}

// launchRedirectFlag replaces an endpoint that is given as an argument.
func launchRedirectFlag(args []string, d adapter.Detour) []string {
	args = slices.Clone(args)
	for i, arg := range detour.Options(args) {
		endpoint, attached := strings.CutPrefix(arg, launchURLFlag+"=")
		if !attached && (i == 0 || args[i-1] != launchURLFlag) {
			continue
		}
		if url := d.Redirect(endpoint); url != "" {
			args[i] = strings.TrimSuffix(arg, endpoint) + url
		}
	}
	return args
}
