package amp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/internal/spanfile"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) newSpanFiles() *spanfile.Follower {
	return spanfile.New(spanfile.Options{Dirs: m.cfg.Traces.Dirs, Ingest: m.pipeline.Ingest, Keeper: m.keeper})
}

// catchUpOnSpanFiles returns once history has all that the span files held when
// it was called. The keeper calls it whenever it is asked to be current.
func (m *Monitor) catchUpOnSpanFiles(ctx context.Context) error { return m.spanFiles.CatchUp(ctx) }

func (m *Monitor) spanFileRoutes() []server.Route {
	return []server.Route{{Method: http.MethodPost, Path: "/api/traces/dirs", Access: server.AccessControl, Handler: m.serveTraceDir}}
}

func (m *Monitor) serveTraceDir(w http.ResponseWriter, r *http.Request) {
	if status, err := m.followTraceDir(r); err != nil {
		httpio.Refuse(w, status, err.Error())
	} else {
		httpio.Reply(w, status, map[string]any{"dirs": m.spanFiles.Dirs()})
	}
}

func (m *Monitor) followTraceDir(r *http.Request) (status int, err error) {
	var asked struct {
		Dir string `json:"dir"`
	}
	err = json.NewDecoder(r.Body).Decode(&asked)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request body is over the limit of %d bytes", tooLarge.Limit)
	} else if err != nil || asked.Dir == "" {
		return http.StatusBadRequest, errors.New(`the request body must be JSON such as {"dir": "/path/to/traces"}`)
	}
	if err := m.spanFiles.Add(asked.Dir); err != nil {
		return http.StatusBadRequest, err
	}
	if err := m.catchUpOnSpanFiles(r.Context()); err != nil {
		return http.StatusServiceUnavailable, err
	}
	return http.StatusOK, nil
}
