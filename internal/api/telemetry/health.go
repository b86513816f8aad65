package telemetry

import (
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/nest"
)

// Health answers /health as AgentLens does, whose timestamp is text where amp's own is a number.
func Health(started time.Time) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		nest.Reply(w, http.StatusOK, struct {
			Status    string  `json:"status"`
			Service   string  `json:"service"`
			Timestamp string  `json:"timestamp"`
			Uptime    float64 `json:"uptime"`
		}{"ok", "agentlens-api", time.Now().UTC().Format(timeLayout), time.Since(started).Seconds()})
	}
}
