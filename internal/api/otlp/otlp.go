// Package otlp receives OpenTelemetry's exports over HTTP.
//
// What an agent with an adapter exports joins that agent's session. Any other
// trace is a session of its own. A 200 comes once history has the export.
package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/internal/otlpwire"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	// maxBody is the largest export in bytes, as sent and once decompressed.
	maxBody = 16 << 20
	// maxAtOnce is how many exports are decoded and stored at a time. More wait their turn.
	maxAtOnce = 8
)

// Options configures [Routes].
type Options struct {
	// Ingest is [pipeline.Pipeline.Ingest].
	Ingest   func(context.Context, ...pipeline.Submission) error
	Adapters []adapter.AgentAdapter
	Host     adapter.Host
	Log      *zap.Logger
}

type handler struct {
	Options
	turns chan struct{}
}

// Routes returns POST /v1/traces, /v1/logs and /v1/metrics.
func Routes(o Options) []server.Route {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	h := &handler{Options: o, turns: make(chan struct{}, maxAtOnce)}
	return []server.Route{
		h.route("/v1/traces", "rejectedSpans", (*export).readTraces),
		h.route("/v1/logs", "rejectedLogRecords", (*export).readLogs),
		h.route("/v1/metrics", "", func(*export, []byte, otlpwire.Encoding) error { return nil }),
	}
}

type reader func(into *export, body []byte, e otlpwire.Encoding) error

func (h *handler) route(path, countName string, read reader) server.Route {
	serve := func(w http.ResponseWriter, r *http.Request) {
		mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // A bad one is refused as any other.
		encoding := otlpwire.Encoding(mediaType)
		if encoding != otlpwire.Protobuf && encoding != otlpwire.JSON {
			refuse(w, http.StatusUnsupportedMediaType, fmt.Errorf("the Content-Type is %.80q: send %s or %s", mediaType, otlpwire.Protobuf, otlpwire.JSON))
			return
		}
		rejected, err := h.receive(r, encoding, read)
		if err != nil {
			reply(w, statusOf(err), encoding, otlpwire.Failure(encoding, err.Error()))
			return
		}
		reply(w, http.StatusOK, encoding, otlpwire.Success(encoding, countName, rejected))
	}
	return server.Route{Method: http.MethodPost, Path: path, Access: server.AccessReport, Tenants: true, MaxBody: maxBody, Handler: serve, Refuse: refuse}
}

var errNotStored = errors.New("the export could not be stored, and may be sent again: `amp doctor` says why")

func (h *handler) receive(r *http.Request, encoding otlpwire.Encoding, read reader) (otlpwire.Rejected, error) {
	body, err := readBody(r)
	if err != nil {
		return otlpwire.Rejected{}, err
	}
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-r.Context().Done():
		return otlpwire.Rejected{}, errNotStored
	}
	e := newExport(h.Options, server.CallerOf(r.Context()))
	if err := read(e, body, encoding); err != nil {
		return otlpwire.Rejected{}, err
	}
	if submissions := e.submissions(); len(submissions) > 0 {
		if err := h.Ingest(r.Context(), submissions...); err != nil {
			h.Log.Warn("an OTLP export was not stored", zap.Error(err))
			return otlpwire.Rejected{}, errNotStored
		}
	}
	return e.rejected, nil
}

func readBody(r *http.Request) ([]byte, error) {
	data, err := httpio.ReadBody(r, maxBody)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, overLimit()
	} else if err != nil {
		return nil, fmt.Errorf("read the body: %w", err)
	}
	return data, nil
}

func overLimit() error {
	return fmt.Errorf("%w: it is over the limit of %d bytes", otlpwire.ErrTooLarge, maxBody)
}

// statusOf tells an exporter whether to try again, which it does after a 503 alone of these.
func statusOf(err error) int {
	switch {
	case errors.Is(err, errNotStored):
		return http.StatusServiceUnavailable
	case errors.Is(err, httpio.ErrEncoding):
		return http.StatusUnsupportedMediaType
	case errors.Is(err, otlpwire.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

// refuse answers in JSON, since the request's encoding is not known.
func refuse(w http.ResponseWriter, status int, cause error) {
	switch status {
	case http.StatusUnauthorized:
		cause = errors.New("missing or wrong key: send a project's key, or what `amp token` prints, as a bearer token")
	case http.StatusRequestEntityTooLarge:
		cause = overLimit()
	}
	reply(w, status, otlpwire.JSON, otlpwire.Failure(otlpwire.JSON, cause.Error()))
}

func reply(w http.ResponseWriter, status int, encoding otlpwire.Encoding, body []byte) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	httpio.Write(w, status, string(encoding), body)
}
