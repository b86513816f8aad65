package intercept

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"

	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// A gatedRequest is an HTTP request on its way through the checkpoint.
type gatedRequest struct {
	// out is a shallow copy of the client's request, to send on.
	out *http.Request
	// sent is what has been read of the client's body.
	sent []byte
	applicant
	clearance
}

func newGatedRequest(r *http.Request, described capture.Request) *gatedRequest {
	g := &gatedRequest{out: r.WithContext(r.Context())}
	g.protocol, _ = provider.ProtocolOf(r.Method, described.URL.Path)
	g.request, g.plain = described, sync.OnceValue(g.readAhead)
	return g
}

// readAhead leaves the body as readable as it was. It is also what lets
// net/http notice a hang-up, which it does only at the body's end.
func (g *gatedRequest) readAhead() []byte {
	body := g.out.Body
	if body == nil || body == http.NoBody {
		return nil
	}
	var err error
	g.sent, err = io.ReadAll(io.LimitReader(body, maxMessage+1))
	whole := err == nil && len(g.sent) <= maxMessage
	var rest io.Reader = body
	if err != nil {
		rest = failedReader{err}
	} else if whole {
		rest = http.NoBody
	}
	g.out.Body = readCloser{io.MultiReader(bytes.NewReader(g.sent), rest), body}
	if !whole {
		return nil
	}
	plain, _ := provider.Plain(g.out.Header.Get("Content-Encoding"), g.sent, maxMessage) // capture counts what is unreadable
	return plain
}

// begin readies a cleared request to leave, and starts to follow it.
func (g *gatedRequest) begin(recorder *capture.Recorder) *capture.Exchange {
	exchange := recorder.Begin(g.request)
	if g.hinted == nil {
		return exchange
	}
	// Capture gets the client's own words, or it would take a hint for a prompt.
	_, _ = io.Copy(io.Discard, exchange.RequestBody(g.out.Body, int64(len(g.sent))))
	_ = g.out.Body.Close()

	g.out = g.out.Clone(g.traced(g.out.Context()))
	body, ok := provider.Compress(g.out.Header.Get("Content-Encoding"), g.hinted)
	if !ok {
		g.out.Header.Del("Content-Encoding")
	}
	g.out.Header.Del("Content-Length")
	g.out.ContentLength, g.out.TransferEncoding = int64(len(body)), nil
	g.out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	g.out.Body, _ = g.out.GetBody()
	return exchange
}

// traced settles a hint as soon as it has left, since the answer may take minutes.
func (g *gatedRequest) traced(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(wrote httptrace.WroteRequestInfo) {
		if wrote.Err == nil {
			g.settle(true)
		}
	}})
}

type readCloser struct {
	io.Reader
	io.Closer
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
