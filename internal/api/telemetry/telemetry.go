// Package telemetry serves the projects, span ingest and interventions of the
// telemetry API, which is AgentLens's. What that calls a project is a tenant.
package telemetry

import (
	"context"
	"errors"
	"net/http"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/internal/fault"
	"github.com/agent-monitor-proxy/amp/internal/api/internal/nest"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/server"
)

// Options is what the routes answer from.
type Options struct {
	// Keeper is nil without history. The owner's spans are then shown and not kept.
	Keeper *keeper.Keeper
	// Ingest returns once all is stored.
	Ingest func(context.Context, ...pipeline.Submission) error
	// Intervention tells how a trace stands with the guard, and collects its hint.
	Intervention func(context.Context, event.Session) (pipeline.Intervention, error)
	// Resolve releases a session, with a hint unless that is empty.
	Resolve func(ctx context.Context, s event.Session, hint string) error
}

type api struct{ Options }

// Routes returns the routes that take a project's key or the owner's token.
func Routes(opts Options) []server.Route {
	a := api{opts}
	keyed := func(method, path string, maxBody int64, handler http.HandlerFunc) server.Route {
		return server.Route{Method: method, Path: path, Access: server.AccessControl, Tenants: true, MaxBody: maxBody, Refuse: nest.Refuse, Handler: handler}
	}
	routes := []server.Route{
		keyed(http.MethodPost, batchPath, maxBatchBytes, answer(http.StatusAccepted, a.ingest)),
		keyed(http.MethodPost, "/v1/ingest/end-session", 0, answer(http.StatusOK, a.endSession)),
	}
	// AgentLens documents the first spelling, and serves the second.
	for _, base := range []string{"/v1/interventions/", "/v1/ingest/interventions/"} {
		routes = append(routes,
			keyed(http.MethodGet, base+"{traceId:.+}", 0, answer(http.StatusOK, a.intervention)),
			keyed(http.MethodPost, base+"resolve/{sessionId}", 0, answer(http.StatusOK, a.resolve)))
	}
	return routes
}

// A refusal is an error with its own status.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func answer[T any](status int, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if reply, err := handle(r); err != nil {
			fail(w, r, err)
		} else {
			nest.Reply(w, status, reply)
		}
	}
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	var (
		refused  refusal
		invalid  report.Invalid
		tooLarge *http.MaxBytesError
	)
	switch {
	case errors.As(err, &refused):
		nest.Fail(w, refused.status, refused.message)
	case errors.As(err, &invalid):
		nest.Fail(w, http.StatusBadRequest, []string(invalid))
	case errors.Is(err, event.ErrBadHint):
		nest.Fail(w, http.StatusBadRequest, []string{err.Error()})
	case errors.As(err, &tooLarge):
		nest.Refuse(w, http.StatusRequestEntityTooLarge, err)
	case errors.Is(err, history.ErrNotFound):
		nest.Fail(w, http.StatusNotFound, "Session not found")
	case errors.Is(err, history.ErrNoKey):
		nest.Fail(w, http.StatusNotFound, "Key not found")
	case errors.Is(err, history.ErrNoTenant):
		nest.Fail(w, http.StatusNotFound, "Project not found")
	case errors.Is(err, event.ErrNoInstance), errors.Is(err, event.ErrCannotControl):
		nest.Fail(w, http.StatusConflict, err.Error())
	default:
		nest.Fail(w, http.StatusServiceUnavailable, fault.Tell(server.CallerOf(r.Context()), err))
	}
}

func (a api) store(ctx context.Context) (*history.Store, error) {
	if a.Keeper == nil {
		return nil, keeper.ErrOff
	}
	// A trace that only the proxy has seen may still be queued.
	return a.Keeper.Flushed(ctx)
}

func senderOf(r *http.Request) report.Sender {
	caller := server.CallerOf(r.Context())
	return report.Sender{Tenant: caller.Tenant, Verified: caller.Verified, HaltsOnLoop: caller.HaltsOnLoop}
}

// find returns the session with a UUID. One that the caller may not see is not found.
func (a api) find(ctx context.Context, uuid string) (event.Session, error) {
	store, err := a.store(ctx)
	if err != nil {
		return event.Session{}, err
	}
	session, err := store.SessionWithUUID(ctx, uuid)
	if err == nil && !server.CallerOf(ctx).Sees(session.Tenant) {
		return event.Session{}, history.ErrNotFound
	}
	return session, err
}
