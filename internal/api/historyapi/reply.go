package historyapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/fault"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/server"
)

// A refusal is an error with a status of its own.
type refusal struct {
	status int
	error
}

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Errorf(format, args...)}
}

type errorReply struct {
	Error   string   `json:"error"`
	Matches []string `json:"matches,omitempty"`
}

// answer serves what respond returns, as JSON.
func answer(respond func(*request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := respond(newRequest(r)); err != nil {
			fail(w, r, err)
		} else {
			httpio.Reply(w, http.StatusOK, body)
		}
	}
}

// fail takes any error that is not the caller's to mean that history is broken.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	status, reply := http.StatusServiceUnavailable, errorReply{Error: err.Error()}
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	} else if ambiguous, ok := errors.AsType[*history.AmbiguousError](err); ok {
		status, reply.Matches = http.StatusConflict, ambiguous.Matches
	} else if errors.Is(err, history.ErrNotFound) {
		status = http.StatusNotFound
	} else if errors.Is(err, history.ErrBadQuery) {
		status = http.StatusBadRequest
	} else {
		reply.Error = fault.Tell(server.CallerOf(r.Context()), err)
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	httpio.Reply(w, status, reply)
}
