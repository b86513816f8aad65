package amp

import "github.com/agent-monitor-proxy/amp/server"

func (m *Monitor) mcpRoutes() []server.Route { return nil }
