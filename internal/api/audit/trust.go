package audit

import (
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/insight/trust"
	"github.com/agent-monitor-proxy/amp/server"
)

func (a api) trustRoutes() []server.Route {
	return []server.Route{a.analysis("trust", func(log canonical.Log) any { return trust.Analyze(log) })}
}
