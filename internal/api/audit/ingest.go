package audit

import (
	"errors"
	"io"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/ingest"
	"github.com/agent-monitor-proxy/amp/server"
)

func (a api) ingestRoutes() []server.Route {
	return []server.Route{
		upload("/api/ingest", answer(a.ingestLog)),
		upload("/api/import/mcp", a.importLogs),
		upload("/api/import/raw-merge", answer(a.mergeIntoSet)),
		{Method: http.MethodGet, Path: "/api/sessions/{key}/raw/{name}", Access: server.AccessHistory, Tenants: true, Handler: a.serveRawInput},
	}
}

// upload is a POST route that takes a log, with a key or as a report.
func upload(path string, handler http.HandlerFunc) server.Route {
	return server.Route{Method: http.MethodPost, Path: path, Access: server.AccessReport, Tenants: true, MaxBody: ingest.MaxBytes, Handler: handler}
}

// withIngestStatus gives the ingester's refusals their statuses.
func withIngestStatus(err error) error {
	if _, ok := errors.AsType[ingest.InputError](err); ok {
		return refusal{http.StatusBadRequest, err}
	}
	if errors.Is(err, ingest.ErrNoImportSet) || errors.Is(err, history.ErrNoRawInput) {
		return refusal{http.StatusNotFound, err}
	}
	return err
}

func (a api) ingestLog(r *http.Request) (any, error) {
	var request ingest.Request
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	result, err := a.Ingester.Ingest(r.Context(), writerOf(r), request)
	return result, withIngestStatus(err)
}

func (a api) serveRawInput(w http.ResponseWriter, r *http.Request) {
	var content string
	session, err := a.find(r)
	if err == nil {
		content, err = a.Ingester.RawInput(r.Context(), session, mux.Vars(r)["name"])
	}
	if err != nil {
		fail(w, r, withIngestStatus(err))
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = io.WriteString(w, content) // It fails only if the client has gone.
}
