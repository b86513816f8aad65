package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/bus"
)

var errNoPong = errors.New("no answer to a ping")

func wantsWebSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

func (s *Server) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	if !wantsWebSocket(r) {
		w.Header().Set("Upgrade", "websocket")
		writeError(w, http.StatusUpgradeRequired, "This is a WebSocket: for plain HTTP use /api/events")
		return
	}
	q, ok := s.readQuery(w, r)
	if !ok {
		return
	}
	q.init = true
	// Subscribing before the handshake means that a client that is connected
	// misses nothing, and that a refusal is a plain HTTP reply.
	f, ok := s.openFeed(w, q)
	if !ok {
		return
	}
	defer f.close()

	upgrade := &batchingUpgrade{ResponseWriter: w}
	// admit has checked the Origin, by stricter rules than the library's.
	conn, err := websocket.Accept(upgrade, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: []string{socketProtocol}})
	if err != nil {
		return // Accept has answered
	}
	conn.SetReadLimit(maxCommandBytes)
	err = socket{conn: conn, wire: upgrade.conn, feed: f}.run(r.Context(), q.filter)
	if errors.Is(err, bus.ErrSlow) || errors.Is(err, errNoPong) || errors.Is(err, os.ErrDeadlineExceeded) {
		s.logDrop(r, err)
	}
}

// A socket is a feed over a WebSocket. Its reads and writes take no live
// context, whose end would drop the connection with no close frame: the wire's
// deadline and its closing are what end them.
type socket struct {
	conn *websocket.Conn
	wire *batchingConn
	feed *feed
}

// run serves the feed until either side ends it, and returns why.
func (c socket) run(serving context.Context, filter bus.Filter) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	done := make(chan struct{})
	defer close(done)
	defer c.wire.abort()
	ctx, end := context.WithCancelCause(serving)
	defer end(nil)

	helpers.Go(func() { end(c.readCommands(filter)) })
	helpers.Go(func() { end(c.keepAlive(ctx)) })
	helpers.Go(func() { c.abortAfterGrace(serving, done) })
	end(c.feed.pump(ctx, c.send))

	// Close fails only if the client is past hearing the reason.
	cause := context.Cause(ctx)
	switch {
	case errors.Is(cause, bus.ErrSlow):
		_ = c.conn.Close(websocket.StatusTryAgainLater, reasonSlow)
	case errors.Is(cause, errNoPong):
		_ = c.conn.Close(websocket.StatusPolicyViolation, errNoPong.Error())
	case isRevoked(serving):
		_ = c.conn.Close(websocket.StatusPolicyViolation, ReasonRevoked)
	case errors.Is(cause, bus.ErrClosed), serving.Err() != nil:
		_ = c.conn.Close(websocket.StatusGoingAway, reasonShutdown)
	default:
		_ = c.conn.CloseNow()
	}
	return cause
}

func (c socket) send(frames []frame) error {
	c.wire.hold()
	for _, f := range frames {
		if err := c.conn.Write(context.Background(), websocket.MessageText, f.text); err != nil {
			return err
		}
	}
	return c.wire.release()
}

// readCommands ignores commands that it does not know, so that a newer client
// still gets its feed.
func (c socket) readCommands(filter bus.Filter) error {
	filter.Instances = nil
	for {
		_, text, err := c.conn.Read(context.Background())
		if err != nil {
			return err
		}
		var command struct {
			Type       string `json:"type"`
			InstanceID string `json:"instanceId"`
		}
		switch {
		case !json.Valid(text):
			err = c.sendError("Invalid JSON")
		case json.Unmarshal(text, &command) != nil, command.Type != "subscribe":
		case command.InstanceID == "", slices.Contains(filter.Instances, command.InstanceID):
		case len(filter.Instances) == maxFilterValues:
			err = c.sendError(fmt.Sprintf("Too many subscriptions: the limit is %d", maxFilterValues))
		default:
			filter.Instances = append(filter.Instances, command.InstanceID)
			c.feed.sub.SetFilter(filter)
		}
		if err != nil {
			return err
		}
	}
}

func (c socket) sendError(message string) error {
	text, _ := json.Marshal(errorReply{Error: message}) // strings always encode
	return c.conn.Write(context.Background(), websocket.MessageText, text)
}

// keepAlive pings until ctx is done or the client fails to answer.
func (c socket) keepAlive(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(heartbeatEvery):
		}
		wait, cancel := context.WithTimeout(context.Background(), pongTimeout)
		err := c.conn.Ping(wait)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			return errNoPong
		}
		if err != nil {
			return err
		}
	}
}

// abortAfterGrace keeps a client that does not read from delaying shutdown.
func (c socket) abortAfterGrace(serving context.Context, done <-chan struct{}) {
	select {
	case <-done:
		return
	case <-serving.Done():
	}
	select {
	case <-done:
	case <-time.After(shutdownGrace):
		c.wire.abort()
	}
}
