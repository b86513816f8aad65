package amp

import (
	"github.com/agent-monitor-proxy/amp/internal/api/analytics"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) analyticsRoutes() []server.Route {
	return analytics.Routes(analytics.Options{Keeper: m.keeper, LoopThreshold: m.cfg.Guard.LoopThreshold})
}
