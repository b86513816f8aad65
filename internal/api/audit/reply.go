package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/fault"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/internal/ingest"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/server"
)

const writeTimeout = time.Minute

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
	Code    string   `json:"code,omitempty"`
	Matches []string `json:"matches,omitempty"`
}

// answer serves what respond returns.
func answer(respond func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := respond(r); err != nil {
			fail(w, r, err)
		} else {
			reply(w, body)
		}
	}
}

// reply answers 200 with body as JSON.
func reply(w http.ResponseWriter, body any) { send(w, http.StatusOK, body) }

// fail answers with err's status. One that is not the caller's fault is a 500.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	status, body := http.StatusInternalServerError, errorReply{Error: err.Error()}
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
		if errors.Is(refused.error, ingest.ErrCanonical) {
			body.Code = "canonical_log"
		}
	} else if ambiguous, ok := errors.AsType[*history.AmbiguousError](err); ok {
		status, body.Matches = http.StatusConflict, ambiguous.Matches
	}
	switch {
	case errors.Is(err, history.ErrNotFound):
		status, body.Error = http.StatusNotFound, "Session not found."
	case errors.Is(err, history.ErrBadQuery):
		status = http.StatusBadRequest
	case errors.Is(err, logbook.ErrForbidden):
		status = http.StatusForbidden
	case errors.Is(err, logbook.ErrTooLarge):
		status = http.StatusUnprocessableEntity
	case errors.Is(err, keeper.ErrOff):
		status = http.StatusServiceUnavailable
	case errors.Is(err, history.ErrUnavailable):
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "1")
	}
	if status >= http.StatusInternalServerError {
		body.Error = fault.Tell(server.CallerOf(r.Context()), err)
	}
	send(w, status, body)
}

func send(w http.ResponseWriter, status int, body any) {
	text, err := json.Marshal(body)
	if err != nil {
		httpio.Refuse(w, http.StatusInternalServerError, "encode reply: "+err.Error())
		return
	}
	// In process there is no connection, and so no deadline.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // It fails only if the client has gone.
}

// decode reads a request's body, which is one JSON value. Its errors are for [fail].
func decode(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refusal{http.StatusRequestEntityTooLarge, fmt.Errorf("the request body is over the limit of %d bytes", tooLarge.Limit)}
	} else if err != nil {
		return badRequest("the request body broke off: %w", err)
	}
	if err := jsonlist.Check(body, jsonlist.MaxElements); err != nil {
		return refusal{http.StatusRequestEntityTooLarge, fmt.Errorf("the request body has %w", err)}
	}
	err = json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return badRequest("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if ok {
		return badRequest("the request body cannot be a JSON %s", wrong.Value)
	} else if err != nil {
		return badRequest("the request body is not valid JSON: %w", err)
	}
	return nil
}

// stamp returns the fields of a JSON object, with which session it is of and when it was made.
func stamp(object any, session string) (map[string]json.RawMessage, error) {
	fields := map[string]json.RawMessage{}
	for _, part := range []any{object, map[string]any{"session_id": session, "generated_at": canonical.Time{Time: time.Now()}}} {
		text, err := json.Marshal(part)
		if err == nil {
			err = json.Unmarshal(text, &fields)
		}
		if err != nil {
			return nil, fmt.Errorf("encode reply: %w", err)
		}
	}
	return fields, nil
}
