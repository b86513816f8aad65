package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/agent-monitor-proxy/amp/internal/api/hooks"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/hookfile"
	"github.com/agent-monitor-proxy/amp/internal/hookformat"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// heldInterval is how often a held bridge looks for its agent, and for a daemon that has gone.
	heldInterval = 500 * time.Millisecond
	// stopGrace is how long after `amp stop` a start still counts as a restart.
	stopGrace = 10 * time.Second
	// longestHold ends before the agent kills the hook and goes ahead.
	longestHold = hookfile.HoldTimeout - time.Minute

	stoppedMessage = "amp had halted this session, and was then stopped. The turn ends here; send a prompt to go on."
	expiredMessage = "amp has held this session for a day. The turn ends here; `amp resume` or `amp steer` lets it go on."
)

// A bridge is one hook on its way to the daemon.
type bridge struct {
	target  client.Target
	agent   string
	payload []byte
	// pid is the agent's process, or zero, and parent the one that started the bridge.
	pid, parent int
	stopGrace   time.Duration
}

// A hookReply is an answer, or the news that the session is held.
type hookReply struct {
	answer hookformat.Answer
	// held brings the answer once the session is let go.
	held   io.ReadCloser
	canEnd bool
}

// ask posts the payload. Only the data folder's own daemon can answer or hold
// the agent, since anyone can listen on a port.
func (b *bridge) ask(ctx context.Context, again bool) (hookReply, error) {
	daemon, err := b.target.Connect(ctx)
	if err != nil {
		return hookReply{}, err
	}
	if !daemon.Owned() {
		if again {
			return hookReply{}, client.ErrNoDaemon
		}
		return hookReply{}, daemon.Hook(ctx, b.agent, b.pid, b.payload)
	}
	response, err := b.post(ctx, daemon, again)
	if err != nil {
		return hookReply{}, err
	}
	if kind := response.Header.Get(hooks.HeldHeader); kind != "" {
		return hookReply{held: response.Body, canEnd: kind == hooks.HeldCanEnd}, nil
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(response.Body) // Without a reason, the status is one.
		return hookReply{}, fmt.Errorf("%s answered %s: %s", daemon.Addr, response.Status, bytes.TrimSpace(reason))
	}
	answer, err := readAnswer(response.Body)
	return hookReply{answer: answer}, err
}

func (b *bridge) post(ctx context.Context, daemon *client.Client, again bool) (*http.Response, error) {
	address := daemon.URL() + "/api/hooks/" + url.PathEscape(b.agent) + "?pid=" + strconv.Itoa(b.pid) +
		"&" + hooks.ParentParameter + "=" + strconv.Itoa(b.parent)
	if again {
		address += "&" + hooks.AgainParameter
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(b.payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+daemon.Token())
	// A bare transport follows no redirect.
	return daemon.Transport().RoundTrip(request)
}

func readAnswer(body io.ReadCloser) (answer hookformat.Answer, err error) {
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return hookformat.Answer{}, fmt.Errorf("read the answer: %w", err)
	}
	return answer, nil
}

// wait returns the answer to a hook that is held, from this daemon or a later one.
func (b *bridge) wait(ctx context.Context, first hookReply) (hookformat.Answer, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer giveUp(nil)
	watching.Go(func() { giveUp(b.watch(ctx, first.canEnd)) })
	context.AfterFunc(ctx, func() { _ = first.held.Close() })

	answer, err := readAnswer(first.held)
	for err != nil && timing.Sleep(ctx, heldInterval) == nil {
		var reply hookReply
		reply, err = b.ask(ctx, true)
		if answer = reply.answer; reply.held != nil {
			answer, err = readAnswer(reply.held)
		}
	}
	if err == nil {
		return answer, nil
	}
	if reason, ends := errors.AsType[turnEndError](context.Cause(ctx)); ends {
		return hookformat.EndTurn(hookformat.Parse(b.payload).Text("hook_event_name"), reason.Error()), nil
	}
	return answer, context.Cause(ctx)
}

// A turnEndError ends a hold by ending the agent's turn, with this message.
type turnEndError string

func (e turnEndError) Error() string { return string(e) }

// watch returns once there is a reason to wait no longer.
func (b *bridge) watch(ctx context.Context, canEnd bool) error {
	began := time.Now()
	lastUnstopped := began
	for timing.Sleep(ctx, heldInterval) == nil {
		stopped := b.target.Dir.Stopped()
		if !stopped {
			lastUnstopped = time.Now()
		}
		switch {
		case os.Getppid() != b.parent, hasEnded(ctx, b.parent), hasEnded(ctx, b.pid):
			return errors.New("the agent has gone")
		case canEnd && stopped && time.Since(lastUnstopped) > b.stopGrace:
			return turnEndError(stoppedMessage)
		case canEnd && time.Since(began) > longestHold:
			return turnEndError(expiredMessage)
		}
	}
	return ctx.Err()
}

// hasEnded is false if in doubt.
func hasEnded(ctx context.Context, pid int) bool {
	exists, err := process.PidExistsWithContext(ctx, int32(pid))
	return err == nil && !exists
}
