package audit

import (
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/insight/breakdown"
	"github.com/agent-monitor-proxy/amp/internal/insight/subagents"
	"github.com/agent-monitor-proxy/amp/server"
)

func (a api) analysisRoutes() []server.Route {
	return []server.Route{
		a.analysis("token-breakdown", func(log canonical.Log) any { return breakdown.Of(log) }),
		a.analysis("subagent-graph", func(log canonical.Log) any { return subagents.Of(log) }),
	}
}
