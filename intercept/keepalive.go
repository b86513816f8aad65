package intercept

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/provider"
)

const (
	// silentFor is how long a held request gets no headers, and so can still get
	// its real status. The least patient agent waits 180 s for them.
	silentFor = 90 * time.Second
	// keepAliveEvery is the time between signs of life.
	keepAliveEvery = 10 * time.Second
	// maxErrorBody bounds what is read of an upstream's error to quote it.
	maxErrorBody = 4 << 10
)

// A pace is when a held client gets its first sign of life over HTTP, and each next one.
type pace struct{ first, every time.Duration }

// repeat calls beat after first and then at the pace, until ctx is done.
func (p pace) repeat(ctx context.Context, beat func()) {
	for wait := p.first; ; wait = p.every {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			beat()
		}
	}
}

// An earlyStream is a response that may have to begin before its request has left.
type earlyStream struct {
	w        http.ResponseWriter
	protocol provider.Protocol
	begun    bool
}

// keepAlive leaves a request in silence if its answer has no room for filler.
func (s *earlyStream) keepAlive(ctx context.Context, at pace, request []byte) {
	filler := provider.KeepAlive(s.protocol, request)
	if filler == "" {
		return
	}
	at.repeat(ctx, func() {
		if !s.begun {
			s.begun = true
			s.w.Header().Set("Content-Type", "text/event-stream")
			s.w.Header().Set("Cache-Control", "no-cache")
		}
		s.send(filler)
	})
}

func (s *earlyStream) send(event string) {
	_, _ = io.WriteString(s.w, event) // a client that has gone ends the request's context
	_ = http.NewResponseController(s.w).Flush()
}

// fail ends the stream with an error that clients retry. The retry gets a real status.
func (s *earlyStream) fail(message string) { s.send(provider.StreamError(s.protocol, message)) }

// adopt makes the upstream's response the rest of the stream, or says why it cannot be.
func (s *earlyStream) adopt(resp *http.Response) error {
	plain, err := provider.Decompress(resp.Header.Get("Content-Encoding"), resp.Body)
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		defer func() { _ = plain.Close() }()
		text, _ := io.ReadAll(io.LimitReader(plain, maxErrorBody)) // the status says enough
		return fmt.Errorf("%s: %s", resp.Status, text)
	}
	resp.Body = readCloser{plain, closers{plain, resp.Body}}
	resp.Header, resp.Trailer, resp.ContentLength = http.Header{}, nil, -1
	return nil
}

type closers [2]io.Closer

func (c closers) Close() error {
	_ = c[0].Close()
	return c[1].Close()
}
