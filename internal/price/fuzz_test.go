package price

import (
	"reflect"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
)

// wantSoundPrices fails unless a table can be saved and read back, and pays nobody for a call.
func wantSoundPrices(t *testing.T, prices table) {
	t.Helper()
	saved, err := prices.encode()
	if err != nil {
		t.Fatal(err)
	}
	again, err := parseTable(saved, "")
	if err != nil {
		t.Fatal(err)
	}
	call := &event.ModelCall{Tokens: &event.Tokens{Input: 300_000, CacheRead: 9, CacheWrite: 9, CacheWrite1h: 4, Output: 9}, WebSearches: 1}
	costs := func(row []Entry) (costs []Cost) {
		for _, entry := range row {
			cost, _ := entry.charge(call)
			if cost < 0 {
				t.Fatalf("%s costs %d", saved, cost)
			}
			costs = append(costs, cost)
		}
		return costs
	}
	for key := range prices.rows {
		if got, want := costs(again.row(key)), costs(prices.row(key)); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q costs %v, and %v once saved as %s", key, want, got, saved)
		}
	}
}

func FuzzOverrides(f *testing.F) {
	f.Add([]byte("a: &p {input: 3, output: 15, cacheRead: 0.3, fast: 2, regions: {us: 1.1}, tiers: {flex: {input: 1, output: 2}}}\nb: *p\n"))
	f.Add([]byte("m:\n  - {input: 0, output: 0}\n  - from: 2026-03-13\n    input: 1\n    output: 2\n    long: [{above: 200000, input: 6, output: 22.5}]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if prices, err := parseOverrides(data); err == nil {
			wantSoundPrices(t, prices)
		}
	})
}

func FuzzList(f *testing.F) {
	f.Add([]byte(`{"m":{"mode":"chat","input_cost_per_token":3e-6,"output_cost_per_token":1e-5,"cache_read_input_token_cost":3e-7,"provider_specific_entry":{"fast":2,"us":1.1},`+
		`"input_cost_per_token_above_200k_tokens":6e-6,"output_cost_per_token_above_200k_tokens":2e-5,"search_context_cost_per_query":{"search_context_size_medium":0.01}}}`), []byte{})
	f.Fuzz(func(t *testing.T, data, edits []byte) {
		list, _ := parseList(fuzztest.Spoil(data, edits))
		prices := table{rows: map[string]func() []Entry{}}
		for name, price := range list.prices {
			if !within(price.Input, 1e-4, maxRate) || !within(price.Output, 1e-4, maxRate) {
				t.Fatalf("%q has the rates %+v", name, price.Rates)
			}
			prices.setRow(fold(name), []Entry{{Model: name, Price: price}})
		}
		wantSoundPrices(t, prices)
	})
}
