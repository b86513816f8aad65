package amp

import "github.com/agent-monitor-proxy/amp/server"

func (m *Monitor) telemetryRoutes() []server.Route { return nil }
