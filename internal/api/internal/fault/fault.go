// Package fault words the failures that are amp's own, and not a caller's.
package fault

import (
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/server"
)

// Tell gives the owner the cause and what to do about it. A tenant gets neither,
// since they may name the owner's files and database.
func Tell(caller server.Caller, err error) string {
	if caller.Tenant != "" {
		return "History is not available, so try again. `amp doctor` tells amp's owner why"
	}
	return keeper.ExplainDamage(err).Error()
}
