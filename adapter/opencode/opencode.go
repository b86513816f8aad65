// Package opencode is the adapter for OpenCode.
package opencode

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/follow"
)

// Type is the agent's type.
const Type = "opencode"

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
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "OpenCode"} }

// home is the agent's own folder.
func home(host adapter.Host) string {
	return filepath.Join(cmp.Or(host.Getenv("XDG_DATA_HOME"), filepath.Join(host.Home, ".local", "share")), "opencode")
}

type agent struct{}

func (agent) Processes(adapter.Host) []follow.Process { return nil }

func (agent) Sessions(context.Context, adapter.Host, follow.Process) ([]follow.Session, error) {
	return nil, nil
}

func (agent) Open(follow.Session) follow.Reader { return nil }
