package amp

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
	"github.com/agent-monitor-proxy/amp/adapter/codex"
	"github.com/agent-monitor-proxy/amp/adapter/copilotcli"
	"github.com/agent-monitor-proxy/amp/adapter/cursor"
	"github.com/agent-monitor-proxy/amp/adapter/geminicli"
	"github.com/agent-monitor-proxy/amp/adapter/kimicode"
	"github.com/agent-monitor-proxy/amp/adapter/opencode"
	"github.com/agent-monitor-proxy/amp/adapter/pi"
	"github.com/agent-monitor-proxy/amp/adapter/qwencode"
)

type builtIn struct {
	agentType string
	build     func(AdapterConfig) adapter.AgentAdapter
}

// builtIns lists the agents that amp knows by itself.
func builtIns() []builtIn {
	return []builtIn{
		{claudecode.Type, func(c AdapterConfig) adapter.AgentAdapter {
			return claudecode.New(claudecode.Options{Roots: c.Roots})
		}},
		{codex.Type, func(c AdapterConfig) adapter.AgentAdapter {
			return codex.New(codex.Options{Roots: c.Roots, ControlSocket: c.ControlSocket})
		}},
		{geminicli.Type, func(c AdapterConfig) adapter.AgentAdapter { return geminicli.New(geminicli.Options{Roots: c.Roots}) }},
		{opencode.Type, func(c AdapterConfig) adapter.AgentAdapter { return opencode.New(opencode.Options{Roots: c.Roots}) }},
		{kimicode.Type, func(c AdapterConfig) adapter.AgentAdapter { return kimicode.New(kimicode.Options{Roots: c.Roots}) }},
		{cursor.Type, func(c AdapterConfig) adapter.AgentAdapter { return cursor.New(cursor.Options{Roots: c.Roots}) }},
		{qwencode.Type, func(c AdapterConfig) adapter.AgentAdapter { return qwencode.New(qwencode.Options{Roots: c.Roots}) }},
		{copilotcli.Type, func(c AdapterConfig) adapter.AgentAdapter { return copilotcli.New(copilotcli.Options{Roots: c.Roots}) }},
		{pi.Type, func(c AdapterConfig) adapter.AgentAdapter { return pi.New(pi.Options{Roots: c.Roots}) }},
	}
}

var agentTypeShape = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// chooseAdapters returns the custom adapters, and the enabled built-in ones
// whose place none of them takes.
func chooseAdapters(cfg Config, custom []adapter.AgentAdapter) ([]adapter.AgentAdapter, error) {
	taken := map[string]bool{}
	for i, a := range custom {
		if a == nil {
			return nil, fmt.Errorf("custom adapter %d is nil", i+1)
		}
		agentType := a.Identity().Type
		if !agentTypeShape.MatchString(agentType) {
			return nil, fmt.Errorf("adapter type %q is not lower-case words joined by hyphens", agentType)
		}
		if taken[agentType] {
			return nil, fmt.Errorf("two adapters have the type %q", agentType)
		}
		taken[agentType] = true
	}
	kept := slices.DeleteFunc(Adapters(cfg), func(a adapter.AgentAdapter) bool { return taken[a.Identity().Type] })
	return append(kept, custom...), nil
}

// Adapters returns the built-in adapters that cfg enables, for their optional
// abilities, such as installing hooks.
func Adapters(cfg Config) []adapter.AgentAdapter {
	var enabled []adapter.AgentAdapter
	for _, agent := range builtIns() {
		if c := cfg.Adapters[agent.agentType]; c.Enabled {
			enabled = append(enabled, agent.build(c))
		}
	}
	return enabled
}

// RootVariables names the environment variables that move an agent's folders.
func (m *Monitor) RootVariables() []string {
	var names []string
	for _, a := range abilities[adapter.Relocatable](m.adapters) {
		names = append(names, a.RootVariables()...)
	}
	return names
}

// abilities returns the adapters that are also an A.
func abilities[A any](adapters []adapter.AgentAdapter) []A {
	var able []A
	for _, a := range adapters {
		if ability, ok := a.(A); ok {
			able = append(able, ability)
		}
	}
	return able
}
