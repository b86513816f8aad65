package server

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// shopKeys takes "al_" and a scope for a key of the tenant "shop".
func shopKeys(_ context.Context, key string) (Caller, error) {
	switch scope := Scope(strings.TrimPrefix(key, tenantKeyPrefix)); scope {
	case ScopeAll, ScopeRead, ScopeForward:
		return Caller{Verified: true, Tenant: "shop", KeyID: key, Scope: scope}, nil
	}
	return Caller{}, ErrWrongKey
}

func TestAScopeOpensOnlyItsLevels(t *testing.T) {
	var routes []Route
	for i, access := range []Access{AccessLive, AccessHistory, AccessReport, AccessControl, AccessForward} {
		routes = append(routes, Route{Path: fmt.Sprint("/", i), Access: access, Tenants: true, Handler: answerOK})
	}
	routes = append(routes, Route{Path: "/owners", Access: AccessLive, Handler: answerOK})
	f := newFixture(Options{Tenant: shopKeys, Routes: routes})
	for key, want := range map[string][]int{
		"":           {200, 401, 200, 401, 401, 200},
		testToken:    {200, 200, 200, 200, 200, 200},
		"al_all":     {200, 200, 200, 200, 200, 401},
		"al_read":    {200, 200, 403, 403, 403, 401},
		"al_forward": {403, 403, 403, 403, 200, 401},
		"al_wrong":   {401, 401, 401, 401, 401, 401},
	} {
		var got []int
		for _, route := range routes {
			got = append(got, f.get(route.Path, "X-API-Key: "+key).Code)
		}
		equal(t, key, got, want)
	}
}

func TestEachKeyHasItsOwnRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(Options{BehindProxy: true, Tenant: shopKeys, RateLimit: 2})
		for range 2 * burstSeconds {
			equal(t, "within the burst", f.get("/health", "X-API-Key: al_all").Code, http.StatusOK)
		}
		refused := f.get("/health", "X-API-Key: al_all")
		equal(t, "past it", refused.Code, http.StatusTooManyRequests)
		equal(t, "Retry-After", refused.Header().Get("Retry-After"), "1")
		equal(t, "another key", f.get("/health", "X-API-Key: al_read").Code, http.StatusOK)
		time.Sleep(time.Second)
		equal(t, "after the wait", f.get("/health", "X-API-Key: al_all").Code, http.StatusOK)
	})
}

func TestWrongKeysAreLimitedByAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(Options{BehindProxy: true, Tenant: shopKeys})
		try := func(key, from string) int { return f.get("/health", "X-API-Key: "+key, "X-Forwarded-For: "+from).Code }
		equal(t, "a neighbour", try("al_all", "2001:db8::1"), http.StatusOK)
		for i := range wrongKeyBurst {
			equal(t, "a wrong key", try("al_wrong", fmt.Sprintf("192.0.2.%d, 2001:db8::%d", i, i)), http.StatusUnauthorized)
		}
		equal(t, "one more", try("al_wrong", "2001:db8::ffff"), http.StatusTooManyRequests)
		equal(t, "a right guess", try(testToken, "2001:db8::1"), http.StatusTooManyRequests)
		equal(t, "the neighbour still", try("al_all", "2001:db8::1"), http.StatusOK)
		equal(t, "another address", try("al_wrong", "192.0.2.1:4000"), http.StatusUnauthorized)
		time.Sleep(time.Second)
		equal(t, "after the wait", try(testToken, "2001:db8::1"), http.StatusOK)
	})
}

func TestThrottleForgetsOnlyWhatIsUnused(t *testing.T) {
	var m recent[int, bool]
	m.put(-1, true)
	for i := range 3 * maxThrottled {
		m.put(i, true)
		if _, kept := m.get(-1); !kept || len(m.newer)+len(m.older) > maxThrottled {
			t.Fatalf("after %d: kept is %t, with %d entries", i, kept, len(m.newer)+len(m.older))
		}
	}
}

func TestAHubsPageIsOpenAndMayCallItsOwnOrigin(t *testing.T) {
	f := newFixture(Options{BehindProxy: true, Page: answerOK})
	equal(t, "page", f.get("/", "Host: hub.example", "Accept: text/html").Code, http.StatusOK)
	for origin, want := range map[string]int{
		"https://hub.example": 200, "https://front.example": 200, "https://hub.example:444": 403, "https://other.example": 403, "null": 403,
	} {
		equal(t, origin, f.get("/health", "Host: hub.example", "X-Forwarded-Host: front.example", "Origin: "+origin, bearer).Code, want)
	}
}

func TestAProjectSeesItsOwnFeedUntilItsKeyIsRevoked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fault atomic.Pointer[error]
		f := newFixture(Options{Tenant: func(ctx context.Context, key string) (Caller, error) {
			if err := fault.Load(); err != nil {
				return Caller{}, *err
			}
			return shopKeys(ctx, key)
		}}).serve(t, net.IPv6unspecified)
		t.Cleanup(synctest.Wait)
		f.start("owners-1")
		conn, _, err := websocket.Dial(t.Context(), "ws://hub.example/ws", &websocket.DialOptions{
			HTTPClient: f.client, HTTPHeader: http.Header{"Origin": {"http://hub.example"}},
			Subprotocols: []string{socketProtocol, socketKeyPrefix + base64.RawURLEncoding.EncodeToString([]byte("al_read"))},
		})
		must(t, err)
		defer func() { _ = conn.CloseNow() }()
		equal(t, "protocol", conn.Subprotocol(), socketProtocol)
		stream := f.request(t, "/api/events?token=al_read")
		for _, target := range []string{"/api/instances/owners-1", "/api/instances/own/stats", "/api/instances/owners-1/events"} {
			equal(t, target, f.get(target, "X-API-Key: al_read").Code, http.StatusNotFound)
		}

		var socketText, streamText []byte
		var closed error
		go func() {
			for closed == nil {
				var text []byte
				_, text, closed = conn.Read(t.Context())
				socketText = append(socketText, text...)
			}
		}()
		go func() { streamText, _ = io.ReadAll(stream.Body) }()
		fault.Store(new(errors.New("the store is down")))
		time.Sleep(2*recheckKeyEvery + time.Millisecond)
		f.say("owners-1", "private")
		f.bus.Publish(event.Event{InstanceID: "shops-1", Data: event.InstanceDiscovered{Instance: event.Instance{ID: "shops-1", Tenant: "shop"}}})
		fault.Store(&ErrWrongKey)
		time.Sleep(recheckKeyEvery)
		synctest.Wait()

		for _, text := range []string{string(socketText) + fmt.Sprint(closed), string(streamText)} {
			contains(t, text, "shops-1")
			contains(t, text, ReasonRevoked)
			equal(t, "the owner's in "+text, strings.Contains(text, "owners"), false)
		}
	})
}
