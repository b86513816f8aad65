package telemetry

import (
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/report"
)

type batch struct {
	Spans       []report.Span  `json:"spans"`
	SessionMeta map[string]any `json:"sessionMeta"`
	// SessionID is allowed and not used: each span names its trace.
	SessionID string `json:"sessionId"`
}

// A receipt names the trace of a batch's first span. A batch is stored whole or not at all, so Rejected is zero.
type receipt struct {
	Status    string `json:"status"`
	Accepted  int    `json:"accepted"`
	Rejected  int    `json:"rejected"`
	SessionID string `json:"sessionId"`
	TraceID   string `json:"traceId"`
}

func (a api) ingest(r *http.Request) (receipt, error) {
	var sent batch
	if err := decode(r, &sent); err != nil {
		return receipt{}, err
	}
	if sent.Spans == nil {
		return receipt{}, report.Invalid{"spans must be an array"}
	}
	reply := receipt{Status: "accepted", Accepted: len(sent.Spans)}
	if len(sent.Spans) == 0 {
		return reply, nil
	}
	from := senderOf(r)
	submissions, err := report.Spans(from, sent.Spans, sent.SessionMeta, time.Now())
	if err != nil {
		return reply, err
	}
	reply.TraceID = sent.Spans[0].TraceID
	reply.SessionID = history.UUID(from.Session(reply.TraceID))
	return reply, a.Ingest(r.Context(), submissions...)
}

type ending struct {
	SessionID    string         `json:"sessionId"`
	TraceID      string         `json:"traceId"`
	Status       string         `json:"status"`
	ErrorMessage string         `json:"errorMessage"`
	Metadata     map[string]any `json:"metadata"`
}

type ended struct {
	Status    string `json:"status"`
	SessionID string `json:"sessionId"`
}

// uuid returns that of the session to end. A trace id always means the sender's own trace.
func (e ending) uuid(from report.Sender) (string, error) {
	if e.SessionID == "" && e.TraceID != "" {
		return history.UUID(from.Session(e.TraceID)), nil
	}
	parsed, err := uuid.Parse(e.SessionID)
	if err != nil {
		return "", report.Invalid{"sessionId must be a UUID, or traceId be given in its place"}
	}
	return parsed.String(), nil
}

func (a api) endSession(r *http.Request) (ended, error) {
	var sent ending
	if err := decode(r, &sent); err != nil {
		return ended{}, err
	}
	from := senderOf(r)
	id, err := sent.uuid(from)
	if err != nil {
		return ended{}, err
	}
	session, notFound := a.find(r.Context(), id)
	// A bad status is told whether or not the session exists.
	end, err := report.End(from, session, sent.Status, sent.ErrorMessage, sent.Metadata, time.Now())
	switch {
	case err != nil:
		return ended{}, err
	case notFound != nil:
		return ended{}, notFound
	case session.Agent != event.Traced || session.Host != "":
		return ended{}, refusal{http.StatusConflict, "This session was not reported here as a trace: its agent tells when it ends"}
	case sent.TraceID != "" && sent.TraceID != session.ID:
		return ended{}, report.Invalid{"sessionId and traceId name different sessions"}
	}
	return ended{Status: "ok", SessionID: id}, a.Ingest(r.Context(), end)
}
