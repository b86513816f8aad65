package main

import (
	"context"
	"io"
	"net/url"

	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/otlpexport"
)

// exportSpans writes the session with an id, or the latest if that is empty, as OTLP's JSON.
func (a *app) exportSpans(ctx context.Context, h *client.History, id, text, out string) (err error) {
	if id == "" {
		var latest logbook.Summary
		latest, err = a.latestSession(ctx, h)
		id = latest.SessionID
	} else {
		id, err = sessionID(ctx, h, id)
	}
	if err != nil {
		return err
	}
	var session history.Session
	if err := h.Get(ctx, "sessions/"+url.PathEscape(id), nil, &session); err != nil {
		return err
	}
	records, _, err := collect[history.TimelineRecord](ctx, h, "sessions/"+session.UUID+"/records", url.Values{}, "records", 0)
	if err != nil {
		return err
	}
	export, err := otlpexport.JSON(session, records, otlpexport.Text(text))
	if err != nil {
		return err
	}
	return a.writeOut(out, func(to io.Writer) error {
		_, err := to.Write(append(plainJSON(export), '\n'))
		return err
	})
}
