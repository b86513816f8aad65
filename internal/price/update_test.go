package price

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// listed is one entry in LiteLLM's format, from dollars per million tokens.
func listed(model string, input, output float64, more string) string {
	return fmt.Sprintf(`%q: {"mode": "chat", "input_cost_per_token": %g, "output_cost_per_token": %g %s}`, model, input/million, output/million, more)
}

func update(t *testing.T, book *Book, now time.Time, entries ...string) Report {
	t.Helper()
	report, err := book.Update(t.Context(), nil, tempFile(t, "\ufeff{"+strings.Join(entries, ",\r\n")+"}"), now)
	if err != nil {
		t.Error(err)
	}
	return report
}

func withUpdateFile(t *testing.T) Options {
	return Options{UpdateFile: filepath.Join(t.TempDir(), "data", "prices.json")}
}

func TestAnUpdatePricesTheUnpricedAndLeavesEarlierDaysAlone(t *testing.T) {
	files := withUpdateFile(t)
	book := load(t, files)
	report := update(t, book, today, listed("claude-opus-5-6", 4, 20, ""), listed("gpt-5", 2, 12, ""), listed("gpt-4o", 2.5, 10, ""))
	if !slices.Equal(report.Added, []string{"claude-opus-5-6"}) || !slices.Equal(report.Changed, []string{"gpt-5"}) || report.Unchanged != 1 {
		t.Errorf("report %+v", report)
	}
	later := today.AddDate(0, 0, 7)
	update(t, book, later, listed("claude-opus-5-6", 3, 18, ""))

	restarted := load(t, files)
	if restarted.Version() != book.Version() || !restarted.UpdatedAt().Equal(later) {
		t.Errorf("after a restart: version %s, want %s; updated at %v", restarted.Version(), book.Version(), restarted.UpdatedAt())
	}
	for _, b := range []*Book{book, restarted} {
		wantCost(t, b, output("claude-opus-5-6"), day("2020-01-01"), 20)
		wantCost(t, b, output("us.anthropic.claude-opus-5-6-v1"), today, 22)
		wantCost(t, b, output("claude-opus-5-6[1m]"), later, 18)
		wantCost(t, b, output("gpt-5"), today.Add(-time.Second), 10)
		wantCost(t, b, output("gpt-5"), later, 12)
	}
}

func TestAnUpdateKeepsWhatOnlyTheBuiltInTableKnows(t *testing.T) {
	book := load(t, Options{})
	update(t, book, today, listed("claude-opus-5", 10, 50, ""), listed("gpt-5.5", 10, 60, ""))
	wantCost(t, book, output("claude-opus-5", "speed=fast", "region=us"), today, 110)
	wantCost(t, book, call("claude-opus-5", event.Tokens{CacheRead: million}), today, 1)
	wantCost(t, book, with(call("gpt-5.5", event.Tokens{Input: million}), "tier=flex"), today, 10)
}

func TestAnUpdateFillsAMissingRateForEarlierDaysToo(t *testing.T) {
	book := load(t, Options{})
	fast, earlier := output("claude-opus-5-5", "speed=fast"), day("2026-10-01")
	wantCost(t, book, fast, earlier, unpriced)
	update(t, book, today, listed("claude-opus-5-5", 4, 20, `, "provider_specific_entry": {"fast": 2}`))
	update(t, book, today.Add(time.Hour), listed("claude-opus-5-5", 1, 5, ""))
	wantCost(t, book, fast, earlier, 40)
}

func TestAnExactRowBeatsANormalisedOne(t *testing.T) {
	book := load(t, Options{})
	update(t, book, today, listed("claude-x", 1, 10, ""), listed("eu.anthropic.claude-x-v1:0", 1, 13, ""),
		listed("openrouter/anthropic/claude-x", 1, 14, ""), listed("moonshot/kimi-x", 1, 15, ""))
	for model, want := range map[string]float64{"us.anthropic.claude-x-v1:0": 11, "eu.anthropic.claude-x-v1:0": 13, "anthropic/claude-x": 14, "kimi-x": 15} {
		wantCost(t, book, output(model), today, want)
	}
}

func TestTheListsTiersAreReadAndItsBadEntriesCounted(t *testing.T) {
	book := load(t, Options{})
	report := update(t, book, today,
		listed("m", 1, 2, `, "cache_creation_input_token_cost_above_1hr": 24e-6, "max_input_tokens": 2000000.0,
			"input_cost_per_token_above_272k_tokens": 3e-6, "output_cost_per_token_above_272k_tokens": 4e-6,
			"input_cost_per_token_batches": 0.5e-6, "output_cost_per_token_batches": 1e-6,
			"regional_processing_uplift_multiplier_eu": 1.1, "search_context_cost_per_query": {"search_context_size_medium": 0.01}`),
		listed("sample_spec", 1, 1, ""), listed("zero", 0, 0, ""), listed("negative", -1, 1, ""), listed("per-million", 3e6, 15e6, ""),
		listed("escape\u200b", 1, 1, ""), listed("text", 1, 1, `, "cache_read_input_token_cost": "cheap"`),
		`"fallback_generalizations": [1]`, `"chatgpt/x": {"mode": "chat"}`, `"null": null`)
	if !slices.Equal(report.Added, []string{"m"}) || report.Skipped != 9 || report.Implausible != 1 {
		t.Errorf("report %+v", report)
	}
	wantCost(t, book, call("m", event.Tokens{CacheWrite: 1000, CacheWrite1h: 1000}), today, 0.002)
	wantCost(t, book, call("m", event.Tokens{Input: million}), today, 3)
	searched := output("m", "tier=batch", "region=eu")
	searched.WebSearches = 1
	wantCost(t, book, searched, today, 1.11)
}

func TestAFailedUpdateKeepsTheLastGoodTable(t *testing.T) {
	bodies := map[string]string{"/empty": "{}", "/page": "<html>", "/cut": `{"m": {"input`, "/huge": strings.Repeat(" ", maxListSize+1)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if bodies[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, bodies[r.URL.Path])
	}))
	defer server.Close()
	files := withUpdateFile(t)
	book := load(t, files)
	update(t, book, today, listed("m", 1, 2, ""))
	for path, want := range map[string]string{"/empty": "no usable", "/page": "format", "/cut": "format", "/huge": "limit", "/gone": "404"} {
		if _, err := book.Update(t.Context(), server.Client(), server.URL+path, today); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", path, err, want)
		}
		wantCost(t, book, output("m"), today, 2)
		wantCost(t, load(t, files), output("m"), today, 2)
	}
}

func TestAnUnreadableUpdateFileIsNeverLost(t *testing.T) {
	for text, keptAs := range map[string]string{`{"format": 2, "models": []}`: "", `{"format": 1, "mod`: ".damaged"} {
		path := tempFile(t, text)
		book, err := Load(Options{UpdateFile: path})
		if err == nil {
			t.Errorf("%s loaded", text)
		}
		_, err = book.Update(t.Context(), nil, tempFile(t, "{"+listed("m", 1, 2, "")+"}"), today)
		if kept, _ := os.ReadFile(path + keptAs); string(kept) != text || (err != nil) != (keptAs == "") {
			t.Errorf("%s: update gave %v and kept %q", text, err, kept)
		}
	}
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	files := withUpdateFile(t)
	models := []string{"a", "b", "c", "d"}
	var group sync.WaitGroup
	for _, model := range models {
		book := load(t, files)
		group.Go(func() { update(t, book, today, listed(model, 1, 2, "")) })
		group.Go(func() { wantCost(t, book, output("gpt-5"), today, 10) })
	}
	group.Wait()
	for _, model := range models {
		wantCost(t, load(t, files), output(model), today, 2)
	}
}

func TestTheRealRegistryIsReadAndChangesNothingASecondTime(t *testing.T) {
	const sample = "../../../shared/prices/litellm-sample.json"
	if _, err := os.Stat(sample); err != nil {
		t.Skip("no sample of the registry")
	}
	book := load(t, withUpdateFile(t))
	first, err := book.Update(t.Context(), nil, sample, today)
	if err != nil || len(first.Added) == 0 || first.Skipped == 0 || first.Implausible < 2 {
		t.Fatalf("report %+v, error %v", first, err)
	}
	wantCost(t, book, call("claude-3-haiku-20240307", event.Tokens{CacheWrite: million, CacheWrite1h: million}), today, 0.5)
	wantCost(t, book, output("us.anthropic.claude-sonnet-4-5-20250929-v1:0"), today, 16.5)
	version := book.Version()
	second, err := book.Update(t.Context(), nil, sample, today.Add(time.Hour))
	if err != nil || len(second.Added)+len(second.Changed) > 0 || book.Version() != version {
		t.Errorf("second report %+v, error %v, version %s after %s", second, err, book.Version(), version)
	}
}
