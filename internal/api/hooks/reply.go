package hooks

import "github.com/agent-monitor-proxy/amp/internal/hookformat"

// A reply is also what an agent with an HTTP hook takes as the hook's output,
// so its first three fields have names that mean nothing there.
type reply struct {
	OK         bool   `json:"ok"`
	Event      string `json:"event,omitempty"`
	InstanceID string `json:"instanceId,omitempty"`

	hookformat.Answer
}
