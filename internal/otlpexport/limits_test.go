package otlpexport

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agent-monitor-proxy/amp/bus/event"
	received "github.com/agent-monitor-proxy/amp/internal/span"
)

// A silentTransport never answers.
type silentTransport struct{}

func (silentTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestARequestHasThreeMiBAndTwentySeconds(t *testing.T) {
	ofSize := func(size int) ptrace.Traces {
		traces := ptrace.NewTraces()
		named := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
		named.SetName(strings.Repeat("a", size))
		named.SetName(named.Name()[new(ptrace.ProtoMarshaler).TracesSize(traces)-size:])
		return traces
	}
	synctest.Test(t, func(t *testing.T) {
		endpoint, err := ParseEndpoint("http://receiver.test", nil)
		check(t, err)
		e, began := New(Options{Endpoint: endpoint}), time.Now()
		e.client.Transport = silentTransport{}
		if _, err := e.post(t.Context(), ofSize(3<<20+1)); !refusedWith(err, http.StatusRequestEntityTooLarge) {
			t.Errorf("a byte too many: %v", err)
		}
		if _, err := e.post(t.Context(), ofSize(3<<20)); err == nil || time.Since(began) != 20*time.Second {
			t.Errorf("%v after %v", err, time.Since(began))
		}
	})
}

func TestBackoffEndsAtAMinuteAndRetryAfterAtAnHour(t *testing.T) {
	e := New(Options{Interval: time.Second})
	for asked, want := range map[time.Duration]time.Duration{0: time.Minute, time.Hour: time.Hour, time.Hour + time.Second: time.Hour} {
		if got := e.pause(31*time.Second, &refusalError{http.StatusTooManyRequests, asked}); got != want {
			t.Errorf("asked for %v, it waits %v", asked, got)
		}
	}
}

func TestARequestHasAtMost512Spans(t *testing.T) {
	r := newRig(t)
	var records []event.Record
	for i := range 513 {
		records = append(records, call(strconv.Itoa(i), 0, 5))
	}
	r.write("a", append(records, end("end", 1))...)
	var largest atomic.Int64
	r.answerWith(func(_ http.ResponseWriter, spans []received.Span) bool {
		largest.Store(max(largest.Load(), int64(len(spans))))
		return false
	})
	if sent := r.settle(r.exporter("none")); len(sent) < 513 || largest.Load() != 512 {
		t.Errorf("%d spans, and %d in one request", len(sent), largest.Load())
	}
}
