package intercept

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

const responseCreate = `{"type":"response.create","model":"gpt-test","input":[]}`

func dialSocket(t *testing.T, client *http.Client, address string) (*websocket.Conn, *http.Response, error) {
	conn, resp, err := websocket.Dial(t.Context(), address, &websocket.DialOptions{
		HTTPClient: client, HTTPHeader: http.Header{"Thread-Id": {"t1"}},
		Subprotocols: []string{"one", "two"}, CompressionMode: websocket.CompressionContextTakeover,
	})
	if err == nil {
		conn.SetReadLimit(-1)
		t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, resp, err
}

// echoSocket sends back each message, obeys "close" and "cut", and tells how it ended.
func echoSocket(ended chan<- error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Codex-Turn-State", "for "+r.Header.Get("Thread-Id"))
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"two"}})
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		conn.SetReadLimit(-1)
		for {
			kind, data, err := conn.Read(r.Context())
			switch {
			case err != nil:
				ended <- err
				return
			case string(data) == "close":
				_ = conn.Close(4001, "upstream's reason")
				return
			case string(data) == "cut":
				return
			}
			_ = conn.Write(r.Context(), kind, data)
		}
	}
}

func openSocket(t *testing.T, way wayIn, r *rig) *websocket.Conn {
	client, base := way(t, r, provider.OpenAI)
	conn, resp, err := dialSocket(t, client, base+"/v1/responses")
	succeed(t, err)
	wantText(t, resp.Header.Get("X-Codex-Turn-State")+", "+conn.Subprotocol(), "for t1, two")
	return conn
}

func roundTripSocket(t *testing.T, conn *websocket.Conn, kind websocket.MessageType, text string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), rigPatience)
	defer cancel()
	succeed(t, conn.Write(ctx, kind, []byte(text)))
	gotKind, data, err := conn.Read(ctx)
	if err == nil && gotKind != kind {
		t.Errorf("a %v came back as a %v", kind, gotKind)
	}
	return string(data), err
}

func TestASocketIsRelayedAndItsUsageRead(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		ended := make(chan error, 1)
		r := newRig(t, echoSocket(ended))
		conn := openSocket(t, way, r)
		completed := `{"type":"response.completed","response":{"id":"resp_1","model":"gpt-test","usage":{"input_tokens":4321,"output_tokens":2}}}`
		for _, m := range []message{
			{websocket.MessageText, []byte(responseCreate)}, {websocket.MessageText, []byte(completed)},
			{websocket.MessageBinary, []byte(strings.Repeat("\xff", 3<<20))}, {websocket.MessageText, nil},
		} {
			if got, err := roundTripSocket(t, conn, m.kind, string(m.data)); err != nil || got != string(m.data) {
				t.Fatalf("got %.40q, %v, want %.40q", got, err, m.data)
			}
		}
		succeed(t, conn.Close(4002, "client's reason"))
		if end, _ := errors.AsType[websocket.CloseError](await(t, ended)); end.Code != 4002 || end.Reason != "client's reason" {
			t.Errorf("the upstream saw %v", end)
		}
		r.stop()
		wantText(t, r.ledger.text(), ":4321")
	})
}

func TestASocketEndsForTheClientAsItDidUpstream(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		r := newRig(t, echoSocket(make(chan error, 3)))
		for order, want := range map[string]websocket.StatusCode{"close": 4001, "cut": -1} {
			_, err := roundTripSocket(t, openSocket(t, way, r), websocket.MessageText, order)
			if err == nil || errors.Is(err, context.DeadlineExceeded) || websocket.CloseStatus(err) != want {
				t.Errorf("%s: got %v, want code %d", order, err, want)
			}
		}
		open := openSocket(t, way, r).CloseRead(t.Context())
		r.stop()
		await(t, open.Done())
	})
}

func TestARefusedUpgradePassesThroughWhole(t *testing.T) {
	reason := strings.Repeat("no ", 2000)
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		for _, status := range []int{http.StatusUpgradeRequired, http.StatusUnauthorized, http.StatusTemporaryRedirect} {
			client, base := way(t, newRig(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
				_, _ = io.WriteString(w, reason)
			}), provider.OpenAI)
			req, _ := http.NewRequest(http.MethodGet, base+"/v1/responses", nil)
			req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
			resp, err := client.Do(req)
			succeed(t, err)
			body, _ := io.ReadAll(resp.Body)
			resp.Body.Close()
			wantAnswer(t, status, reason)(resp.StatusCode, string(body))
		}
	})
}

func TestOtherSocketsPassAsBytes(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		client, base := way(t, newRig(t, echoSocket(make(chan error, 1))), provider.OpenAI)
		conn, _, err := dialSocket(t, client, base+"/v1/realtime")
		succeed(t, err)
		got, _ := roundTripSocket(t, conn, websocket.MessageText, "hello")
		wantText(t, got, "hello")
	})
}

func TestTheGatesErrorIsAFrameAndTheSocketStaysOpen(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		conn := openSocket(t, way, newRig(t, echoSocket(make(chan error, 1)),
			withGate(func(context.Context, adapter.Passage) error { return errors.New("halted") })))
		got, _ := roundTripSocket(t, conn, websocket.MessageText, responseCreate)
		wantText(t, got, `{"error":{"message":"halted","type":"invalid_request_error"},"status":400,"type":"error"}`)
		got, _ = roundTripSocket(t, conn, websocket.MessageText, "no request")
		wantText(t, got, "no request")
	})
}

func TestAHeldSocketAnswersPingsAndNoticesAHangUp(t *testing.T) {
	bothWaysIn(t, func(t *testing.T, way wayIn) {
		held, noticed := make(chan struct{}), make(chan struct{})
		conn := openSocket(t, way, newRig(t, echoSocket(make(chan error, 1)), withGate(func(ctx context.Context, _ adapter.Passage) error {
			close(held)
			<-ctx.Done()
			close(noticed)
			return ctx.Err()
		})))
		ctx, cancel := context.WithTimeout(t.Context(), rigPatience)
		defer cancel()
		conn.CloseRead(ctx)
		succeed(t, conn.Write(ctx, websocket.MessageText, []byte(responseCreate)))
		await(t, held)
		succeed(t, conn.Ping(ctx))
		_ = conn.CloseNow()
		await(t, noticed)
	})
}
