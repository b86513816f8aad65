package audit

import (
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/forensic"
	"github.com/agent-monitor-proxy/amp/internal/insight/trust"
	"github.com/agent-monitor-proxy/amp/server"
)

func (a api) forensicRoutes() []server.Route {
	const path = "/api/sessions/{key}/forensic"
	return []server.Route{
		a.analysis("forensic", func(log canonical.Log) any { return forensic.Summarize(log) }),
		a.analysis("forensic/analyze", withTrust),
		{Method: http.MethodPost, Path: path, Access: server.AccessControl, Tenants: true, MaxBody: forensic.MaxBody, Handler: answer(a.attach)},
	}
}

func withTrust(log canonical.Log) any {
	return map[string]any{"forensic": forensic.Summarize(log), "trust": trust.Analyze(log)}
}

func (a api) attach(r *http.Request) (any, error) {
	var body struct {
		forensic.Attachment
		Attachments []forensic.Attachment `json:"attachments"`
	}
	if err := decode(r, &body); err != nil {
		return nil, err
	}
	if body.Kind != "" || body.Data != nil {
		body.Attachments = append(body.Attachments, body.Attachment)
	}
	session, err := a.find(r)
	if err != nil {
		return nil, err
	}
	log, err := a.Book.Load(r.Context(), session)
	if err != nil {
		return nil, err
	}
	events, err := forensic.Events(log, body.Attachments, time.Now())
	if err != nil {
		return nil, badRequest("%w", err)
	}
	if len(events) > 0 {
		if err := a.Book.Append(r.Context(), writerOf(r), session.Name(), events); err != nil {
			return nil, err
		}
		if log, err = a.Book.Load(r.Context(), session); err != nil {
			return nil, err
		}
	}
	return stamp(withTrust(log), log.SessionID)
}
