// Package pi is the adapter for pi.
package pi

import (
	"cmp"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

// Type is the agent's type.
const Type = "pi"

// Options configures an [Adapter].
type Options struct {
	// Roots lists folders to read besides the agent's own.
	Roots []string
}

// An Adapter finds and follows the agent's sessions.
type Adapter struct {
	*follow.Follower
	finder  *agent
	options Options
	lobby   lobby
}

// New returns an adapter that has looked at nothing yet.
func New(options Options) *Adapter {
	finder := &agent{configured: options.Roots}
	return &Adapter{Follower: follow.New(finder), finder: finder, options: options}
}

// Identity names the agent.
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "pi"} }

// home is the agent's own folder.
func home(host adapter.Host) string {
	return cmp.Or(host.Getenv("PI_CODING_AGENT_DIR"), filepath.Join(host.Home, ".pi", "agent"))
}
