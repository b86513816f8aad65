package audit

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	usualPage   = 1000
	largestPage = 10_000
)

func (a api) sessionRoutes() []server.Route {
	export := read("/api/sessions/{key}/export", nil)
	export.Handler = a.export
	return []server.Route{
		{Method: http.MethodGet, Path: "/api/health", Access: server.AccessLive, Tenants: true, Handler: a.health},
		read("/api/sessions", a.list),
		read("/api/sessions/{key}", a.log),
		read("/api/sessions/{key}/snapshot", a.snapshot),
		export,
	}
}

func (a api) health(w http.ResponseWriter, r *http.Request) {
	dir := a.Book.Dir()
	if server.CallerOf(r.Context()).Tenant != "" {
		dir = ""
	}
	reply(w, struct {
		OK          bool           `json:"ok"`
		LocalOnly   bool           `json:"local_only"`
		SessionsDir string         `json:"sessions_dir"`
		Time        canonical.Time `json:"ts"`
	}{true, !a.Exposed, dir, canonical.Time{Time: time.Now()}})
}

func (a api) list(r *http.Request) (any, error) {
	query := r.URL.Query()
	text := cmp.Or(query.Get("limit"), strconv.Itoa(usualPage))
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > largestPage {
		return nil, badRequest("limit is %q: it must be a whole number from 1 to %d", text, largestPage)
	}
	return a.Book.List(r.Context(), server.CallerOf(r.Context()).Tenant, limit, query.Get("cursor"))
}

type logReply struct {
	canonical.Log
	// Unvouched names the events whose basis is only the word of an imported file.
	Unvouched []string `json:"unvouched_event_ids,omitempty"`
}

func (a api) log(r *http.Request) (any, error) {
	log, err := a.load(r)
	log.Repo, log.Branch = "", ""
	reply := logReply{Log: log}
	for _, e := range log.Events {
		if e.Imported {
			reply.Unvouched = append(reply.Unvouched, e.ID)
		}
	}
	return reply, err
}

func (a api) snapshot(r *http.Request) (any, error) {
	log, err := a.load(r)
	return canonical.Snapshot(log), err
}

func (a api) export(w http.ResponseWriter, r *http.Request) {
	log, err := a.load(r)
	if err != nil {
		fail(w, r, err)
		return
	}
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.session.json"`, logbook.FileName(log.SessionID)))
	reply(w, canonical.Export{Log: log, Normalized: canonical.Snapshot(log)})
}
