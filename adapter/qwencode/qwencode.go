// Package qwencode is the adapter for Qwen Code.
package qwencode

import (
	"cmp"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

// Type is the agent's type.
const Type = "qwen-code"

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
}

// New returns an adapter that has looked at nothing yet.
func New(options Options) *Adapter {
	finder := &agent{configured: options.Roots}
	return &Adapter{Follower: follow.New(finder), finder: finder, options: options}
}

// Identity names the agent.
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "Qwen Code"} }

// home is the agent's own folder.
func home(host adapter.Host) string {
	return cmp.Or(host.Getenv("QWEN_HOME"), filepath.Join(host.Home, ".qwen"))
}
