package amp

import "github.com/agent-monitor-proxy/amp/server"

func (m *Monitor) otlpRoutes() []server.Route { return nil }
