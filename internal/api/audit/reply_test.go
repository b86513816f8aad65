package audit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/server"
)

func TestOnlyTheOwnerIsToldWhyHistoryFails(t *testing.T) {
	const secret = "db.corp.example"
	for _, cause := range []error{errors.New("disk"), history.ErrDamaged, history.ErrUnavailable} {
		respond := func(*http.Request) (any, error) { return nil, fmt.Errorf("%s: %w", secret, cause) }
		s := server.New(server.Options{
			Bus: bus.New(), Token: "owner",
			Tenant: func(context.Context, string) (server.Caller, error) {
				return server.Caller{Verified: true, Tenant: "shop", Scope: server.ScopeAll}, nil
			},
			Routes: []server.Route{{Method: http.MethodGet, Path: "/broken", Access: server.AccessHistory, Tenants: true, Handler: answer(respond)}},
		})
		for key, told := range map[string]bool{"owner": true, "al_tenant": false} {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost/broken", nil)
			r.Header.Set("Authorization", "Bearer "+key)
			s.ServeHTTP(w, r)
			if w.Code < http.StatusInternalServerError || strings.Contains(w.Body.String(), secret) != told {
				t.Errorf("%v: the key %s gets %d %s", cause, key, w.Code, w.Body)
			}
		}
	}
}
