package amp

import (
	"net/http"
	"slices"

	"github.com/agent-monitor-proxy/amp/internal/api/analytics"
	"github.com/agent-monitor-proxy/amp/internal/api/hooks"
	"github.com/agent-monitor-proxy/amp/internal/api/hub"
	"github.com/agent-monitor-proxy/amp/internal/api/mcp"
	"github.com/agent-monitor-proxy/amp/internal/api/otlp"
	"github.com/agent-monitor-proxy/amp/internal/api/telemetry"
	"github.com/agent-monitor-proxy/amp/server"
	"github.com/agent-monitor-proxy/amp/server/web"
)

// newServer mounts every API on one server.
func (m *Monitor) newServer(token string, shutdown func()) *server.Server {
	var s *server.Server
	hookRoutes := hooks.Routes(hooks.Options{
		Reporter: m.pipeline,
		Gate:     m.guard,
		HasToken: func(r *http.Request) bool { return s.HasToken(r) },
		Identify: m.pipeline.Identify,
		Adapters: m.adapters,
		Log:      m.log,
	})
	routes := slices.Concat(
		hookRoutes, m.historyRoutes(), m.telemetryRoutes(), m.analyticsRoutes(), m.otlpRoutes(), m.metricsRoutes(),
		m.spanFileRoutes(), m.auditRoutes(), m.mcpRoutes(), m.forwardRoutes(), hub.LiveRoutes(m.fleet, m.log), web.Routes(token),
	)
	s = server.New(server.Options{
		Live:           m.fleet,
		Bus:            m.bus,
		Token:          token,
		Auth:           m.cfg.Server.Auth,
		AllowedOrigins: m.cfg.Server.AllowedOrigins,
		BehindProxy:    m.cfg.Server.BehindProxy,
		RateLimit:      m.cfg.Server.RateLimit,
		Version:        Version(),
		Label:          m.label,
		HealthByPort:   m.extraHealth(),
		Log:            m.log,
		Resources:      m.scanner.Resources,
		Diagnose:       m.Diagnose,
		Controller:     m,
		Shutdown:       func() { m.noteStop(); shutdown() },
		Dialect:        m.cfg.Server.Dialect,
		Dependents:     m.dependents,
		Routes:         routes,
		Page:           web.Page,
		MasterKey:      m.cfg.Server.MasterKey,
		Tenant:         m.tenantOf,
	})
	return s
}

func (m *Monitor) telemetryRoutes() []server.Route {
	options := telemetry.Options{Keeper: m.keeper, Ingest: m.pipeline.Ingest, Intervention: m.traceIntervention, Resolve: m.resolveTrace}
	return append(m.projectRoutes(), telemetry.Routes(options)...)
}

func (m *Monitor) projectRoutes() []server.Route { return telemetry.ProjectRoutes(m.keeper) }

func (m *Monitor) analyticsRoutes() []server.Route {
	return analytics.Routes(analytics.Options{Keeper: m.keeper, LoopThreshold: m.cfg.Guard.LoopThreshold})
}

func (m *Monitor) otlpRoutes() []server.Route {
	return otlp.Routes(otlp.Options{Ingest: m.pipeline.Ingest, Adapters: m.adapters, Host: m.host, Log: m.log})
}

func (m *Monitor) mcpRoutes() []server.Route {
	return mcp.Routes(mcp.Options{
		Keeper: m.keeper, Ingest: m.pipeline.Ingest, Intervention: m.traceIntervention,
		Snapshot: m.fleet.Snapshot, Recorder: m.recorder, Version: Version(),
	})
}
