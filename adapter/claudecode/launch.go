package claudecode

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	baseURLVariable = "ANTHROPIC_BASE_URL"
	extraCAVariable = "NODE_EXTRA_CA_CERTS"
	vendorURL       = "https://api.anthropic.com"
)

// LaunchInfo implements [adapter.Launcher].
func (*Adapter) LaunchInfo() adapter.LaunchInfo {
	return adapter.LaunchInfo{
		Programs: []string{"claude"}, CAVariable: extraCAVariable,
		ProxyVariables: []string{"https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"},
	}
}

// PlanLaunch implements [adapter.Launcher].
func (*Adapter) PlanLaunch(command adapter.Command) (adapter.LaunchPlan, error) {
	if callsNoModel(command.Args) {
		return adapter.LaunchPlan{Skip: true}, nil
	}
	settings, err := readLaunchSettings(command)
	if err != nil {
		return adapter.LaunchPlan{}, err
	}
	l := launch{Command: command, settings: settings}
	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY"} {
		name := "CLAUDE_CODE_USE_" + cloud
		if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(l.variable(name))) {
			return adapter.LaunchPlan{}, fmt.Errorf("%s is set, and amp does not read that cloud's traffic", name)
		}
	}
	plan := adapter.LaunchPlan{Provider: "anthropic", Env: settings.env, Detaches: l.detaches(), Apply: l.apply}
	if endpoint := l.variable(baseURLVariable); strings.TrimRight(endpoint, "/") != vendorURL {
		plan.Endpoint = endpoint
	}
	return plan, nil
}

type launch struct {
	adapter.Command
	settings launchSettings
}

// variable is a variable's value as Claude Code would see it.
func (l launch) variable(name string) string {
	if value, set := l.settings.env[name]; set {
		return value
	}
	return l.Getenv(name)
}

func (l launch) detaches() bool { return hasFlag(l.Args, "--bg", "--background") }

func (l launch) apply(detour adapter.Detour) (adapter.Launch, error) {
	env := detour.Env
	if detour.BaseURL != "" {
		env[baseURLVariable] = detour.BaseURL
		// Without these headers, compaction looks like a turn of the conversation.
		l.suggest(env, "CLAUDE_CODE_GATEWAY_HINT_HEADERS", "1")
		// A base URL switches tool search off. With the user's own it was off before.
		if !detour.ToEndpoint {
			l.suggest(env, "ENABLE_TOOL_SEARCH", "true")
		}
	}
	overridden := false
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if _, managed := l.settings.managed[name]; managed && decidesRoute(name) {
			return adapter.Launch{}, fmt.Errorf("managed settings fix %s", name)
		}
		_, set := l.settings.env[name]
		overridden = overridden || set
	}
	if l.Typed && !overridden {
		return adapter.Launch{Args: l.Args}, nil
	}

	// Settings beat the environment, and --settings beats the other settings.
	// Only the last one counts, so it has to carry the user's too.
	text, err := l.settings.flag.with(env, l.settings.missingHooks(detour.Hooks))
	if err != nil {
		return adapter.Launch{}, err
	}
	path, err := detour.WriteFile("settings.json", text)
	if err != nil {
		return adapter.Launch{}, err
	}
	_, _, others := cutFlag(l.Args, "--settings")
	// The service that hosts all background sessions keeps the environment of
	// the command that started it.
	result := adapter.Launch{Args: append([]string{"--settings", path}, others...), CarriesEnv: !l.Typed}
	if len(l.settings.flag) > 0 && !l.detaches() {
		result.Discard = []string{path} // The user's settings may hold a key.
	}
	return result, nil
}

// suggest sets a variable unless the user has.
func (l launch) suggest(env map[string]string, name, value string) {
	if l.variable(name) == "" {
		env[name] = value
	}
}

// with returns the settings with env put over their own, and hooks after their own.
func (s settingsObject) with(env map[string]string, hooks map[string]json.RawMessage) ([]byte, error) {
	variables := s.variables()
	maps.Copy(variables, env)
	merged := map[string]any{}
	for key, value := range s {
		merged[key] = value
	}
	merged["env"] = variables
	if len(hooks) > 0 {
		all := s.hooks()
		for event, entry := range hooks {
			all[event] = append(all[event], entry)
		}
		merged["hooks"] = all
	}
	return json.Marshal(merged)
}

func callsNoModel(args []string) bool {
	return hasFlag(args, "-h", "--help", "-v", "--version") || len(args) > 0 && slices.Contains([]string{
		"accept-program", "attach", "auth", "config", "doctor", "gateway", "import", "install", "kill", "logs", "mcp",
		"plugin", "plugins", "purge", "respawn", "rm", "setup-token", "stop", "update", "upgrade",
	}, args[0])
}

func hasFlag(args []string, names ...string) bool {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if slices.Contains(names, arg) {
			return true
		}
	}
	return false
}

// cutFlag returns the last value of a flag, and the arguments without the flag.
func cutFlag(args []string, name string) (value string, found bool, others []string) {
	for i := 0; i < len(args); i++ {
		attached, isAttached := strings.CutPrefix(args[i], name+"=")
		switch {
		case args[i] == "--":
			return value, found, append(others, args[i:]...)
		case isAttached:
			value, found = attached, true
		case args[i] == name && i+1 < len(args):
			i++
			value, found = args[i], true
		default:
			others = append(others, args[i])
		}
	}
	return value, found, others
}
