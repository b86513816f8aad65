package audit

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/ingest"
	"github.com/agent-monitor-proxy/amp/internal/insight/followup"
	"github.com/agent-monitor-proxy/amp/server"
)

type followUpRequest struct {
	Scope       string `json:"scope"`
	SessionID   string `json:"session_id"`
	ImportSetID string `json:"import_set_id"`
	followup.Options
}

type followUpReply struct {
	Scope       string         `json:"scope"`
	SessionIDs  []string       `json:"session_ids"`
	GeneratedAt canonical.Time `json:"generated_at"`
	followup.Report
}

// followUpRoutes has a POST that only reads.
func (a api) followUpRoutes() []server.Route {
	route := read("/api/followup/generate", a.followUp)
	route.Method = http.MethodPost
	return []server.Route{route}
}

func (a api) followUp(r *http.Request) (any, error) {
	var request followUpRequest
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	request.Scope = cmp.Or(request.Scope, "session")
	options, err := request.Complete()
	if err != nil {
		return nil, badRequest("%w", err)
	}
	sessions, err := a.followUpTargets(r.Context(), request)
	if err != nil {
		return nil, err
	}
	var logs []canonical.Log
	var ids []string
	for _, session := range sessions {
		log, err := a.Book.Load(r.Context(), session)
		if err != nil {
			return nil, err
		}
		if len(log.Events) > 0 {
			logs, ids = append(logs, log), append(ids, log.SessionID)
		}
	}
	if len(logs) == 0 {
		return nil, refusal{http.StatusNotFound, errors.New("there are no events to follow up")}
	}
	return followUpReply{request.Scope, ids, canonical.Time{Time: time.Now()}, followup.Generate(logs, options)}, nil
}

func (a api) followUpTargets(ctx context.Context, request followUpRequest) ([]history.Session, error) {
	tenant := server.CallerOf(ctx).Tenant
	switch {
	case request.Scope == "session" && request.SessionID != "":
		session, err := a.Book.Find(ctx, tenant, request.SessionID)
		return []history.Session{session}, err
	case request.Scope == "import_set" && request.ImportSetID != "":
		sessions, err := a.Ingester.SessionsOf(ctx, tenant, request.ImportSetID)
		if errors.Is(err, ingest.ErrNoImportSet) {
			err = refusal{http.StatusNotFound, err}
		}
		return sessions, err
	}
	return nil, badRequest(`give a session_id, or the scope "import_set" and an import_set_id`)
}
