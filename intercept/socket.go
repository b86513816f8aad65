package intercept

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// maxWaiting is how many of a client's messages are read ahead of one that is held.
const maxWaiting = 8

var (
	// errRelayed tells ReverseProxy that the connection has been served to its end.
	errRelayed     = errors.New("the socket was relayed")
	errNotUpgraded = errors.New("the upstream did not upgrade")
)

// A socketTransport stands in for the upstream's transport when a client opens
// a model's WebSocket. A refused handshake thus goes back like any response.
type socketTransport struct {
	proxy *Proxy
	base  http.RoundTripper
	w     http.ResponseWriter
	r     *http.Request
	to    route
}

func (s *socketTransport) RoundTrip(out *http.Request) (*http.Response, error) {
	// Extensions belong to one hop, and neither hop has any.
	out.Header.Del("Sec-WebSocket-Extensions")
	offered := strings.FieldsFunc(strings.Join(out.Header.Values("Sec-WebSocket-Protocol"), ","),
		func(c rune) bool { return c == ',' || c == ' ' || c == '\t' })
	attempt := &handshake{base: s.base}
	upstream, resp, err := websocket.Dial(out.Context(), out.URL.String(),
		&websocket.DialOptions{HTTPClient: &http.Client{Transport: attempt}, HTTPHeader: out.Header, Subprotocols: offered})
	if attempt.refusal != nil || attempt.err != nil {
		return attempt.refusal, attempt.err
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = upstream.CloseNow() }()

	s.w.Header()["Date"] = nil
	maps.Copy(s.w.Header(), resp.Header)
	// The Origin was checked on the way in, or is the upstream's to check.
	client, err := websocket.Accept(s.w, s.r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		s.proxy.troubles.note(refusedRequest, errors.New("a WebSocket handshake was malformed"))
		return nil, errRelayed // Accept has answered
	}
	defer func() { _ = client.CloseNow() }()

	request := s.to.describe(s.r)
	socket := s.proxy.recorder.BeginSocket(request, resp.Header)
	defer socket.Close()
	(&relay{proxy: s.proxy, client: client, upstream: upstream, request: request, socket: socket}).run(s.r.Context())
	return nil, errRelayed
}

// A handshake keeps the outcome from websocket.Dial, which would follow a
// redirect, cut a refusal's body short and quote the URL's query in an error.
type handshake struct {
	base    http.RoundTripper
	refusal *http.Response
	err     error
}

func (h *handshake) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := h.base.RoundTrip(r)
	if err == nil && resp.StatusCode == http.StatusSwitchingProtocols {
		return resp, nil
	}
	h.refusal, h.err = resp, err
	return nil, errNotUpgraded
}

// A relay passes whole messages between a client and its upstream. Each side
// is read all the time, which answers its pings. A failed write needs no
// handling: the reader of that side fails too, and passes the end on.
type relay struct {
	proxy            *Proxy
	client, upstream *websocket.Conn
	request          capture.Request
	socket           *capture.Socket
}

type message struct {
	kind websocket.MessageType
	data []byte
}

func (r *relay) run(ctx context.Context) {
	r.client.SetReadLimit(maxMessage)
	r.upstream.SetReadLimit(maxMessage)
	connected, hangUp := context.WithCancel(ctx)
	defer hangUp()
	waiting := make(chan message, maxWaiting)

	var pumps sync.WaitGroup
	pumps.Go(func() {
		defer hangUp()
		passEnd(r.client, r.passResponses(ctx))
	})
	var clientEnd error
	pumps.Go(func() {
		defer close(waiting)
		defer hangUp()
		for {
			var m message
			if m.kind, m.data, clientEnd = r.client.Read(ctx); clientEnd != nil {
				return
			}
			waiting <- m
		}
	})
	for m := range waiting {
		r.passRequest(ctx, connected, m)
	}
	passEnd(r.upstream, clientEnd)
	pumps.Wait()
}

// passRequest sends a client's message on, if the Gate lets it while both sides are connected.
func (r *relay) passRequest(ctx, connected context.Context, m message) {
	if !capture.IsRequest(m.data) {
		_ = r.upstream.Write(ctx, m.kind, m.data)
		return
	}
	every := r.proxy.pace.every
	cleared, err := r.proxy.checkpoint().clear(connected, applicant{
		request: r.request, protocol: provider.OpenAIResponses, onSocket: true,
		plain: func() []byte { return m.data },
		keepAlive: func(held context.Context) {
			// A write whose context ends would close the socket, so it is not given the hold's.
			pace{every, every}.repeat(held, func() { _ = r.client.Write(ctx, websocket.MessageText, []byte(provider.KeepAliveEvent)) })
		},
	})
	switch {
	case err == nil:
		r.socket.FromClient(m.data)
		if cleared.hinted != nil {
			m.data = cleared.hinted
		}
		cleared.settle(r.upstream.Write(ctx, m.kind, m.data) == nil)
	case !isCut(err):
		_ = r.client.Write(ctx, websocket.MessageText, errorFrame(err))
	case connected.Err() == nil: // the Gate has stopped
		_ = r.client.CloseNow()
	}
}

func (r *relay) passResponses(ctx context.Context) error {
	for {
		kind, data, err := r.upstream.Read(ctx)
		if err != nil {
			return err
		}
		r.passResponse(ctx, message{kind, data})
	}
}

func (r *relay) passResponse(ctx context.Context, m message) {
	// The copy goes first, or the client's next request could overtake it.
	r.socket.FromServer(m.data)
	_ = r.client.Write(ctx, m.kind, m.data)
}

// passEnd ends a connection as the other one ended: with its close code, or cut.
func passEnd(conn *websocket.Conn, end error) {
	if closed, ok := errors.AsType[websocket.CloseError](end); ok {
		_ = conn.Close(closed.Code, closed.Reason)
	} else if errors.Is(end, websocket.ErrMessageTooBig) {
		_ = conn.Close(websocket.StatusMessageTooBig, "amp: a message is over the proxy's limit")
	}
	_ = conn.CloseNow()
}

// errorFrame is how the Responses API says 400 on a WebSocket.
func errorFrame(cause error) []byte {
	frame, _ := json.Marshal(map[string]any{ // strings and a number cannot fail
		"type":   "error",
		"status": http.StatusBadRequest,
		"error":  map[string]string{"type": "invalid_request_error", "message": cause.Error()},
	})
	return frame
}
