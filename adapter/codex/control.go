package codex

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
)

const (
	maxControlMessage = 32 << 20
	dialTimeout       = 5 * time.Second
	firstRetry        = 100 * time.Millisecond
	slowestRetry      = 10 * time.Second
)

// A threadStatus is the daemon's word on one thread. One with no thread says
// that the connection is lost, and one with no state that the thread is unloaded.
type threadStatus struct {
	thread string
	status event.Status
}

type object = map[string]any

func introduction() object { return object{"clientInfo": object{"name": "amp", "version": "1"}} }

func socketPath(root string) string {
	return filepath.Join(root, "app-server-control", "app-server-control.sock")
}

// followControl sends the status of the daemon's threads until ctx is done,
// and connects again whenever it must.
func followControl(ctx context.Context, socket string, statuses chan<- threadStatus) {
	retry := firstRetry
	send := func(status threadStatus) {
		select {
		case statuses <- status:
		case <-ctx.Done():
		}
	}
	for {
		// Guesses take over after any failure, and Diagnose names a lasting one.
		_ = listen(ctx, socket, func(status threadStatus) {
			retry = firstRetry
			send(status)
		})
		send(threadStatus{})
		select {
		case <-ctx.Done():
			return
		case <-time.After(retry):
			retry = min(2*retry, slowestRetry)
		}
	}
}

func dialControl(ctx context.Context, socket string) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			// Codex links to a short path, since a socket's may not be long.
			return new(net.Dialer).DialContext(ctx, "unix", resolve(socket))
		},
	}}
	conn, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{HTTPClient: client})
	if err != nil {
		return nil, fmt.Errorf("connect to the daemon: %w", err)
	}
	conn.SetReadLimit(maxControlMessage)
	return conn, nil
}

// listen only reads. The daemon also sends it subagents' approval requests,
// which are the user's to answer.
func listen(ctx context.Context, socket string, report func(threadStatus)) error {
	conn, err := dialControl(ctx, socket)
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	x := exchange{report: report}
	outbox := []object{{"id": initializeID, "method": "initialize", "params": introduction()}}
	for {
		for _, message := range outbox {
			if err := wsjson.Write(ctx, conn, message); err != nil {
				return fmt.Errorf("write to the daemon: %w", err)
			}
		}
		_, data, err := conn.Read(ctx)
		if err != nil {
			return fmt.Errorf("read from the daemon: %w", err)
		}
		outbox = x.take(data)
	}
}

// The ids of the first two requests. Those that read a thread follow.
const initializeID, listID = 1, 2

// An exchange is amp's side of one connection.
type exchange struct {
	report func(threadStatus)
	reads  int
}

// take reads one of the daemon's messages, and returns what to send next.
func (x *exchange) take(data []byte) (outbox []object) {
	if jsonlist.CheckForGJSON(data) != nil {
		return nil
	}
	message := gjson.ParseBytes(data)
	switch method, id := message.Get("method").Str, message.Get("id").Int(); {
	case method == "thread/status/changed":
		reportStatus(x.report, message.Get("params"), "threadId")
	case method != "":
	case id == initializeID:
		outbox = []object{{"method": "initialized"}, {"id": listID, "method": "thread/loaded/list", "params": object{}}}
	case id == listID:
		for _, thread := range message.Get("result.data").Array() {
			x.reads++
			outbox = append(outbox, object{"id": listID + x.reads, "method": "thread/read", "params": object{"threadId": thread.Str}})
		}
	default:
		reportStatus(x.report, message.Get("result.thread"), "id")
	}
	return outbox
}

func reportStatus(report func(threadStatus), v gjson.Result, idField string) {
	var status event.Status
	switch v.Get("status.type").Str {
	case "idle", "systemError":
		status.State = event.Idle
	case "active":
		status.State = event.Thinking
		for _, flag := range v.Get("status.activeFlags").Array() {
			switch flag.Str {
			case "waitingOnApproval":
				status = event.Status{State: event.Waiting, Reason: event.ReasonPermission}
			case "waitingOnUserInput":
				status = event.Status{State: event.Waiting, Reason: event.ReasonQuestion}
			}
		}
	}
	if thread := field(v, idField); thread != "" {
		report(threadStatus{thread, status})
	}
}

// statedStatus is what the daemon has said, and what was passed on.
type statedStatus struct {
	threads  map[string]event.Status
	reported event.Status
}

func (s *statedStatus) connected() bool { return s.threads != nil }

func (s *statedStatus) take(t threadStatus) {
	switch {
	case t.thread == "":
		s.threads = nil
	case t.status.State == "":
		delete(s.threads, t.thread)
	case s.threads == nil:
		s.threads = map[string]event.Status{t.thread: t.status}
	default:
		s.threads[t.thread] = t.status
	}
}

// joint is the status of a root thread, which comes first, and its subagents
// together: a wait of any of them, else work by any of them.
func (s *statedStatus) joint(threads []*followed) event.Status {
	status := s.threads[threads[0].id]
	for _, f := range threads[1:] {
		if other := s.threads[f.id]; other.State == event.Waiting || (other.State == event.Thinking && status.State == event.Idle) {
			status = other
		}
	}
	return status
}

func (w *watcher) reportStated(now time.Time) {
	if status := w.stated.joint(w.followed); status != w.stated.reported {
		w.stated.reported = status
		status.Basis = event.Stated
		w.Emit(event.Record{Kind: event.KindStatus, Source: event.SourceControl, Start: now, Status: &status})
	}
}
