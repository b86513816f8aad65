package amp_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestExportedSpansGiveAnotherAmpTheSameTotals(t *testing.T) {
	backEnd := runForOwner(t, testConfig())
	cfg := testConfig()
	cfg.Traces.Export.URL, cfg.Traces.Export.Interval = "http://"+backEnd.monitor.Addr(), 100*time.Millisecond
	source := runForOwner(t, cfg)
	source.exportSpans(chatSignal("chat", "gen_ai.request.model=claude-sonnet-4-5", "gen_ai.usage.cache_creation.input_tokens=30", "amp.usage.cache_creation_1h.input_tokens=10"))

	want := source.expect(http.StatusOK, "GET /api/history/usage", "").Get("totals")
	if want.Get("costUsd").Float() == 0 {
		t.Fatalf("the source has %s", want)
	}
	for ctx := patient(t); ; time.Sleep(20 * time.Millisecond) {
		if _, page := source.send("GET /metrics", ""); strings.Contains(page, "\namp_export_spans_total 1\n") {
			break
		} else if ctx.Err() != nil {
			t.Fatalf("no span was sent:\n%s", page)
		}
	}
	backEnd.reads("/api/history/usage", "totals", want.Raw)
}

func TestExportThatCannotWorkIsRefusedByItsKey(t *testing.T) {
	cfg := testConfig()
	cfg.Server.Port, cfg.History.Enabled = 9600, false
	export := &cfg.Traces.Export
	export.URL, export.Text, export.Interval, export.MaxAge = "http://localhost:9600", "all", 5, 7*time.Millisecond
	err := cfg.Validate()
	for _, want := range []string{"own address", "history.enabled", "export.text", "export.interval", "export.maxAge"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}
