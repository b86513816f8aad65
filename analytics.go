package amp

import "github.com/agent-monitor-proxy/amp/server"

func (m *Monitor) analyticsRoutes() []server.Route { return nil }
