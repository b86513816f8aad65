package intercept

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

func noEnvironment(string) string { return "" }

func TestTheCacheOfPoolsStartsAgainWhenFull(t *testing.T) {
	e := newExits("", noEnvironment, &troubles{})
	poolOf := func(i int) *exit { return e.of(runs.Run{NoProxy: strconv.Itoa(i)}) }
	first := poolOf(0)
	for i := range 64 {
		poolOf(i)
	}
	if poolOf(0) != first {
		t.Error("64 pools are not kept")
	}
	if poolOf(64); len(e.byRun) != 1 {
		t.Errorf("%d pools after the 65th", len(e.byRun))
	}
}

func TestASilentUpstreamIsGivenUp(t *testing.T) {
	const http2Settings = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	for name, c := range map[string]struct {
		scheme, greeting string
		after            time.Duration
	}{
		"in the TLS handshake": {"https", "", 30 * time.Second},
		"after an HTTP/2 ping": {"http", http2Settings, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer func() { _ = far.Close() }()
			go func() { _, _ = io.Copy(io.Discard, far) }()
			go func() { _, _ = io.Copy(far, strings.NewReader(c.greeting)) }()
			transport := newExits("", noEnvironment, &troubles{}).of(runs.Run{}).transport
			transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return near, nil }
			transport.Protocols = new(http.Protocols)
			transport.Protocols.SetUnencryptedHTTP2(true)
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, c.scheme+"://upstream.test/", nil)
			began := time.Now()
			response, err := transport.RoundTrip(request)
			if err == nil {
				_ = response.Body.Close()
			}
			if err == nil || time.Since(began) != c.after {
				t.Errorf("%s: %v after %v", name, err, time.Since(began))
			}
		})
	}
}

func TestAHangUpBehindOverEightMessagesIsNoticedLate(t *testing.T) {
	for messages, patience := range map[int]time.Duration{8: time.Minute, 9: 100 * time.Millisecond} {
		held, release := make(chan context.Context, 1), make(chan struct{})
		conn := openSocket(t, viaBaseURL, newRig(t, echoSocket(make(chan error, 3)), withGate(func(ctx context.Context, _ adapter.Passage) error {
			held <- ctx
			<-release
			return ctx.Err()
		})))
		err := conn.Write(t.Context(), websocket.MessageText, []byte(responseCreate))
		hold := await(t, held)
		for range messages {
			err = errors.Join(err, conn.Write(t.Context(), websocket.MessageText, []byte("no request")))
		}
		_ = conn.CloseNow()
		select {
		case <-hold.Done():
		case <-time.After(patience):
		}
		if noticed := hold.Err() != nil; err != nil || noticed != (messages == 8) {
			t.Errorf("behind %d messages it is noticed: %t, %v", messages, noticed, err)
		}
		close(release)
	}
}
