package telemetry

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/server"
)

// A rig is the routes behind a real server, with a list in place of the pipeline.
type rig struct {
	key, encoding string
	fault         error
	stored        []event.Record
}

func (r *rig) post(path, body string) (status int, answer gjson.Result) {
	ingest := func(_ context.Context, submissions ...pipeline.Submission) error {
		for _, s := range submissions {
			r.stored = append(r.stored, s.Records...)
		}
		return r.fault
	}
	s := server.New(server.Options{
		Bus: bus.New(), Token: "token", Routes: append(ProjectRoutes(nil), Routes(Options{Ingest: ingest})...),
		Tenant: func(context.Context, string) (server.Caller, error) {
			return server.Caller{Verified: true, Tenant: "shop"}, nil
		},
	})
	request := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "http://localhost"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer token")
	request.Header.Set("X-API-Key", r.key)
	request.Header.Set("Content-Encoding", r.encoding)
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, request)
	return reply.Code, gjson.Parse(reply.Body.String())
}

func batchWith(fields string) string {
	return `{"spans":[{"traceId":"t","spanId":"good","type":"system"},{"traceId":"t","spanId":"s","type":"tool",` + fields + `}]}`
}

func TestBadInputIsNamedAndNothingOfItsBatchIsStored(t *testing.T) {
	nested := strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth)
	for body, want := range map[string]string{
		``:                         `"The body is not JSON: unexpected end of JSON input"`,
		`{"spans":[]} x`:           `"The body is not JSON: invalid character 'x' after top-level value"`,
		`[]`:                       `"The body must be a JSON object"`,
		strings.Repeat("[", 1<<20): `"The body is nested more than 100 deep"`,
		batchWith(`"toolInputPreview":` + nested): `"The body is nested more than 100 deep"`,
		`{}`:                                                           `["spans must be an array"]`,
		`{"spans":{}}`:                                                 `["spans must be an array"]`,
		`{"spans":[1],"Spans":[]}`:                                     `["spans.0 must be an object","property Spans should not exist"]`,
		`{"spans":[],"sessionMeta":[]}`:                                `["sessionMeta must be an object"]`,
		batchWith(`"cost":1`):                                          `["spans.1.property cost should not exist"]`,
		batchWith(`"type":"agent"`):                                    `["spans.1.type must be one of the following values: llm, tool, system"]`,
		batchWith(`"name":{},"isRetry":"maybe"`):                       `["spans.1.name must be a string","spans.1.isRetry must be a boolean value"]`,
		batchWith(`"inputTokens":1.5`):                                 `["spans.1.inputTokens must be an integer number"]`,
		batchWith(`"inputTokens":-1`):                                  `["spans.1.inputTokens must be from 0 to 10000000000"]`,
		batchWith(`"outputTokens":1e30`):                               `["spans.1.outputTokens must be from 0 to 10000000000"]`,
		batchWith(`"durationMs":"NaN"`):                                `["spans.1.durationMs must be a number"]`,
		batchWith(`"endedAt":"yesterday"`):                             `["spans.1.endedAt must be a valid ISO 8601 date string"]`,
		batchWith(`"traceId":"` + strings.Repeat("é", 129) + `"`):      `["spans.1.traceId must be shorter than or equal to 128 characters"]`,
		`{"spans":[{}` + strings.Repeat(",{}", report.MaxSpans) + `]}`: `["spans must contain no more than 50000 elements"]`,
	} {
		var r rig
		status, answer := r.post("/v1/ingest", body)
		if status != http.StatusBadRequest || answer.Get("[statusCode,error,message]").Raw != `[400,"Bad Request",`+want+`]` || len(r.stored) > 0 {
			t.Errorf("%.100s: %d %s, and %d records", body, status, answer.Raw, len(r.stored))
		}
	}
}

func TestBadProjectIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		`{"name":" "}`:                                                  "name should not be empty",
		`{"name":"a\u001b[2J"}`:                                         "name must not contain control characters",
		`{"name":"a","onLoop":"stop"}`:                                  "onLoop must be one of the following values: notify, halt",
		`{"name":"` + strings.Repeat("é", 256) + `"}`:                   "name must be shorter than or equal to 255 characters",
		`{"name":"a","description":"` + strings.Repeat("é", 501) + `"}`: "description must be shorter than or equal to 500 characters",
	} {
		if status, answer := new(rig).post("/v1/projects", body); status != http.StatusBadRequest || answer.Get("message.0").Str != want {
			t.Errorf("%.50s: %d %s", body, status, answer.Raw)
		}
	}
}

func TestScalarsAreCoercedAndFreeValuesKeptExactly(t *testing.T) {
	var r rig
	status, answer := r.post("/v1/ingest", "\uFEFF\r\n"+`{"sessionId":"unused","spans":[{"traceId":7,"spanId":8,"type":"llm","model":null,
		"inputTokens":"5","outputTokens":2e1,"durationMs":"1.5","isRetry":"true","parentSpanId":"span-1",
		"attributes":{"id":12345678901234567890, "deep":{"z":"\"[{<", "a":"`+"\xff"+`"}}}]}`+"\r\n")
	if status != http.StatusAccepted || answer.Get("[status,accepted,rejected,traceId]").Raw != `["accepted",1,0,"7"]` {
		t.Fatalf("%d %s", status, answer.Raw)
	}
	got := r.stored[0]
	if *got.Call.Tokens != (event.Tokens{Input: 5, Output: 20}) || got.End.Sub(got.Start).Microseconds() != 1500 || got.Attrs["isRetry"] != "true" ||
		got.Parent != "span-1" || got.Span.Attrs.Text("id") != "12345678901234567890" || got.Span.Attrs.Text("deep") != `{"z":"\"[{<","a":"`+"\uFFFD"+`"}` {
		text, _ := json.Marshal(got)
		t.Errorf("stored %s", text)
	}
}

func TestEmptyBatchGivesZeros(t *testing.T) {
	status, answer := new(rig).post("/v1/ingest", `{"spans":[]}`)
	if want := `{"status":"accepted","accepted":0,"rejected":0,"sessionId":"","traceId":""}`; status != http.StatusAccepted || strings.TrimSpace(answer.Raw) != want {
		t.Errorf("%d %s", status, answer.Raw)
	}
}

func TestBodyIsLimitedBeforeAndAfterGzip(t *testing.T) {
	zipped := func(text string) string {
		var out bytes.Buffer
		w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
		_, err := w.Write([]byte(text))
		if err := errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	good := batchWith(`"name":"x"`)
	huge := good + strings.Repeat(" ", maxBatchBytes)
	for i, c := range []struct {
		encoding, body string
		want           int
	}{
		{"gzip", zipped(good), http.StatusAccepted},
		{"gzip", good, http.StatusBadRequest},
		{"gzip", zipped(good)[:40], http.StatusBadRequest},
		{"gzip", zipped(huge), http.StatusRequestEntityTooLarge},
		{"", huge, http.StatusRequestEntityTooLarge},
		{"br", good, http.StatusUnsupportedMediaType},
	} {
		if status, answer := (&rig{encoding: c.encoding}).post("/v1/ingest", c.body); status != c.want {
			t.Errorf("case %d: %d %s", i, status, answer.Raw)
		}
	}
}

func TestBatchThatIsNotStoredAsksForARetryAndTellsOnlyTheOwnerWhy(t *testing.T) {
	for key, told := range map[string]bool{"token": true, "al_shop": false} {
		r := rig{key: key, fault: errors.New("/data/history.db: disk full")}
		status, answer := r.post("/v1/ingest", batchWith(`"name":"x"`))
		if status != http.StatusServiceUnavailable || strings.Contains(answer.Raw, "history.db") != told {
			t.Errorf("%s: %d %s", key, status, answer.Raw)
		}
	}
}
