// Package historyapi serves stored history and prices under /api/history/.
package historyapi

import (
	"context"
	"net/http"

	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/price"
	"github.com/agent-monitor-proxy/amp/server"
)

// Options is what the routes answer from. Every field is required.
type Options struct {
	Keeper *keeper.Keeper
	Prices *price.Book
	// UpdatePrices fetches the public price list into Prices.
	UpdatePrices func(context.Context) (price.Report, error)
}

type api struct{ Options }

// Routes returns the routes for a server to mount. They start nothing.
func Routes(opts Options) []server.Route {
	a := api{opts}
	read := func(path string, handler http.HandlerFunc) server.Route {
		return server.Route{Method: http.MethodGet, Path: "/api/history/" + path, Access: server.AccessHistory, Tenants: true, Handler: handler}
	}
	change := func(path string, handler http.HandlerFunc) server.Route {
		return server.Route{Method: http.MethodPost, Path: "/api/history/" + path, Access: server.AccessControl, Handler: handler}
	}
	return []server.Route{
		read("usage", answer(a.usage)),
		read("sessions", answer(a.sessions)),
		read("sessions/{id}", answer(a.session)),
		read("sessions/{id}/records", answer(a.records)),
		read("search", answer(a.search)),
		read("export", a.export),
		read("status", answer(a.status)),
		read("prices", answer(a.prices)),
		change("prices/update", answer(a.updatePrices)),
		change("prune", answer(a.prune)),
	}
}
