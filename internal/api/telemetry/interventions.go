package telemetry

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

type intervention struct {
	Status    string  `json:"status"`
	Hint      *string `json:"hint"`
	SessionID *string `json:"sessionId"`
}

func (a api) intervention(r *http.Request) (intervention, error) {
	if r.Method == http.MethodHead {
		return intervention{}, refusal{http.StatusMethodNotAllowed, "HEAD would collect a hint and not show it"}
	}
	session, err := a.named(r, mux.Vars(r)["traceId"])
	stored := err == nil // A hold does not depend on history.
	now, err := a.Intervention(r.Context(), session)
	if err != nil {
		return intervention{}, err
	}
	reply := intervention{Status: now.Status, Hint: orNull(now.Hint)}
	if stored || now.Status != "none" {
		reply.SessionID = new(history.UUID(session))
	}
	return reply, nil
}

// named returns the caller's own trace with an id, or else the session with that
// UUID. With an error it returns the former all the same.
//
// A trace id is never taken for another's, even by the owner: projects choose
// their ids, so one could otherwise leave a hint for the owner's agent.
func (a api) named(r *http.Request, id string) (event.Session, error) {
	own := senderOf(r).Session(id)
	if _, err := a.find(r.Context(), history.UUID(own)); !errors.Is(err, history.ErrNotFound) {
		return own, err
	}
	other, err := a.find(r.Context(), strings.ToLower(id))
	if err != nil {
		return own, err
	}
	return other, nil
}

type resolution struct {
	Hint string `json:"hint"`
	// Resume asks for a release with no hint, so that an empty one can be refused as a slip.
	Resume bool `json:"resume"`
}

type resolved struct {
	Status  string `json:"status"`
	Message string `json:"message"`
}

func (a api) resolve(r *http.Request) (resolved, error) {
	var sent resolution
	if err := decode(r, &sent); err != nil {
		return resolved{}, err
	}
	if err := guard.CheckHint(sent.Hint); err != nil && (sent.Hint != "" || !sent.Resume) {
		return resolved{}, err
	}
	session, err := a.named(r, mux.Vars(r)["sessionId"])
	if err != nil {
		return resolved{}, err
	}
	return resolved{Status: "ok", Message: "Intervention resolved."}, a.Resolve(r.Context(), session, sent.Hint)
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
