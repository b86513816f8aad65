package historyapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/mux"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// A rig is the routes on a real store.
type rig struct {
	*testing.T
	dir    string
	keeper *keeper.Keeper
	router *mux.Router
	// offline makes a price update fail.
	offline bool
}

func newRig(t *testing.T, records ...event.Record) *rig {
	book, err := price.Load(price.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, dir: t.TempDir(), router: mux.NewRouter()}
	r.keeper = keeper.New(keeper.Options{Dir: r.dir, Prices: book, Privacy: "full"})
	t.Cleanup(func() { _ = r.keeper.Close() })
	update := func(context.Context) (price.Report, error) {
		if r.offline {
			return price.Report{}, errors.New("no route to host")
		}
		return price.Report{Added: []string{"novel"}}, nil
	}
	for _, route := range Routes(Options{Keeper: r.keeper, Prices: book, UpdatePrices: update}) {
		r.router.Handle(route.Path, route.Handler).Methods(route.Method)
	}
	r.keeper.Keep(records)
	return r
}

// do sends "path" as a GET, and "path BODY" as a POST.
func (r *rig) do(request string) *httptest.ResponseRecorder {
	method := http.MethodGet
	path, body, posted := strings.Cut(request, " ")
	if posted {
		method = http.MethodPost
	}
	reply := httptest.NewRecorder()
	r.router.ServeHTTP(reply, httptest.NewRequestWithContext(r.Context(), method, "/api/history/"+path, strings.NewReader(body)))
	return reply
}

func ask[T any](r *rig, request string) (body T) {
	r.Helper()
	reply := r.do(request)
	if err := json.Unmarshal(reply.Body.Bytes(), &body); err != nil || reply.Code != http.StatusOK {
		r.Fatalf("%s: %d %s (%v)", request, reply.Code, reply.Body, err)
	}
	return body
}

func (r *rig) refused(request string, status int, cause string) (body errorReply) {
	r.Helper()
	reply := r.do(request)
	if err := json.Unmarshal(reply.Body.Bytes(), &body); err != nil || reply.Code != status || !strings.Contains(body.Error, cause) {
		r.Errorf("%.80s: got %d %.200s, want %d and %q", request, reply.Code, reply.Body, status, cause)
	}
	return body
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

func minute(n int) time.Time { return time.Date(2026, 3, 1, 12, n, 0, 0, time.UTC) }

func fact(kind event.Kind, session, id string, at int, text string) event.Record {
	return event.Record{Kind: kind, ID: id, Session: event.Session{Agent: "tester", ID: session}, Source: event.SourceFile, Start: minute(at), Text: text}
}

func prompt(session, id string, at int, text string) event.Record {
	return fact(event.KindPrompt, session, id, at, text)
}

func described(session, project string) event.Record {
	r := fact(event.KindSession, session, "", 0, "")
	r.Info = &event.SessionInfo{Project: project, Branch: "on-" + session}
	return r
}

const pricedModel = "claude-sonnet-4-5"

func call(session string, at int, model string) event.Record {
	r := fact(event.KindModelCall, session, fmt.Sprint(session, "-call-", at), at, "")
	r.Call = &event.ModelCall{Model: model, Tokens: &event.Tokens{Input: 1000}}
	return r
}
