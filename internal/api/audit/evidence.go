package audit

import (
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/insight/evidence"
	"github.com/agent-monitor-proxy/amp/server"
)

func (a api) evidenceRoutes() []server.Route {
	return append(a.forensicRoutes(), a.analysis("evidence-graph", func(log canonical.Log) any { return evidence.Analyze(log) }))
}
