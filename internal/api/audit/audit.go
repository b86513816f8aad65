// Package audit serves sessions as audit logs under /api/: their events, the
// analyses of them, and the ways to record and import them.
package audit

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/ingest"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/recorder"
	"github.com/agent-monitor-proxy/amp/server"
)

// Options is what the routes answer from.
type Options struct {
	Book *logbook.Book
	// Exposed says that other machines can connect.
	Exposed bool
	// Ingester takes logs, and knows the import sets.
	Ingester *ingest.Ingester
	// Recorder is the one that the MCP tools use too.
	Recorder *recorder.Recorder
}

type api struct{ Options }

// Routes returns the routes for a server to mount. They start nothing.
func Routes(opts Options) []server.Route {
	a := api{opts}
	routes := slices.Concat(
		a.sessionRoutes(),
		a.gatewayRoutes(),
		a.ingestRoutes(),
		a.analysisRoutes(),
		a.followUpRoutes(),
		a.trustRoutes(),
		a.evidenceRoutes(),
	)
	for i := range routes {
		routes[i].RefusesOtherMethods = true
	}
	return routes
}

// read is a GET route for the owner, or a tenant within its own sessions.
func read(path string, respond func(*http.Request) (any, error)) server.Route {
	return server.Route{Method: http.MethodGet, Path: path, Access: server.AccessHistory, Tenants: true, Handler: answer(respond)}
}

// writerOf is who made a request.
func writerOf(r *http.Request) logbook.Writer {
	caller := server.CallerOf(r.Context())
	return logbook.Writer{Tenant: caller.Tenant, Verified: caller.Verified, HaltsOnLoop: caller.HaltsOnLoop}
}

// find returns the caller's session that the path's {key} names.
func (a api) find(r *http.Request) (history.Session, error) {
	return a.Book.Find(r.Context(), server.CallerOf(r.Context()).Tenant, mux.Vars(r)["key"])
}

// load returns the log of that session.
func (a api) load(r *http.Request) (canonical.Log, error) {
	session, err := a.find(r)
	if err != nil {
		return canonical.Log{}, err
	}
	return a.Book.Load(r.Context(), session)
}

// analysis serves at /api/sessions/{key}/<path> the object that of makes of a
// log, with session_id and generated_at added.
func (a api) analysis(path string, of func(canonical.Log) any) server.Route {
	return read("/api/sessions/{key}/"+strings.TrimPrefix(path, "/"), func(r *http.Request) (any, error) {
		log, err := a.load(r)
		if err != nil {
			return nil, err
		}
		return stamp(of(log), log.SessionID)
	})
}
