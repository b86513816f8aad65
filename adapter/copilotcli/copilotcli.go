// Package copilotcli is the adapter for Copilot CLI.
package copilotcli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/follow"
)

// Type is the agent's type.
const Type = "copilot-cli"

// Options configures an [Adapter].
type Options struct {
	// Roots lists folders to read besides the agent's own.
	Roots []string
}

// An Adapter finds and follows the agent's sessions.
type Adapter struct {
	*follow.Follower
	options Options
}

// New returns an adapter that has looked at nothing yet.
func New(options Options) *Adapter {
	return &Adapter{Follower: follow.New(agent{}), options: options}
}

// Identity names the agent.
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "Copilot CLI"} }

// home is the agent's own folder.
func home(host adapter.Host) string {
	return cmp.Or(host.Getenv("COPILOT_HOME"), filepath.Join(host.Home, ".copilot"))
}

type agent struct{}

func (agent) Processes(adapter.Host) []follow.Process { return nil }

func (agent) Sessions(context.Context, adapter.Host, follow.Process) ([]follow.Session, error) {
	return nil, nil
}

func (agent) Open(follow.Session) follow.Reader { return nil }
