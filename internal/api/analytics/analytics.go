// Package analytics serves the telemetry API's figures under /v1/analytics/.
// They are of traced and watched sessions alike.
package analytics

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/internal/fault"
	"github.com/agent-monitor-proxy/amp/internal/api/internal/nest"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/server"
)

// Each of these is stated under "Limits" in docs/analytics.md.
const (
	maxPageSize = 1000
	maxPage     = 1_000_000_000
	maxDays     = 3660
	maxTools    = 1000
	// maxEpisodes is how many of a tenant's latest sessions its tools are scored on.
	maxEpisodes = 1000
	// maxStreams is for each tenant, and for the owner.
	maxStreams        = 64
	maxParameterBytes = 256
)

// Options is what the routes answer from.
type Options struct {
	// Keeper is nil if no history is kept.
	Keeper *keeper.Keeper
	// LoopThreshold is how many times round make a loop.
	LoopThreshold int
}

type api struct {
	Options
	streams streams
}

// Routes returns the routes for a server to mount. They start nothing.
func Routes(opts Options) []server.Route {
	a := &api{Options: opts}
	read := func(path string, handler http.HandlerFunc) server.Route {
		return server.Route{
			Method: http.MethodGet, Path: "/v1/analytics/" + path, Handler: handler,
			Access: server.AccessHistory, Tenants: true, Refuse: nest.Refuse,
		}
	}
	stream := read("stream", a.stream)
	stream.Feed = true
	return []server.Route{
		read("overview", answer(a.overview)),
		read("sessions", answer(a.sessions)),
		read("sessions/{id}/trace", a.trace),
		read("tools", answer(a.tools)),
		read("retention", answer(a.retention)),
		read("rl-insights", answer(a.insights)),
		stream,
	}
}

// open ends the reading of r's parameters, and returns history. Agents' files
// are the owner's, so a tenant never waits for their import.
func (a *api) open(r *request) (*history.Store, error) {
	store, err := a.store(r)
	asked := r.query.Get("projectId")
	if err != nil || asked == "" {
		return store, err
	}
	tenants, err := store.Tenants(r.Context())
	if err == nil && !slices.ContainsFunc(tenants, func(t history.Tenant) bool { return t.ID == asked }) {
		err = report.Invalid{"projectId must be a project's id, as GET /v1/projects gives it"}
	}
	return store, err
}

func (a *api) store(r *request) (*history.Store, error) {
	wait := r.choice("wait", "true", "false") != "false"
	switch {
	case r.faults.Err() != nil:
		return nil, r.faults
	case a.Keeper == nil:
		return nil, keeper.ErrOff
	case !wait:
		return a.Keeper.Store(r.Context())
	case server.CallerOf(r.Context()).Tenant != "":
		return a.Keeper.Flushed(r.Context())
	}
	return a.Keeper.Current(r.Context(), keeper.Records)
}

func answer[T any](respond func(*request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := respond(newRequest(r)); err != nil {
			fail(r.Context(), w, err)
		} else {
			nest.Reply(w, http.StatusOK, body)
		}
	}
}

// fail takes any error that is not the caller's to mean that history is broken.
func fail(ctx context.Context, w http.ResponseWriter, err error) {
	if faults, ok := errors.AsType[report.Invalid](err); ok {
		nest.Fail(w, http.StatusBadRequest, faults)
	} else if ambiguous, ok := errors.AsType[*history.AmbiguousError](err); ok {
		nest.Fail(w, http.StatusConflict, ambiguous.Error())
	} else {
		nest.Fail(w, http.StatusServiceUnavailable, fault.Tell(server.CallerOf(ctx), err))
	}
}

// per is a mean, which the contract wants as 0 when it is of nothing.
func per(sum float64, count int64) float64 {
	if count == 0 {
		return 0
	}
	return sum / float64(count)
}

func percent(part, whole int64) float64 { return per(100*float64(part), whole) }

// orNull is for the contract's fields that are null when unset.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// isoTime writes a time as JavaScript does. An unknown one is null.
func isoTime(at event.Millis) *string {
	if at <= 0 {
		return nil
	}
	return new(at.Time().UTC().Format("2006-01-02T15:04:05.000Z"))
}

// promptTokens is the contract's input: all that a model read, cached or not.
func promptTokens(u event.Usage) int64 { return u.TotalTokens - u.OutputTokens }
