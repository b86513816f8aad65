package otlpexport

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/net/http/httpguts"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
)

const (
	sendTimeout = 20 * time.Second
	// maxRequestBytes, before compression, is under the 4 MiB that gRPC hops behind a collector take.
	maxRequestBytes = 3 << 20
	maxReplyBytes   = 64 << 10
)

// An Endpoint is where spans go.
type Endpoint struct {
	url    *url.URL
	header http.Header
}

// ParseEndpoint takes a URL, which gets /v1/traces if it has no path, and
// headers such as "Authorization=Bearer KEY". Its errors repeat neither.
func ParseEndpoint(address string, headers []string) (Endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return Endpoint{}, errors.New("url must be that of an OTLP/HTTP receiver, such as http://localhost:4318")
	}
	if strings.Trim(u.Path, "/") == "" {
		u.Path = "/v1/traces"
	}
	e := Endpoint{url: u, header: http.Header{}}
	for i, header := range headers {
		name, value, found := strings.Cut(header, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return Endpoint{}, fmt.Errorf("headers has a bad item, number %d: write each as Name=value", i+1)
		}
		e.header.Add(name, value)
	}
	e.header.Set("Content-Type", "application/x-protobuf")
	e.header.Set("Content-Encoding", "gzip")
	return e, nil
}

// String is the scheme and host, which hold no secret.
func (e Endpoint) String() string { return e.url.Scheme + "://" + e.url.Host }

// A refusalError is any answer but a success.
type refusalError struct {
	status     int
	retryAfter time.Duration
}

func (e *refusalError) Error() string {
	return fmt.Sprintf("it answered %d %s", e.status, http.StatusText(e.status))
}

func refusedWith(err error, status int) bool {
	refusal, ok := errors.AsType[*refusalError](err)
	return ok && refusal.status == status
}

// post returns how many spans the receiver left out of an export that it took.
func (e *Exporter) post(ctx context.Context, traces ptrace.Traces) (rejected int64, err error) {
	export, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	if err != nil {
		return 0, err
	}
	if len(export) > maxRequestBytes {
		return 0, &refusalError{status: http.StatusRequestEntityTooLarge}
	}
	var body bytes.Buffer
	packer := gzip.NewWriter(&body)
	_, _ = packer.Write(export) // A buffer takes all.
	_ = packer.Close()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.Endpoint.url.String(), &body)
	if err != nil {
		return 0, err
	}
	request.Header = e.Endpoint.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err) // The wrapper repeats the URL, which may hold a key.
	}
	defer func() { _ = response.Body.Close() }()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)) // The status has decided.
	if response.StatusCode/100 != 2 {
		return 0, &refusalError{response.StatusCode, httpio.RetryAfter(response.Header)}
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return 0, errors.New("it answered with a web page, so it is no OTLP receiver")
	}
	// The count is the first field of partial_success, which is the reply's first.
	count, _ := protowire.ConsumeVarint(firstField(reply))
	return int64(min(count, maxBatchSpans)), nil //nolint:gosec // It is bounded.
}

// firstField returns the value of field 1 within field 1 of a protobuf message, or nil.
func firstField(reply []byte) []byte {
	outer, found := bytes.CutPrefix(reply, protowire.AppendTag(nil, 1, protowire.BytesType))
	message, _ := protowire.ConsumeBytes(outer)
	value, counted := bytes.CutPrefix(message, protowire.AppendTag(nil, 1, protowire.VarintType))
	if !found || !counted {
		return nil
	}
	return value
}
