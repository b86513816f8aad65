package amp

import (
	"github.com/agent-monitor-proxy/amp/internal/api/otlp"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) otlpRoutes() []server.Route {
	return otlp.Routes(otlp.Options{Ingest: m.pipeline.Ingest, Adapters: m.adapters, Host: m.host, Log: m.log})
}
