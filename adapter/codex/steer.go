package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	steerTimeout = 10 * time.Second
	// With these codes the daemon refuses an unloaded thread, a turn that is
	// over or takes no input, and a method that its release lacks.
	invalidRequest, noSuchMethod = -32600, -32601
)

// Steer implements [adapter.Steerer] for the daemon's threads, if
// [Options.ControlSocket] is on. It returns nil only when the daemon has taken
// the text. That joins the next request which Codex builds, so not one that is
// already held back, at a proxy or by a PreModelRequest hook.
func (a *Adapter) Steer(ctx context.Context, host adapter.Host, sessionID, subagent, text string) error {
	if !a.options.ControlSocket {
		return fmt.Errorf("steer Codex: adapters.codex.controlSocket is off: %w", errors.ErrUnsupported)
	}
	ctx, cancel := context.WithTimeout(ctx, steerTimeout)
	defer cancel()
	socket, err := a.socketOf(ctx, host, sessionID)
	if err == nil {
		err = steer(ctx, socket, cmp.Or(subagent, sessionID), text)
	}
	if err != nil {
		return fmt.Errorf("steer Codex: %w", err)
	}
	return nil
}

// socketOf does not ask the daemon, since connecting changes what it tells the provider.
func (a *Adapter) socketOf(ctx context.Context, host adapter.Host, thread string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, err := a.discover(ctx, host); err != nil {
		return "", err
	}
	t := a.survey.threads[thread]
	if t == nil || !a.survey.alive(t.host) || t.host.role != daemon {
		return "", fmt.Errorf("the thread is not the daemon's: %w", errors.ErrUnsupported)
	}
	return socketPath(t.root), nil
}

func steer(ctx context.Context, socket, thread, text string) error {
	conn, err := dialControl(ctx, socket)
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	if _, err := ask(ctx, conn, "initialize", introduction()); err != nil {
		return err
	}
	if err := wsjson.Write(ctx, conn, object{"method": "initialized"}); err != nil {
		return fmt.Errorf("write to the daemon: %w", err)
	}
	turns, err := ask(ctx, conn, "thread/turns/list", object{"threadId": thread, "limit": 1, "sortDirection": "desc", "itemsView": "notLoaded"})
	if err != nil {
		return err
	}
	turn := turns.Get("data.0")
	if turn.Get("status").Str != "inProgress" {
		return fmt.Errorf("no turn is running: %w", errors.ErrUnsupported)
	}
	steered, err := ask(ctx, conn, "turn/steer", object{
		"threadId": thread, "expectedTurnId": turn.Get("id").Str, "input": []object{{"type": "text", "text": text}},
	})
	if err == nil && steered.Get("turnId").Str == "" {
		return errors.New("the daemon's answer to turn/steer names no turn")
	}
	return err
}

// ask calls a method and waits for its result. It passes over the daemon's
// own requests, which are the user's to answer.
func ask(ctx context.Context, conn *websocket.Conn, method string, params object) (gjson.Result, error) {
	if err := wsjson.Write(ctx, conn, object{"id": method, "method": method, "params": params}); err != nil {
		return gjson.Result{}, fmt.Errorf("write to the daemon: %w", err)
	}
	for {
		_, data, err := conn.Read(ctx)
		if err != nil {
			return gjson.Result{}, fmt.Errorf("wait for the daemon's answer to %s: %w", method, err)
		}
		message := gjson.ParseBytes(data)
		if message.Get("method").Exists() || message.Get("id").Str != method {
			continue
		}
		switch failure := message.Get("error"); {
		case !failure.IsObject():
			return message.Get("result"), nil
		case failure.Get("code").Int() == invalidRequest, failure.Get("code").Int() == noSuchMethod:
			return gjson.Result{}, fmt.Errorf("the daemon refuses %s: %q: %w", method, failure.Get("message").Str, errors.ErrUnsupported)
		default:
			return gjson.Result{}, fmt.Errorf("the daemon failed at %s: %q", method, failure.Get("message").Str)
		}
	}
}
