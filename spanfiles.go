package amp

import "github.com/agent-monitor-proxy/amp/server"

func (m *Monitor) spanFileRoutes() []server.Route { return nil }
