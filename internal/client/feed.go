package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/server"
)

// A Feed reads a daemon's events across broken connections. It begins with an
// init event, unless it resumes, and has another wherever events were missed.
// It is not safe for concurrent use.
type Feed struct {
	Client *Client
	// Instances, Agents and Types narrow the feed, unless they are empty.
	Instances, Agents, Types []string
	// Since is the last event seen, or nil to start from now.
	Since *uint64
	// Reconnect gives the daemon to go on with when the connection breaks. It
	// paces the attempts, and its error ends the feed.
	Reconnect func(context.Context) (*Client, error)

	conn *websocket.Conn
}

// errBroken marks a failure that another connection may cure.
var errBroken = errors.New("connection to amp broke")

// Next waits for an event, and returns it both decoded and as it was sent.
func (f *Feed) Next(ctx context.Context) (event.Event, []byte, error) {
	for {
		text, err := f.read(ctx)
		switch {
		case err == nil:
			var e event.Event
			if err := json.Unmarshal(text, &e); err != nil {
				return e, nil, fmt.Errorf("read event: %w", err)
			}
			f.Since = new(e.Seq)
			return e, text, nil
		case ctx.Err() != nil:
			return event.Event{}, nil, ctx.Err()
		case !errors.Is(err, errBroken):
			return event.Event{}, nil, err
		}
		f.Close()
		if f.Client, err = f.Reconnect(ctx); err != nil {
			return event.Event{}, nil, err
		}
	}
}

// Close drops the connection.
func (f *Feed) Close() {
	if f.conn != nil {
		_ = f.conn.CloseNow()
		f.conn = nil
	}
}

func (f *Feed) read(ctx context.Context) ([]byte, error) {
	if f.conn == nil {
		if err := f.dial(ctx); err != nil {
			return nil, err
		}
	}
	_, text, err := f.conn.Read(ctx)
	if closed, ok := errors.AsType[websocket.CloseError](err); ok && closed.Reason == server.ReasonRevoked {
		return nil, errors.New(closed.Reason)
	}
	if err != nil && !errors.Is(err, websocket.ErrMessageTooBig) {
		return nil, errBroken
	}
	return text, err
}

func (f *Feed) dial(ctx context.Context) error {
	query := url.Values{"instance": f.Instances, "agent": f.Agents, "type": f.Types, "dialect": {dialect}}
	if f.Since != nil {
		query.Set("since", strconv.FormatUint(*f.Since, 10))
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	c := f.Client
	conn, response, err := websocket.Dial(ctx, c.URL()+"/ws?"+query.Encode(),
		&websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.header()})
	switch {
	case err == nil:
		conn.SetReadLimit(maxAnswerBytes)
		f.conn = conn
		return nil
	case response != nil && response.StatusCode < 500 && response.StatusCode != http.StatusTooManyRequests:
		return c.refusal(response)
	default:
		return errBroken
	}
}
