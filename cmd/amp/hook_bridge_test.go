package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/api/hooks"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
)

// bridgeTo returns a bridge to a listener that says it is amp, and answers hooks with serve.
func bridgeTo(t *testing.T, serve http.HandlerFunc) *bridge {
	routes := http.NewServeMux()
	routes.HandleFunc("/api/hooks/robot", serve)
	routes.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(client.Health{Service: "amp", PID: os.Getpid()})
	})
	web := httptest.NewServer(routes)
	t.Cleanup(web.Close)
	return &bridge{
		target: client.Target{Dir: datadir.Dir(t.TempDir()), Addr: web.Listener.Addr().String()},
		agent:  "robot", payload: []byte(`{"hook_event_name":"PreToolUse"}`), parent: os.Getppid(),
	}
}

// ownListener makes the bridge's listener the daemon of its data folder.
func ownListener(t *testing.T, b *bridge) {
	unlock, err := b.target.Dir.Lock()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(unlock)
	if err := b.target.Dir.Announce(datadir.Daemon{PID: os.Getpid(), Addr: b.target.Addr}); err != nil {
		t.Fatal(err)
	}
}

// brokenHold is the reply of a daemon that died while it held the hook.
func brokenHold(canEnd bool) hookReply {
	return hookReply{held: io.NopCloser(strings.NewReader("")), canEnd: canEnd}
}

func TestHeldBridgeAsksAgainUntilItIsAnswered(t *testing.T) {
	want := hookformat.Hint(adapter.Hook{Event: "PreToolUse"}, "go on")
	var asked atomic.Int32
	b := bridgeTo(t, func(w http.ResponseWriter, r *http.Request) {
		n := asked.Add(1)
		if r.URL.Query().Has(hooks.AgainParameter) != (n > 1) || r.Header.Get("Authorization") == "" {
			t.Errorf("request %d is %s, with %v", n, r.URL, r.Header)
		}
		if n == 2 {
			http.Error(w, "{}", http.StatusServiceUnavailable)
			return
		}
		if w.Header().Set(hooks.HeldHeader, hooks.HeldCanEnd); n > 2 {
			_ = json.NewEncoder(w).Encode(want)
		}
	})
	ownListener(t, b)
	reply, err := b.ask(t.Context(), false)
	if err != nil || reply.held == nil || !reply.canEnd {
		t.Fatalf("the first reply is %+v, %v", reply, err)
	}
	if got, err := b.wait(t.Context(), reply); got != want || err != nil {
		t.Errorf("the answer is %+v, %v", got, err)
	}
}

func TestStrangerOnThePortNeitherHoldsNorAnswers(t *testing.T) {
	b := bridgeTo(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(hooks.HeldHeader, hooks.HeldCanEnd)
		_, _ = fmt.Fprint(w, `{"decision":"block"}`)
	})
	if reply, err := b.ask(t.Context(), false); reply != (hookReply{}) || err != nil {
		t.Errorf("the reply is %+v, %v", reply, err)
	}
	if _, err := b.ask(t.Context(), true); err == nil {
		t.Error("it let a held hook go")
	}
}

func TestStoppedDaemonEndsAHeldTurnOnlyWhereAHookCan(t *testing.T) {
	b := bridgeTo(t, http.NotFound)
	if err := b.target.Dir.NoteStop(); err != nil {
		t.Fatal(err)
	}
	if got, err := b.wait(t.Context(), brokenHold(true)); got.StopReason != stoppedMessage || got.Specific.Permission != "deny" || err != nil {
		t.Errorf("the answer is %+v, %v", got, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*heldInterval)
	defer cancel()
	if got, err := b.wait(ctx, brokenHold(false)); ctx.Err() == nil {
		t.Errorf("a turn that cannot be ended was let go with %+v, %v", got, err)
	}
}

func TestHeldBridgeEndsWithItsAgent(t *testing.T) {
	b := bridgeTo(t, http.NotFound)
	b.parent = os.Getpid() // which is not the parent now
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	silence, _ := io.Pipe()
	if _, err := b.wait(ctx, hookReply{held: silence}); err == nil || ctx.Err() != nil {
		t.Errorf("the wait ended with %v", err)
	}
}
