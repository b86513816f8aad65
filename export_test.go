package amp

import "github.com/agent-monitor-proxy/amp/server"

// Routes lists every route that the monitor serves.
func (m *Monitor) Routes() []server.Route { return m.newServer("", nil).Routes() }
