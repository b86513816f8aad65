package audit

import (
	"net/http"

	"github.com/agent-monitor-proxy/amp/server"
)

func (a api) sessionRoutes() []server.Route {
	return []server.Route{
		read("/api/sessions/{key}", func(r *http.Request) (any, error) { return a.load(r) }),
	}
}
