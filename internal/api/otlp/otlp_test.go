package otlp_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/api/otlp"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

const (
	asJSON, asProtobuf = "application/json", "application/x-protobuf"

	goodSpan = `{"traceId":"5b8efff798038103d269b633813fc60c","spanId":"eee19b7ec3c1b174","name":"step","startTimeUnixNano":"1790000000000000000"}`
)

func spans(list ...string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(list, ",") + `]}]}]}`
}

func zipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestAnswerSaysWhatBecameOfAnExport(t *testing.T) {
	for name, c := range map[string]struct {
		path, mediaType, compression, body string
		storeFails                         bool
		status, stored                     int
		says                               string
	}{
		"plain":               {"/v1/traces", asJSON + "; charset=utf-8", "", spans(goodSpan), false, 200, 1, "{}"},
		"gzip":                {"/v1/traces", asJSON, "gzip", zipped(spans(goodSpan)), false, 200, 1, "{}"},
		"empty protobuf":      {"/v1/logs", asProtobuf, "", "", false, 200, 0, ""},
		"metrics":             {"/v1/metrics", asJSON, "", `{"resourceMetrics":[{}]}`, false, 200, 0, "{}"},
		"one bad span":        {"/v1/traces", asJSON, "", spans(goodSpan, `{"name":"lost"}`), false, 200, 1, `has no trace id","rejectedSpans":"1"`},
		"a log with no time":  {"/v1/logs", asJSON, "", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`, false, 200, 0, `"rejectedLogRecords":"1"`},
		"cut JSON":            {"/v1/traces", asJSON, "", spans(goodSpan)[:50], false, 400, 0, "not an OTLP export in JSON"},
		"JSON as protobuf":    {"/v1/traces", asProtobuf, "", spans(goodSpan), false, 400, 0, "not an OTLP export in protobuf"},
		"not gzip":            {"/v1/traces", asJSON, "gzip", spans(goodSpan), false, 400, 0, "gzip"},
		"another compression": {"/v1/traces", asJSON, "br", "", false, 415, 0, "must be gzip"},
		"another type":        {"/v1/traces", "application/grpc", "", "", false, 415, 0, asProtobuf},
		"large once unzipped": {"/v1/traces", asJSON, "gzip", zipped(strings.Repeat(" ", 16<<20+1)), false, 413, 0, "16777216 bytes"},
		"history fails":       {"/v1/traces", asJSON, "", spans(goodSpan), true, 503, 1, "may be sent again"},
	} {
		t.Run(name, func(t *testing.T) {
			stored := 0
			ingest := func(_ context.Context, submissions ...pipeline.Submission) error {
				if stored += len(submissions); c.storeFails {
					return errors.New("the disk is full")
				}
				return nil
			}
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, c.path, strings.NewReader(c.body))
			request.Header.Set("Content-Type", c.mediaType)
			request.Header.Set("Content-Encoding", c.compression)
			answer := httptest.NewRecorder()
			for _, route := range otlp.Routes(otlp.Options{Ingest: ingest}) {
				if route.Path == c.path {
					route.Handler(answer, request)
				}
			}
			if answer.Code != c.status || stored != c.stored || !strings.Contains(answer.Body.String(), c.says) {
				t.Errorf("got %d %q and %d traces, want %d %q and %d", answer.Code, answer.Body, stored, c.status, c.says, c.stored)
			}
		})
	}
}
