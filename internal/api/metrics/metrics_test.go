package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/metrics"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

type rig struct {
	*testing.T
	store    *history.Store
	outage   error
	snapshot event.Snapshot
	handler  http.HandlerFunc
}

var started = time.Date(2026, 3, 9, 10, 7, 0, 0, time.UTC)

func newRig(t *testing.T) *rig {
	store, err := history.Open(t.Context(), history.Options{Path: filepath.Join(t.TempDir(), "history.db")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	r := &rig{T: t, store: store}
	r.handler = metrics.Routes(metrics.Options{
		Version: "1", Started: started,
		Snapshot: func() event.Snapshot { return r.snapshot },
		Store:    func(context.Context) (*history.Store, error) { return store, r.outage },
		Readings: func(context.Context) []metrics.Reading {
			return []metrics.Reading{metrics.Flag("amp_failing", "Set.", true)}
		},
	})[0].Handler
	return r
}

func (r *rig) call(agent, session, model string, after time.Duration) {
	r.Helper()
	err := r.store.Write(r.Context(), history.Batch{Records: []event.Record{{
		Kind: event.KindModelCall, ID: session, Session: event.Session{Agent: agent, ID: session}, Source: event.SourceFile, Start: started.Add(after),
		Call: &event.ModelCall{Model: model, Tokens: &event.Tokens{Input: 1, CacheRead: 20, Output: 300, Reasoning: 7}},
	}}})
	if err != nil {
		r.Fatal(err)
	}
}

// scrape lints the page, and looks for lines in it.
func (r *rig) scrape(lines ...string) string {
	r.Helper()
	w := httptest.NewRecorder()
	r.handler(w, httptest.NewRequestWithContext(r.Context(), http.MethodGet, "/metrics", nil))
	page := w.Body.String()
	if problems, err := promlint.New(strings.NewReader(page)).Lint(); err != nil || len(problems) > 0 {
		r.Errorf("lint: %v %v", err, problems)
	}
	for _, line := range lines {
		if !strings.Contains(page, "\n"+line+"\n") {
			r.Errorf("no %s in\n%s", line, page)
		}
	}
	return page
}

func TestInstancesAreCountedByStateWithoutStaleOnes(t *testing.T) {
	r := newRig(t)
	r.snapshot.Instances = []event.Instance{
		{Type: "codex", State: event.Waiting, Halt: &event.Halt{}}, {Type: "codex", State: event.Waiting}, {Type: "codex", State: event.Waiting, Stale: true},
	}
	r.snapshot.Summary.Quota = []event.QuotaReading{{Quota: event.Quota{Provider: "openai", Windows: []event.QuotaWindow{{Minutes: 300, UsedPercent: 25}}}}}
	r.scrape(`amp_instances{agent="codex",state="waiting"} 2`, "amp_instances_stale 1", "amp_instances_halted 1", "amp_failing 1",
		`amp_quota_used_ratio{provider="openai",window="300m"} 0.25`)
	r.snapshot.Instances = nil
	r.scrape(`amp_instances{agent="codex",state="waiting"} 0`)
}

func TestCountersBeginAtTheStartAndNeverFall(t *testing.T) {
	const calls = `amp_model_calls_total{agent="codex",model="m"} `
	r := newRig(t)
	r.call("codex", "earlier", "m", -time.Second)
	r.call("codex", "a", "m", time.Second)
	r.scrape(calls+"1", `amp_tokens_total{agent="codex",model="m",type="cache_read"} 20`, `amp_reasoning_tokens_total{agent="codex",model="m"} 7`,
		"amp_unpriced_models 1", "amp_history_up 1")
	if _, err := r.store.Prune(t.Context(), history.PruneQuery{Session: "a"}); err != nil {
		t.Fatal(err)
	}
	r.scrape(calls + "1")
	r.call("codex", "b", "m", time.Hour)
	r.outage = errors.New("down")
	r.scrape(calls+"1", "amp_history_up 0")
	r.outage = nil
	r.scrape(calls + "2")
}

func TestLabelsAreBoundedAndLoseNoCall(t *testing.T) {
	r := newRig(t)
	r.call("codex", "odd", "a\"b\n", time.Hour)
	r.call("codex", "long", strings.Repeat("x", 101), time.Hour)
	r.scrape(`amp_model_calls_total{agent="codex",model="a\"b\n"} 1`, `amp_model_calls_total{agent="codex",model="other"} 1`)
	for i := range 200 {
		r.call(fmt.Sprint("agent", i%50), fmt.Sprint("s", i), fmt.Sprint("m", i), time.Hour)
	}
	series, calls := 0, 0
	for line := range strings.Lines(r.scrape()) {
		if _, value, _ := strings.Cut(line, "} "); strings.HasPrefix(line, "amp_model_calls_total") {
			var n int
			_, _ = fmt.Sscan(value, &n)
			series, calls = series+1, calls+n
		}
	}
	if series > 133 || calls != 202 {
		t.Errorf("%d series count %d calls", series, calls)
	}
}
