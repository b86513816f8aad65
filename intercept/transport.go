package intercept

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// A Transport is an [http.RoundTripper] that reports a Go program's model
// calls, as the proxy does an agent's. It knows a call by its path, on any
// host, and without a Gate changes no request or response.
//
// Records are reported from other goroutines, a moment after the bytes pass.
// Set the fields before the first use, and do not copy a Transport after it.
type Transport struct {
	// Base sends the requests. It is [http.DefaultTransport] if nil.
	Base http.RoundTripper
	// Reporter takes the records. With none, requests only pass through.
	Reporter adapter.Reporter
	// Origin is whose the calls are. With neither a session nor a PID, each
	// User-Agent and provider make a session.
	Origin adapter.Origin
	// Gate, if set, is asked before each call. It may hold the call or add a
	// hint to it, and its refusal is the call's error.
	Gate adapter.Gate
	// Log, if set, is told of faults in decoding.
	Log *zap.Logger

	once     sync.Once
	recorder *capture.Recorder
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL == nil {
		return t.base().RoundTrip(req)
	}
	name, _ := provider.ByHost(req.URL.Host)
	described := capture.Request{Provider: name, Method: req.Method, URL: req.URL, Header: req.Header, Tag: t.Origin}
	if _, calls := provider.ProtocolOf(req.Method, req.URL.Path); !calls || t.Gate == nil {
		return t.send(req, t.capture().Begin(described))
	}

	g := newGatedRequest(req, described)
	var err error
	if g.clearance, err = (checkpoint{t.Gate, t.capture()}).clear(req.Context(), g.applicant); err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	exchange := g.begin(t.capture())
	resp, err := t.send(g.out, exchange)
	if g.settle(err == nil); err == nil {
		resp.Request = req
	}
	return resp, err
}

func (t *Transport) send(req *http.Request, exchange *capture.Exchange) (*http.Response, error) {
	if exchange == nil {
		return t.base().RoundTrip(req)
	}
	out := *req
	out.Body = exchange.RequestBody(req.Body, req.ContentLength)
	if getBody := req.GetBody; getBody != nil {
		out.GetBody = func() (io.ReadCloser, error) {
			body, err := getBody()
			return exchange.RequestBody(body, out.ContentLength), err
		}
	}
	resp, err := t.base().RoundTrip(&out)
	if err != nil {
		// A context that was cancelled with a cause fails with that cause.
		if errors.Is(req.Context().Err(), context.Canceled) {
			exchange.Fail(context.Canceled)
		} else {
			exchange.Fail(err)
		}
		return nil, err
	}
	resp.Request = req
	exchange.Response(resp)
	return resp, nil
}

// Close waits until all that has passed is reported, for a program that is
// about to exit. Later requests pass through unrecorded. It returns nil.
func (t *Transport) Close() error {
	t.capture().Close()
	return nil
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to Base.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.base()}).CloseIdleConnections()
}

func (t *Transport) base() http.RoundTripper {
	if t.Base == nil {
		return http.DefaultTransport
	}
	return t.Base
}

func (t *Transport) capture() *capture.Recorder {
	t.once.Do(func() { t.recorder = capture.New(capture.Options{Reporter: t.Reporter, Log: t.Log}) })
	return t.recorder
}
