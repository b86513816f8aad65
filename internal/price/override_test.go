package price

import (
	"os"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const ownPrices = `# ours
claude-sonnet-4-5:
  - {from: 2026-11-01, input: 1, output: 2}
  - {from: 2026-10-01, input: 1, output: 3}
local: {input: 0, output: 0}
new-model: &new
  input: 2
  output: 8
  cacheRead: 0.5
  fast: 3
  regions: {us: 1.5}
  long: [{above: 1000000, input: 4, output: 12}]
  tiers:
    flex: {input: 1, output: 4}
twin: *new
`

func TestOverridesBeatAllHoweverTheFileWasSaved(t *testing.T) {
	for _, text := range []string{ownPrices, "\ufeff" + strings.ReplaceAll(ownPrices, "\n", "\r\n\r\n")} {
		book := load(t, Options{OverrideFile: tempFile(t, text)})
		update(t, book, today, listed("claude-sonnet-4-5-20250929", 9, 99, ""))
		wantCost(t, book, output("claude-sonnet-4-5-20250929"), today, 2)
		wantCost(t, book, output("claude-sonnet-4-5"), day("2026-10-31"), 3)
		wantCost(t, book, output("claude-sonnet-4-5"), day("2026-09-30"), 15)
		wantCost(t, book, call("local", event.Tokens{CacheRead: million}), today, 0)
		wantCost(t, book, output("twin", "tier=flex", "speed=fast", "region=us"), today, 18)
		wantCost(t, book, call("new-model", event.Tokens{Input: 2 * million}), today, 8)
		wantCost(t, book, call("new-model", event.Tokens{CacheWrite: 1}), today, unpriced)
	}
}

func TestABadOverrideNamesItsModelAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"m: {input: $3, output: 1}":                               `m: input: line 1: "$3"`,
		"m: {input: -1, output: 1}":                               "m: input:",
		"m: {input: NaN, output: 1}":                              "m: input:",
		"m: {input: 3e-6, output: 1}":                             "per million",
		"m: {input: 1}":                                           "m: line 1: output is missing",
		"m: {input: 1, output: 1, cache_read: 1}":                 "m: cache_read: line 1: unknown key",
		"m: {input: 1, output: 1, from: 1/2/2026}":                "m: from:",
		"m: {input: 1, output: 1, fast: 0}":                       "m: fast:",
		"m: {input: 1, output: 1, tiers: {flex: {output: 1}}}":    "m: tiers: flex: line 1: input is missing",
		"m: {input: 1, output: 1, long: [{input: 1, output: 1}]}": "m: long: line 1: above",
		"m: [{input: 1, output: 1}, {input: 2, output: 2}]":       "same from date",
		"m: {input: 1, output: 1}\nM: {input: 1, output: 1}":      "twice",
		"m: 3":                                 "m: line 1: want keys",
		strings.Repeat("#", maxOverrideSize+1): "limit of 1 MiB",
	} {
		book, err := Load(Options{OverrideFile: tempFile(t, text)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: error %v, want %q", text, err, want)
		}
		wantCost(t, book, output("gpt-5"), today, 10)
		wantCost(t, book, output("m"), today, unpriced)
	}
}

func TestReloadFollowsTheFileAndKeepsTheLastGoodPrices(t *testing.T) {
	path := tempFile(t, "# nothing yet\n")
	book := load(t, Options{OverrideFile: path})
	reload := func(wantChanged, wantErr bool, dollars float64) {
		t.Helper()
		version := book.Version()
		changed, err := book.Reload()
		if changed != wantChanged || (err != nil) != wantErr || changed != (book.Version() != version) {
			t.Errorf("Reload() = %v, %v; version %s, then %s", changed, err, version, book.Version())
		}
		wantCost(t, book, output("m"), today, dollars)
	}
	reload(false, false, unpriced)
	writeFile(t, path, "m: {input: 1, output: 2}")
	reload(true, false, 2)
	writeFile(t, path, "m: {input: 1, out")
	reload(false, true, 2)
	reload(false, true, 2)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	reload(true, false, unpriced)
}
