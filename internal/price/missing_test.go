package price

import (
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestWritesAreInputOnlyWhereTheMakerHasNoRateForThem(t *testing.T) {
	book := load(t, Options{OverrideFile: tempFile(t, "gpt-5.4: {input: 1, output: 2}")})
	for model, want := range map[string]float64{"gpt-5.5": 0.5, "gpt-5": 0.125, "gemini-2.5-pro": 0.125, "gpt-6-astra": 1.25, "gpt-5.4": unpriced} {
		wantCost(t, book, call(model, event.Tokens{CacheWrite: 100_000}), today, want)
	}
}

func TestAMissingRateIsNamed(t *testing.T) {
	book := load(t, Options{OverrideFile: tempFile(t, "mine: {input: 1, output: 2}")})
	for want, c := range map[string]event.ModelCall{
		"":                                    output("novel"),
		"cacheRead, cacheWrite":               call("mine", event.Tokens{CacheRead: 1, CacheWrite: 1}),
		`the tier "scale"`:                    output("gpt-5.5", "tier=scale"),
		`long prompts in the tier "priority"`: with(call("gpt-5.5", event.Tokens{Input: million}), "tier=priority"),
		`the speed "fast", the region "mars"`: output("mine", "speed=fast", "region=mars"),
	} {
		if got := strings.Join(book.Missing(c, today), ", "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
