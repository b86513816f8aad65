package price

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	million  = 1_000_000
	unpriced = -1.0
)

var today = day("2026-11-20")

func day(date string) time.Time {
	at, err := time.Parse(time.DateOnly, date)
	if err != nil {
		panic(err)
	}
	return at
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func tempFile(t testing.TB, text string) string {
	t.Helper()
	return writeFile(t, filepath.Join(t.TempDir(), "file"), text)
}

func load(t testing.TB, o Options) *Book {
	t.Helper()
	book, err := Load(o)
	if err != nil {
		t.Fatal(err)
	}
	return book
}

func call(model string, tokens event.Tokens) event.ModelCall {
	return event.ModelCall{Model: model, Tokens: &tokens}
}

// output is a call that costs its model's output rate. Each setting is like "tier=flex".
func output(model string, settings ...string) event.ModelCall {
	return with(call(model, event.Tokens{Output: million}), settings...)
}

func with(c event.ModelCall, settings ...string) event.ModelCall {
	fields := map[string]*string{"tier": &c.ServiceTier, "speed": &c.Speed, "region": &c.Region, "provider": &c.Provider}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		*fields[key] = value
	}
	return c
}

func wantCost(t *testing.T, book *Book, c event.ModelCall, at time.Time, dollars float64) {
	t.Helper()
	got, ok := book.Cost(c, at)
	if ok != (dollars != unpriced) || ok && got != Cost(math.Round(dollars*1e9)) {
		t.Errorf("%+v with %+v at %s: cost %v, priced %v; want %v", c, c.Tokens, at.Format(time.RFC3339), got.USD(), ok, dollars)
	}
}

func TestCacheWritesArePricedByLifetime(t *testing.T) {
	book := load(t, Options{OverrideFile: tempFile(t, "no-hour-rate: {input: 4, output: 9, cacheWrite: 5}")})
	for _, c := range []struct {
		model string
		hour  int64
		want  float64
	}{
		{"claude-sonnet-4-6", million, 6},
		{"claude-sonnet-4-6", 0, 3.75},
		{"claude-sonnet-4-6", million / 2, 4.875},
		{"claude-sonnet-4-6", 2 * million, 6},
		{"no-hour-rate", million, 8},
	} {
		wantCost(t, book, call(c.model, event.Tokens{CacheWrite: million, CacheWrite1h: c.hour}), today, c.want)
	}
}

func TestCacheReadsHaveTheirModelsOwnRate(t *testing.T) {
	book := load(t, Options{})
	for model, want := range map[string]float64{"claude-opus-5": 0.5, "claude-opus-5-5": 0.2, "claude-fable-5-1": 0.25, "gpt-4o": 1.25, "gpt-5-pro": unpriced} {
		wantCost(t, book, call(model, event.Tokens{CacheRead: million}), today, want)
	}
}

func TestOneTokenOverTheThresholdRaisesTheWholeCall(t *testing.T) {
	book := load(t, Options{})
	for _, c := range []struct {
		model    string
		cached   int64
		at, over float64
	}{
		{"claude-sonnet-4-5", 200_000, 0.06 + 15, 0.12 + 6e-6 + 22.5},
		{"gpt-5.5", 272_000, 0.136 + 30, 0.272 + 10e-6 + 45},
		{"claude-opus-5", 200_000, 0.1 + 25, 0.1 + 5e-6 + 25},
	} {
		for range 3 { // calls that sum past the threshold stay below it
			wantCost(t, book, call(c.model, event.Tokens{CacheRead: c.cached, Output: million}), today, c.at)
		}
		wantCost(t, book, call(c.model, event.Tokens{CacheRead: c.cached, Input: 1, Output: million}), today, c.over)
	}
	wantCost(t, book, call("claude-sonnet-4-5", event.Tokens{CacheWrite: million, CacheWrite1h: million}), today, 12)
}

func TestTierSpeedAndRegionArePricedAsServedOrNotAtAll(t *testing.T) {
	book := load(t, Options{})
	cached := event.Tokens{CacheRead: million, CacheWrite: 2 * million, CacheWrite1h: million}
	long := event.Tokens{Input: million}
	for _, c := range []struct {
		call event.ModelCall
		want float64
	}{
		{with(call("claude-opus-4-7", cached), "speed=fast"), 6 * 16.75},
		{output("claude-opus-5", "speed=fast"), 50},
		{output("claude-opus-5", "speed=fast", "region=us"), 55},
		{output("claude-opus-5", "speed=standard", "tier=standard", "region=not_available"), 25},
		{output("claude-opus-5", "tier=batch", "region=global"), 12.5},
		{output("claude-opus-5", "tier=priority"), unpriced},
		{output("claude-opus-5", "speed=warp"), unpriced},
		{output("claude-opus-5", "region=mars"), unpriced},
		{output("claude-haiku-4-5", "speed=fast"), unpriced},
		{output("gpt-5.5", "tier=default"), 30},
		{output("gpt-5.5", "tier=flex"), 15},
		{output("gpt-5.5", "tier=priority"), 75},
		{output("gpt-5.5", "tier=fast"), 75},
		{output("gpt-5.5", "tier=scale"), unpriced},
		{with(call("gpt-5.5", long), "tier=flex"), 5},
		{with(call("gpt-5.5", long), "tier=priority"), unpriced},
		{call("gpt-5.5", event.Tokens{Output: million, Reasoning: million / 2}), 30},
	} {
		wantCost(t, book, c.call, today, c.want)
	}
}

func TestWebSearchesAreAddedAndNotMultiplied(t *testing.T) {
	book := load(t, Options{})
	for model, want := range map[string]float64{"claude-opus-5": 50.03, "anthropic/claude-opus-5-fast": unpriced} {
		c := output(model, "speed=fast")
		c.WebSearches = 3
		wantCost(t, book, c, today, want)
	}
	c := output("claude-3-haiku")
	c.WebSearches = 1
	wantCost(t, book, c, today, unpriced)
}

func TestEverySpellingOfAModelFindsItsPrice(t *testing.T) {
	book := load(t, Options{})
	for want, names := range map[float64][]string{
		15: {
			"claude-sonnet-4-5", "Claude-Sonnet-4.5", "claude-sonnet-4-5-20250929", "claude-sonnet-4-5@20250929",
			"claude-sonnet-4-5-20250929[1m]", "vertex_ai/claude-sonnet-4-6@default", "claude-3-5-sonnet-v2@20241022",
			"anthropic/claude-sonnet-4.5", "openrouter/anthropic/claude-sonnet-4.5", "claude-3-7-sonnet-latest",
			"global.anthropic.claude-sonnet-4-5-20250929-v1:0",
			"us.anthropic.claude-sonnet-4-20250514-v1:0", // from before the regional premium
		},
		16.5: {
			"us.anthropic.claude-sonnet-4-5-20250929-v1:0", "eu.anthropic.claude-sonnet-4-6", "bedrock/jp.anthropic.claude-sonnet-4-6-v1[1m]",
			"arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
		},
		10:  {"gpt-5-codex", "openai/gpt-5", "gpt-4o-2024-08-06", "models/gemini-2.5-pro"},
		150: {"anthropic/claude-opus-4.6-fast"},
	} {
		for _, name := range names {
			wantCost(t, book, output(name), today, want)
		}
	}
	wantCost(t, book, output("gpt-4o-2024-05-13"), today, 15) // its own row, not gpt-4o's
}

func TestNoModelTakesANeighboursPrice(t *testing.T) {
	book := load(t, Options{})
	for _, name := range []string{
		"", "opus", "claude-opus-5-6", "claude-opus-5-6[1m]", "claude-opus-5-6@20261201", "us.anthropic.claude-opus-5-6-v1:0",
		"anthropic/claude-opus-5.6", "gpt-6.3-astra", "openai/gpt-6.3-astra", "someone/gpt-5", "openai/gpt-5:free",
		"us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", strings.Repeat("openai/", 1000) + "gpt-5",
	} {
		wantCost(t, book, output(name), today, unpriced)
	}
	for _, entry := range book.List() {
		for _, suffix := range []string{"-99", ".99", "99", "-ultra"} {
			wantCost(t, book, output(entry.Model+suffix), today, unpriced)
		}
	}
}

func TestEachCallHasThePriceOfItsOwnTime(t *testing.T) {
	book := load(t, Options{})
	change := day("2026-03-13")
	long := call("claude-opus-4-6", event.Tokens{Input: million})
	wantCost(t, book, long, change.Add(-time.Nanosecond), 10)
	wantCost(t, book, long, change, 5)
}

func TestOnlyACertainlyLocalModelIsFree(t *testing.T) {
	book := load(t, Options{})
	wantCost(t, book, with(call("qwen3:8b", event.Tokens{Input: 5, CacheRead: 5}), "provider=ollama"), today, 0)
	wantCost(t, book, output("gpt-oss-20b", "provider=ollama"), today, 0)
	wantCost(t, book, output("gpt-oss:120b-cloud", "provider=ollama"), today, unpriced)
	wantCost(t, book, output("", "provider=ollama"), today, unpriced)
	wantCost(t, book, output("qwen3:8b", "provider=openai"), today, unpriced)
}

func TestMissingOrCorruptCountsAreUnpriced(t *testing.T) {
	book := load(t, Options{})
	for _, tokens := range []*event.Tokens{nil, {Input: -1, Output: million}, {Output: math.MaxInt64}} {
		wantCost(t, book, event.ModelCall{Model: "gpt-5", Tokens: tokens}, today, unpriced)
	}
}

func TestEveryBuiltInRowIsReadableAndPlausible(t *testing.T) {
	book := load(t, Options{})
	for key := range book.builtIn.rows {
		row := book.builtIn.row(key)
		if len(row) == 0 || !row[0].From.IsZero() {
			t.Errorf("%s has no first price: %+v", key, row)
		}
		for _, e := range row {
			if !within(e.Input, 1e-3, maxRate) || !within(e.Output, 1e-3, maxRate) {
				t.Errorf("%s: %+v", key, e.Rates)
			}
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		load(b, Options{})
	}
}

func BenchmarkCost(b *testing.B) {
	book := load(b, Options{})
	c := call("claude-sonnet-4-5-20250929", event.Tokens{Input: 5, CacheRead: 80_000, CacheWrite: 900, Output: 400})
	b.Run("book", func(b *testing.B) {
		for b.Loop() {
			book.Cost(c, today)
		}
	})
	b.Run("arithmetic alone", func(b *testing.B) {
		entry, _ := book.Find(c.Model, today)
		for b.Loop() {
			entry.charge(&c)
		}
	})
}
