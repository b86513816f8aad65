package analytics

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/nest"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/insight/runs"
)

// trace writes the spans as it reads them, so a session of any length is given whole.
func (a *api) trace(w http.ResponseWriter, plain *http.Request) {
	r := newRequest(plain)
	tenant := r.tenant()
	store, err := a.open(r)
	var session history.Session
	if err == nil {
		session, err = store.FindSession(r.Context(), tenant, mux.Vars(plain)["id"])
	}
	list := arrayWriter{w: w}
	if err == nil {
		err = runs.EachSpan(r.Context(), store, session, func(span history.TimelineRecord) error {
			return list.add(spanOf(session.UUID, span))
		})
	}
	switch {
	case list.begun && err != nil:
		// Breaking the connection shows that the reply is not whole.
		panic(http.ErrAbortHandler)
	case list.begun:
		_ = send(w, []byte("]\n")) // It fails only if the client has gone.
	case err == nil, errors.Is(err, history.ErrNotFound):
		nest.Reply(w, http.StatusOK, []spanOut{})
	default:
		fail(r.Context(), w, err)
	}
}

// An arrayWriter writes a JSON array, all but its closing bracket.
type arrayWriter struct {
	w     http.ResponseWriter
	begun bool
}

func (a *arrayWriter) add(span spanOut) error {
	text, err := json.Marshal(span)
	if err != nil {
		return err
	}
	lead := ","
	if !a.begun {
		a.w.Header().Set("Content-Type", "application/json")
		a.begun, lead = true, "["
	}
	return send(a.w, append([]byte(lead), text...))
}
