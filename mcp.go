package amp

import (
	"github.com/agent-monitor-proxy/amp/internal/api/mcp"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) mcpRoutes() []server.Route {
	return mcp.Routes(mcp.Options{
		Keeper: m.keeper, Ingest: m.pipeline.Ingest, Intervention: m.traceIntervention,
		Snapshot: m.fleet.Snapshot, Recorder: m.recorder, Version: Version(),
	})
}
