// Package trust tells from a session's log what left the machine, who could
// steer the agent, what happened out of sight, and how each of these is known.
package trust

import "github.com/agent-monitor-proxy/amp/internal/canonical"

const maxCited = 50

// Analyze returns the view of log. So far it holds only the session's id.
func Analyze(log canonical.Log) View {
	return View{SessionID: log.SessionID}
}
