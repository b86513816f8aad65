//go:build !race

// These tests compare formats, and the race detector would only slow them.

package compat_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// A daemon is a running amp, as the holder of one key calls it.
type daemon struct {
	*amp.Monitor
	t    *testing.T
	key  string
	stop func()
}

func configIn(dataDir string) amp.Config {
	cfg := amp.DefaultConfig()
	cfg.DataDir, cfg.Server.Port, cfg.Server.ProxyPort = dataDir, 0, 0
	return cfg
}

// start runs amp on a pretend machine, until it is stopped or the test ends.
func start(t *testing.T, cfg amp.Config, home string) daemon {
	t.Helper()
	// Read first, so that a daemon which made a new token would refuse it.
	token := must(datadir.Dir(cfg.DataDir).Token())(t)
	m := must(amp.New(cfg, amp.WithHost(sim.NewMachine(home).Host())))(t)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- m.Run(ctx) }()
	select {
	case <-m.Ready():
	case err := <-done:
		t.Fatalf("Run: %v", err)
	}
	stop := sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		check(t, <-done)
	})
	t.Cleanup(stop)
	return daemon{m, t, token, stop}
}

func (d daemon) as(key string) daemon {
	d.key = key
	return d
}

// send makes a request such as "GET /health".
func (d daemon) send(request, body string) (status int, answer string) {
	d.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	r := must(http.NewRequestWithContext(d.t.Context(), method, "http://"+d.Addr()+target, strings.NewReader(body)))(d.t)
	r.Header.Set("Authorization", "Bearer "+d.key)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	response := must(http.DefaultClient.Do(r))(d.t)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(d.t))
}

// call is send for a request that must succeed.
func (d daemon) call(request, body string) gjson.Result {
	d.t.Helper()
	status, answer := d.send(request, body)
	if status >= http.StatusMultipleChoices {
		d.t.Fatalf("%s answered %d: %s", request, status, answer)
	}
	return gjson.Parse(answer)
}
