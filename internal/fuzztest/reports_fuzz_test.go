package fuzztest_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
	"github.com/agent-monitor-proxy/amp/internal/otlpwire"
	"github.com/agent-monitor-proxy/amp/internal/rawlog"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/span"
)

var now = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)

// attributes writes pairs of names and values as OTLP does.
func attributes(pairs ...string) string {
	var list []string
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, `{"key":"`+pairs[i]+`","value":{"stringValue":"`+pairs[i+1]+`"}}`)
	}
	return `"attributes":[` + strings.Join(list, ",") + `]`
}

func FuzzOTLP(f *testing.F) {
	traces := []byte(`{"resourceSpans":[{"resource":{"attributes":[{"key":"n","value":{"arrayValue":{"values":[{"doubleValue":1.5},{"intValue":"2"}]}}}]},"scopeSpans":[{"spans":[` +
		`{"traceId":"0123456789abcdef0123456789abcdef","spanId":"0123456789abcdef","name":"chat m","startTimeUnixNano":"1767225601000000000","endTimeUnixNano":"1767225602000000000",` +
		`"status":{"code":2,"message":"no"},"events":[{"name":"exception","timeUnixNano":"1767225602000000000"}],` +
		attributes("gen_ai.operation.name", "chat", "gen_ai.request.model", "m", "gen_ai.usage.input_tokens", "9", "gen_ai.usage.output_tokens", "5",
			"ai.response.providerMetadata", `{\"anthropic\":{\"usage\":{\"cache_creation_input_tokens\":3,\"cache_creation\":{\"ephemeral_1h_input_tokens\":2}}}}`) + `}]}]}]}`)
	f.Add(traces, []byte{})
	export, _ := new(ptrace.JSONUnmarshaler).UnmarshalTraces(traces)
	binary, _ := new(ptrace.ProtoMarshaler).MarshalTraces(export)
	f.Add(binary, []byte{})
	for _, name := range []string{"claude_code.api_request", "claude_code.tool_result", "codex.sse_event", "codex.tool_result"} {
		logs := []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"1767225601000000000","body":{"stringValue":"` + name + `"},` +
			attributes("event.name", strings.TrimPrefix(name, "claude_code."), "event.kind", "response.completed", "session.id", "s", "conversation.id", "s", "request_id", "r", "call_id", "t", "model", "m",
				"duration_ms", "9", "input_tokens", "9", "input_token_count", "9", "cached_token_count", "4", "output_token_count", "5", "reasoning_token_count", "2") + `}]}]}]}`)
		f.Add(logs, []byte{})
		export, _ := new(plog.JSONUnmarshaler).UnmarshalLogs(logs)
		binary, _ := new(plog.ProtoMarshaler).MarshalLogs(export)
		f.Add(binary, []byte{})
	}
	all, downstream, host := formats(), newDownstream(f), sim.NewMachine(f.TempDir()).Host()
	f.Fuzz(func(t *testing.T, data, edits []byte) {
		data = fuzztest.Spoil(data, edits)
		var records []event.Record
		for _, encoding := range []otlpwire.Encoding{otlpwire.JSON, otlpwire.Protobuf} {
			spans, _, _ := otlpwire.Traces(data, encoding)
			for _, s := range spans {
				fuzztest.JSON(t, s)
				records = append(records, span.Records(s)...)
			}
			logs, _, _ := otlpwire.Logs(data, encoding)
			for _, format := range all {
				if reader, ok := format.adapter.(adapter.TelemetryReader); ok {
					records = append(records, reader.ReadTelemetry(host, "tenant", logs)...)
				}
			}
		}
		downstream(t, records)
	})
}

func FuzzReportedSpans(f *testing.F) {
	seed := []byte(`[{"traceId":"t","spanId":"a","type":"llm","model":"m","startedAt":"2026-01-01T00:00:01Z","durationMs":9,"inputTokens":9,"outputTokens":5,"cacheReadTokens":4,"attributes":{"a":[1]}},` +
		`{"traceId":"t","spanId":"b","parentSpanId":"a","type":"tool","endedAt":"2026-01-01T00:00:02Z","durationMs":9,"toolName":"ls","toolInputPreview":{"path":"/"},"toolOutputStatus":"error"}]`)
	f.Add(seed, []byte{})
	f.Add([]byte(`[{"traceId":"t","spanId":"a","type":"tool","startedAt":"2026-01-01T00:00:01Z","durationMs":1e18}]`), []byte{})
	downstream := newDownstream(f)
	f.Fuzz(func(t *testing.T, body, edits []byte) {
		var spans []report.Span
		if json.Unmarshal(fuzztest.Spoil(body, edits), &spans) != nil {
			return
		}
		submissions, err := report.Spans(report.Sender{}, spans, nil, now)
		if err != nil && (len(submissions) > 0 || bytes.Equal(body, seed) && len(edits) == 0) {
			t.Fatalf("%d traces are taken of a batch that is refused: %v", len(submissions), err)
		}
		for _, s := range submissions {
			downstream(t, s.Records)
		}
	})
}

// wantRoundTrip fails unless events, written as lines, are all read back as they are.
func wantRoundTrip(t *testing.T, events []canonical.Event) {
	t.Helper()
	var lines bytes.Buffer
	for _, e := range events {
		lines.WriteString(fuzztest.JSON(t, e) + "\n")
	}
	again, bad, err := canonical.Parse([]byte("[" + strings.ReplaceAll(strings.TrimSpace(lines.String()), "\n", ",") + "]"))
	if err != nil || len(bad) > 0 || len(again) != len(events) {
		t.Fatalf("%d of %d events are read back: %v %v\n%s", len(again), len(events), bad, err, &lines)
	}
	for i := range events {
		if got, want := fuzztest.JSON(t, again[i]), fuzztest.JSON(t, events[i]); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func FuzzCanonicalLog(f *testing.F) {
	const start = `{"session_id":"s","ts":"2026-01-01T00:00:01Z",`
	lines := []string{
		start + `"id":"a","seq":1,"kind":"intent","actor":{"type":"user"},"scope":{"intent_id":"i"},"payload":{"title":"go"}}`,
		start + `"id":"b","seq":2,"kind":"tool_call","payload":{"category":"tool","action":"curl","target":"https://example.com","details":{"exit_code":1}}}`,
		start + `"id":"c","seq":3,"kind":"token_usage_checkpoint","payload":{"usage":{"model":"m","prompt_tokens":9,"completion_tokens":5,"cache_read_tokens":4}}}`,
	}
	f.Add([]byte(strings.Join(lines, "\r\n")), []byte{})
	f.Add([]byte(` {"session_id":"s","events":[`+strings.Join(lines, ",")+`]}`), []byte{})
	downstream := newDownstream(f)
	f.Fuzz(func(t *testing.T, content, edits []byte) {
		events, _, err := canonical.Parse(fuzztest.Spoil(content, edits))
		if err != nil {
			return
		}
		wantRoundTrip(t, events)
		records := canonical.ToRecords(events)
		downstream(t, records)
		var priced []canonical.Priced
		for _, r := range records {
			priced = append(priced, canonical.Priced{Record: r})
		}
		fuzztest.JSON(t, canonical.Snapshot(canonical.FromRecords(event.Session{ID: "s"}, priced)))
	})
}

// A raw log reads the same as Windows saves it, and gives only events that amp would import.
func FuzzRawLog(f *testing.F) {
	f.Add(codexSeed, []byte{})
	f.Add(claudeSeed, []byte{})
	f.Add("Session: s\n[2026-01-01 00:00:01] User: go\nThinking: hm\nCommand: ls -l\nResult: a\nAssistant: done\nTokens: input_tokens=1,200 output_tokens: 5\n", []byte{})
	f.Add("user:\n<user_query>go</user_query>\n<think>hm</think>\n[Tool call] Read\n  path: a.go\n[Tool result] Read\nassistant:\ndone\n", []byte{})
	f.Fuzz(func(t *testing.T, content string, edits []byte) {
		content = rawlog.Clean(strings.ToValidUTF8(string(fuzztest.Spoil([]byte(content), edits)), "?"))
		for _, name := range append(rawlog.Formats(), "") {
			log, err := rawlog.Read(name, content)
			if saved, _ := rawlog.Read(name, rawlog.Clean("\uFEFF"+strings.ReplaceAll(content, "\n", "\r\n"))); !reflect.DeepEqual(saved, log) {
				t.Fatalf("with a BOM and CRLF: %+v\nwithout: %+v", saved, log)
			}
			if events := log.Events("s", now); err == nil && len(events) > 0 {
				wantRoundTrip(t, events)
			}
		}
	})
}
