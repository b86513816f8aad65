package amp

import (
	"github.com/agent-monitor-proxy/amp/internal/api/telemetry"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) telemetryRoutes() []server.Route {
	options := telemetry.Options{Keeper: m.keeper, Ingest: m.pipeline.Ingest, Intervention: m.traceIntervention, Resolve: m.resolveTrace}
	return append(m.projectRoutes(), telemetry.Routes(options)...)
}

func (m *Monitor) projectRoutes() []server.Route { return telemetry.ProjectRoutes(m.keeper) }
