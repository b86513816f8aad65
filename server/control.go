package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Controller acts on the running instance with a whole id. When a method
// returns, [Live] shows what it did. A refusal wraps [event.ErrNoInstance],
// [event.ErrCannotControl] or [event.ErrBadHint], and its text is for the user.
type Controller interface {
	Halt(ctx context.Context, id string) error
	Steer(ctx context.Context, id, hint string) error
	Resume(ctx context.Context, id string) error
}

// control serves act on the instance that the path names, and answers with
// that instance as it then stands.
func (s *Server) control(act func(r *http.Request, id string) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.opts.Controller == nil {
			writeError(w, http.StatusNotImplemented, "This amp only watches: it cannot halt or steer")
			return
		}
		q, ok := s.readQuery(w, r)
		if !ok {
			return
		}
		instance, ok := s.findRunning(w, r)
		if !ok {
			return
		}
		if err := act(r, instance.ID); err != nil {
			s.refuseControl(w, err)
			return
		}
		if after, running := s.opts.Live.Instance(instance.ID); running {
			instance = after
		}
		s.reply(w, q.audience.instance(instance))
	}
}

func (s *Server) refuseControl(w http.ResponseWriter, err error) {
	tooLarge, isTooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case isTooLarge:
		writeTooLarge(w, tooLarge.Limit)
	case errors.Is(err, event.ErrNoInstance):
		writeError(w, http.StatusNotFound, instanceNotFound)
	case errors.Is(err, event.ErrCannotControl):
		writeError(w, http.StatusConflict, err.Error())
	case errors.Is(err, event.ErrBadHint):
		writeError(w, http.StatusBadRequest, err.Error())
	default:
		// Only the owner gets this far, and has to know why an agent is not held.
		s.log.Error("control instance failed", zap.Error(err))
		writeError(w, http.StatusInternalServerError, err.Error())
	}
}

func (s *Server) halt(r *http.Request, id string) error {
	return s.opts.Controller.Halt(r.Context(), id)
}

func (s *Server) resume(r *http.Request, id string) error {
	return s.opts.Controller.Resume(r.Context(), id)
}

func (s *Server) steer(r *http.Request, id string) error {
	const expected = `send JSON such as {"hint": "there is no Makefile"}`
	var body struct{ Hint, Text string }
	text, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(text, &body)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w: %s (%w)", event.ErrBadHint, expected, err)
	case !utf8.Valid(text):
		return fmt.Errorf("%w: it is not UTF-8", event.ErrBadHint)
	case body.Hint == "" && body.Text == "":
		return fmt.Errorf("%w: there is none; %s", event.ErrBadHint, expected)
	case body.Hint != "" && body.Text != "" && body.Hint != body.Text:
		return fmt.Errorf(`%w: "hint" and "text" differ; send one of them`, event.ErrBadHint)
	}
	return s.opts.Controller.Steer(r.Context(), id, cmp.Or(body.Hint, body.Text))
}
