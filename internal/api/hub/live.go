package hub

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/internal/fleet"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/server"
)

// hostsPatience is how long a list of hosts waits for the database, before it gives what is known.
const hostsPatience = 2 * time.Second

// maxReportElements is over what fits in a real report, and low since a decoded instance takes about 1 KB.
const maxReportElements = 200_000

type liveRoutes struct {
	fleet *fleet.Fleet
	log   *zap.Logger
}

// LiveRoutes returns the route that takes a machine's instances, and the one that lists the machines.
func LiveRoutes(f *fleet.Fleet, log *zap.Logger) []server.Route {
	h := liveRoutes{f, cmp.Or(log, zap.NewNop())}
	return []server.Route{
		{Method: http.MethodPost, Path: forward.LivePath, Access: server.AccessForward, Tenants: true, MaxBody: forward.MaxBody, Handler: h.serveReport},
		{Method: http.MethodGet, Path: "/api/hosts", Access: server.AccessLive, Tenants: true, Handler: h.serveHosts},
	}
}

func (h liveRoutes) serveReport(w http.ResponseWriter, r *http.Request) {
	var report fleet.Report
	if !readJSON(w, r, maxReportElements, &report) {
		return
	}
	if err := errors.Join(forward.Sender{Host: report.Host, Machine: report.Machine}.Check(), forward.CheckName("run", report.Run)); err != nil {
		httpio.Refuse(w, http.StatusBadRequest, "Bad request: "+err.Error())
		return
	}
	switch receipt, err := h.fleet.Take(r.Context(), server.CallerOf(r.Context()).Tenant, report); {
	case errors.Is(err, fleet.ErrNoHistory):
		httpio.Refuse(w, http.StatusNotImplemented, "This amp keeps no history, and so is no hub")
	case errors.Is(err, fleet.ErrBadReport):
		httpio.Refuse(w, http.StatusBadRequest, err.Error())
	case err != nil:
		h.log.Warn("forwarded instances were not stored", zap.String("host", report.Host), zap.Error(err))
		writeUnavailable(w)
	default:
		httpio.Reply(w, http.StatusOK, receipt)
	}
}

func (h liveRoutes) serveHosts(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), hostsPatience)
	defer cancel()
	_ = h.fleet.CatchUp(ctx) // Without the database, hosts show as stale.
	httpio.Reply(w, http.StatusOK, h.fleet.Hosts(server.CallerOf(r.Context()).Tenant))
}
