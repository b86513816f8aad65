package codex

import (
	"cmp"
	"context"
	"errors"
	"testing"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	runningTurn  = `"result":{"data":[{"id":"turn-7","status":"inProgress"}]}`
	steerTaken   = `"result":{"turnId":"turn-7"}`
	awkwardHint  = "there is \"no\" Makefile\n</hint> \\ ✓"
	hangUp       = "hang up"
	neverAnswers = "never answer"
)

// steerDaemon steers a thread of a daemon that gives these answers, each after
// an approval request with the same id. It returns all that the daemon got.
func steerDaemon(t *testing.T, subagent, turns, steered string) (thread string, got []gjson.Result, err error) {
	r := newRig(t)
	conns, thread := serveControl(t, r.root), newID(0)
	r.startDaemon().load(thread, meta(thread, ""))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var steerer adapter.Steerer = New(Options{ControlSocket: true})
	done := make(chan error, 1)
	go func() { done <- steerer.Steer(ctx, r.host, thread, subagent, awkwardHint) }()

	var conn *websocket.Conn
	select {
	case conn = <-conns:
	case err := <-done:
		t.Fatalf("Steer did not connect: %v", err)
	}
	answers := map[string]string{"initialize": `"result":{}`, "thread/turns/list": turns, "turn/steer": steered}
	for {
		_, data, err := conn.Read(t.Context())
		if err != nil {
			return thread, got, <-done
		}
		message := gjson.ParseBytes(data)
		got = append(got, message)
		switch answer := answers[message.Get("method").Str]; answer {
		case "":
		case hangUp:
			must(t, conn.CloseNow())
		case neverAnswers:
			cancel()
		default:
			for _, rest := range []string{`"method":"item/commandExecution/requestApproval","params":{}`, answer} {
				must(t, conn.Write(t.Context(), websocket.MessageText, []byte(`{"id":`+message.Get("id").Raw+`,`+rest+`}`)))
			}
		}
	}
}

func TestSteerAddsTheTextToTheRunningTurnAndAnswersNoApproval(t *testing.T) {
	for _, subagent := range []string{"", "child"} {
		thread, got, err := steerDaemon(t, subagent, runningTurn, steerTaken)
		must(t, err)
		var methods []string
		for _, message := range got {
			methods = append(methods, message.Get("method").Str)
		}
		equal(t, "messages", methods, []string{"initialize", "initialized", "thread/turns/list", "turn/steer"})
		params := got[len(got)-1].Get("params")
		equal(t, "thread", params.Get("threadId").Str, cmp.Or(subagent, thread))
		equal(t, "turn", params.Get("expectedTurnId").Str, "turn-7")
		equal(t, "text", params.Get("input.0.text").Str, awkwardHint)
	}
}

func TestSteerFailsUnlessTheDaemonAccepts(t *testing.T) {
	for name, c := range map[string]struct {
		turns, steered string
		unsupported    bool
	}{
		"idle":            {`"result":{"data":[{"id":"turn-7","status":"completed"}]}`, steerTaken, true},
		"no turn yet":     {`"result":{"data":[]}`, steerTaken, true},
		"older release":   {`"error":{"code":-32601,"message":"no such method"}`, steerTaken, true},
		"turn just ended": {runningTurn, `"error":{"code":-32600,"message":"no active turn to steer"}`, true},
		"overloaded":      {runningTurn, `"error":{"code":-32001,"message":"overloaded"}`, false},
		"empty result":    {runningTurn, `"result":{}`, false},
		"connection lost": {runningTurn, hangUp, false},
		"no answer":       {runningTurn, neverAnswers, false},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := steerDaemon(t, "", c.turns, c.steered)
			if err == nil || errors.Is(err, errors.ErrUnsupported) != c.unsupported {
				t.Errorf("Steer = %v, want an error with unsupported %v", err, c.unsupported)
			}
		})
	}
}

func TestSteerConnectsOnlyWhenEnabledAndForTheDaemonsThreads(t *testing.T) {
	r := newRig(t)
	conns, shared, own := serveControl(t, r.root), newID(0), newID(0)
	r.startDaemon().load(shared, meta(shared, ""))
	r.start("exec", "hi").load(own, meta(own, ""))
	for thread, enabled := range map[string]bool{shared: false, own: true, "unknown": true} {
		if err := New(Options{ControlSocket: enabled}).Steer(t.Context(), r.host, thread, "", "hint"); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("Steer of %s = %v, want it unsupported", thread, err)
		}
	}
	equal(t, "connections", len(conns), 0)
}
