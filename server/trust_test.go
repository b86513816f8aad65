package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// elsewhere is a documentation address. Only in-memory listeners claim it.
var elsewhere = net.IPv4(192, 0, 2, 1)

var upgrade = []string{"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="}

func answerOK(http.ResponseWriter, *http.Request) {}

func TestForeignHostIs403BeforeRouting(t *testing.T) {
	f := newFixture(Options{})
	for _, host := range []string{"localhost", "LocalHost:1", "127.0.0.1:9527", "127.0.0.2", "[::1]:9527", "[::1]"} {
		equal(t, host, f.get("/health", "Host: "+host).Code, http.StatusOK)
	}
	for _, host := range []string{"", "evil.example", "localhost.evil.example:9527", "127.0.0.1.evil.example", "0.0.0.0:9527", "192.0.2.1"} {
		for _, target := range []string{"/health", "/nothing"} {
			equal(t, host+target, f.get(target, "Host: "+host, bearer).Code, http.StatusForbidden)
		}
		equal(t, "upgrade on "+host, f.get("/", append(upgrade, "Host: "+host, "Origin: http://"+host)...).Code, http.StatusForbidden)
	}
}

func TestOnlyTrustedOriginsMayRead(t *testing.T) {
	f := newFixture(Options{AllowedOrigins: []string{"https://Pet.example/", "app://pet"}}).serve(t, net.IPv6loopback)
	for origin, trusted := range map[string]bool{
		"http://localhost:5173": true, "https://127.0.0.1": true, "http://[::1]:80": true, "file://": true,
		"tauri://localhost": true, "http://tauri.localhost": true, "https://pet.example": true, "app://pet": true,

		"null": false, "": false, "https://evil.example": false, "http://localhost.evil.example": false,
		"http://evil.example@localhost": false, "http://pet.example": false, "https://pet.example:444": false,
	} {
		read, preflight, socket, allowed := 403, 403, 403, ""
		if trusted {
			read, preflight, socket, allowed = 200, 204, 101, origin
		}
		reply := f.request(t, "/api/summary", "Origin: "+origin)
		equal(t, "read from "+origin, reply.StatusCode, read)
		equal(t, "allowed origin", reply.Header.Get("Access-Control-Allow-Origin"), allowed)
		equal(t, "Vary", reply.Header.Get("Vary"), "Origin")
		equal(t, "upgrade from "+origin, f.request(t, "/ws", append(upgrade, "Origin: "+origin)...).StatusCode, socket)
		equal(t, "preflight from "+origin, f.call(http.MethodOptions, "/any", "Origin: "+origin).Code, preflight)
	}
}

func TestPreflightNeedsNoTokenAndAllowsOne(t *testing.T) {
	reply := newFixture(Options{Auth: authAll}).call(http.MethodOptions, "/api/summary", "Origin: http://localhost:3000")
	equal(t, "status", reply.Code, http.StatusNoContent)
	for _, name := range []string{"Authorization", "X-API-Key", "X-Master-Key"} {
		contains(t, reply.Header().Get("Access-Control-Allow-Headers"), name)
	}
	equal(t, "credentials", reply.Header().Get("Access-Control-Allow-Credentials"), "true")
}

func TestCrossOriginWritesAreRefused(t *testing.T) {
	f := newFixture(Options{
		AllowedOrigins: []string{"https://pet.example"},
		Routes:         []Route{{Method: http.MethodPost, Path: "/report", Access: AccessReport, Handler: answerOK}},
	})
	for header, want := range map[string]int{
		"User-Agent: a hook":            200,
		"Origin: http://localhost:9527": 200,
		"Origin: http://localhost:3000": 403,
		"Origin: https://pet.example":   403,
		"Origin: file://":               403,
		"Sec-Fetch-Site: cross-site":    403,
	} {
		equal(t, header, f.call(http.MethodPost, "/report", header).Code, want)
	}
}

func TestAccessLevelsAskForTheToken(t *testing.T) {
	routes := []Route{
		{Path: "/live", Access: AccessLive, Handler: answerOK},
		{Path: "/history", Access: AccessHistory, Handler: answerOK},
		{Path: "/report", Access: AccessReport, Handler: answerOK},
		{Path: "/control", Access: AccessControl, Handler: answerOK},
		{Path: "/undeclared", Handler: answerOK},
	}
	for _, c := range []struct {
		auth string
		ip   net.IP
		open string
	}{
		{"", net.IPv6loopback, "/live/report"},
		{authHistory, net.IPv6loopback, "/live/report"},
		{authAll, net.IPv6loopback, "/report"},
		{authNone, net.IPv6loopback, "/live/history/report"},
		{authNone, elsewhere, ""},
		{authNone, net.IPv6unspecified, ""},
	} {
		f := newFixture(Options{Auth: c.auth, Routes: routes}).serve(t, c.ip)
		open := ""
		for _, route := range routes {
			if f.request(t, route.Path).StatusCode != http.StatusUnauthorized {
				open += route.Path
			}
			equal(t, route.Path+" with the token", f.request(t, route.Path, bearer).StatusCode, http.StatusOK)
		}
		equal(t, fmt.Sprintf("open with auth %q on %s", c.auth, c.ip), open, c.open)
	}
}

func TestBeyondLoopbackAnyHostWorksWithTheToken(t *testing.T) {
	f := newFixture(Options{}).serve(t, elsewhere)
	equal(t, "with", f.request(t, "/health", "Host: desk.example", bearer).StatusCode, http.StatusOK)
	equal(t, "without", f.request(t, "/health", "Host: desk.example").StatusCode, http.StatusUnauthorized)
}

func TestOnlyFeedsTakeTheTokenInTheQuery(t *testing.T) {
	f := newFixture(Options{Auth: authAll}).serve(t, net.IPv6loopback)
	for target, want := range map[string]int{
		"/ws?token=" + testToken: 101, "/api/events?token=" + testToken: 200, "/api/summary?token=" + testToken: 401,
		"/ws?token=wrong": 401, "/ws?token=": 401, "/api/events": 401,
	} {
		equal(t, target, f.request(t, target, upgrade...).StatusCode, want)
	}
}

func TestShutdownWithDependentsHasToBeForced(t *testing.T) {
	calls, names := 0, []string{"alpha (pid 1)", "beta (pid 2)"}
	f := newFixture(Options{Shutdown: func() { calls++ }, Dependents: func() []string { return names }})
	refusal := f.call(http.MethodPost, "/api/shutdown", bearer)
	equal(t, "status", refusal.Code, http.StatusConflict)
	equal(t, "dependents", decodeReply[errorReply](t, refusal).Dependents, names)
	contains(t, refusal.Body.String(), "alpha (pid 1), beta (pid 2)")
	equal(t, "bad force", f.call(http.MethodPost, "/api/shutdown?force=please", bearer).Code, http.StatusBadRequest)
	equal(t, "calls", calls, 0)
	equal(t, "forced", f.call(http.MethodPost, "/api/shutdown?force=true", bearer).Code, http.StatusOK)
	names = nil
	equal(t, "with none", f.call(http.MethodPost, "/api/shutdown", bearer).Code, http.StatusOK)
	equal(t, "calls", calls, 2)
}

func TestShutdownAlwaysNeedsTheToken(t *testing.T) {
	calls := 0
	f := newFixture(Options{Auth: authNone, Shutdown: func() { calls++ }})
	for _, header := range []string{"Accept: */*", "Authorization: Bearer wrong", "Authorization: Basic " + testToken, bearer + "x"} {
		equal(t, header, f.call(http.MethodPost, "/api/shutdown", header).Code, http.StatusUnauthorized)
	}
	equal(t, "status", f.call(http.MethodPost, "/api/shutdown", bearer).Code, http.StatusOK)
	f.opts.Token = ""
	equal(t, "with no token set", f.call(http.MethodPost, "/api/shutdown", "Authorization: Bearer ").Code, http.StatusUnauthorized)
	equal(t, "calls", calls, 1)
}

func TestServeRefusesSettingsThatCannotWork(t *testing.T) {
	for want, opts := range map[string]Options{
		`server.auth is "off"`:  {Token: testToken, Auth: "off"},
		"needs a token":         {},
		`"*"`:                   {Token: testToken, AllowedOrigins: []string{"*"}},
		`"null"`:                {Token: testToken, AllowedOrigins: []string{"null"}},
		`"https://*.example"`:   {Token: testToken, AllowedOrigins: []string{"https://*.example"}},
		`"https://a.example/b"`: {Token: testToken, AllowedOrigins: []string{"https://a.example/b"}},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		l := &pipeListener{addr: &net.TCPAddr{IP: elsewhere}, closed: make(chan struct{})}
		contains(t, fmt.Sprint(New(opts).Serve(ctx, l)), want)
	}
}

func TestOversizedRequestsAreRefused(t *testing.T) {
	var readErr error
	f := newFixture(Options{Routes: []Route{{Path: "/small", Access: AccessReport, MaxBody: 4, Handler: func(_ http.ResponseWriter, r *http.Request) {
		_, readErr = io.ReadAll(r.Body)
	}}}})
	post := func(target string, body io.Reader) int {
		reply := httptest.NewRecorder()
		f.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "http://localhost"+target, body))
		return reply.Code
	}
	equal(t, "at the limit", post("/small", strings.NewReader("1234")), http.StatusOK)
	equal(t, "over the default", post("/health", strings.NewReader(strings.Repeat("x", maxBodyBytes+1))), http.StatusRequestEntityTooLarge)
	post("/small", io.MultiReader(strings.NewReader("a body of unstated length")))
	contains(t, fmt.Sprint(readErr), "too large")

	reply := f.serveTCP(t).request(t, "/health", "Cookie: "+strings.Repeat("x", maxHeaderBytes+8192))
	equal(t, "large header", reply.StatusCode, http.StatusRequestHeaderFieldsTooLarge)
}

func TestPanicIs500AndItsLogHasNoToken(t *testing.T) {
	f := newFixture(Options{Routes: []Route{{Path: "/bug", Feed: true, Handler: func(http.ResponseWriter, *http.Request) { panic("a bug") }}}})
	reply := f.get("/bug?token=" + testToken)
	equal(t, "status", reply.Code, http.StatusInternalServerError)
	equal(t, "error", decodeReply[errorReply](t, reply).Error, "Internal server error")
	logged := fmt.Sprint(f.logs.All())
	contains(t, logged, "a bug")
	equal(t, "token in the log", strings.Contains(logged, testToken), false)
}

func TestAProxyThatWasNotDeclaredOpensNothingToOtherMachines(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		for from, want := range map[string]int{"192.0.2.7": 403, "127.0.0.1, 2001:db8::7": 403, "127.0.0.1": 200, "::ffff:127.0.0.1": 200} {
			equal(t, from, f.request(t, "/api/instances", "X-Forwarded-For: "+from).StatusCode, want)
		}
	})
}
