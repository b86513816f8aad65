//go:build agents && linux

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// listedPrices is an entry of LiteLLM's registry. costOf has the same rates.
const listedPrices = `{%q: {"litellm_provider": %q, "mode": "chat",
	"input_cost_per_token": 4e-6, "output_cost_per_token": 20e-6, "cache_read_input_token_cost": 0.4e-6,
	"cache_creation_input_token_cost": 5e-6, "cache_creation_input_token_cost_above_1hr": 8e-6}}`

func costOf(t event.Tokens) float64 {
	return float64(40*t.Input+200*t.Output+4*t.CacheRead+50*(t.CacheWrite-t.CacheWrite1h)+80*t.CacheWrite1h) / 1e7
}

func costs(u event.Usage, want float64) bool {
	return u.CostKnown && u.CostUSD != nil && math.Abs(*u.CostUSD-want) < 1e-8
}

func TestUnpricedDefaultModelIsNamedUntilAnUpdatePricesIt(t *testing.T) {
	forEach(t, headless, func(m *machine, a agent) {
		thought := make(chan struct{})
		m.provider.Script("Look around", scripted.Run("ls"), scripted.Reply("All is well.").HeldUntil(thought))
		vendor := map[string]string{claudePrint.typ: "anthropic", codexExec.typ: "openai"}[a.typ]
		var fetches atomic.Int32
		registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fetches.Add(1)
			fmt.Fprintf(w, listedPrices, m.callsFor("Look around")[0].Model, vendor)
		}))
		defer registry.Close()
		m.Setenv("AMP_PRICES_URL", registry.URL)
		amp := m.startAmp()

		p := m.run(a, "Look around")
		i := amp.find(a, p.pid())
		m.until("the first call's tokens", func() bool { return len(m.callsFor("Look around")) == 2 && i.now().Stats.RequestCount == 1 })
		model := m.callsFor("Look around")[0].Model
		before := m.usage()
		for place, u := range map[string]event.Usage{"history": before.Usage, "the instance": i.now().Stats.Usage} {
			if u.TotalTokens == 0 || u.CostKnown || u.CostUSD != nil {
				m.Errorf("%s has %+v, want tokens and no cost", place, u)
			}
		}
		equal(m, "unpriced models", slices.Equal(before.UnpricedModels, []string{model}), true)
		table := m.start("amp", "usage")
		table.succeeds()
		for _, want := range []string{model, "amp prices update"} {
			equal(m, "amp usage names "+want, strings.Contains(table.stdout()+table.stderr(), want), true)
		}
		equal(m, "fetches that nobody asked for", fetches.Load(), 0)

		m.amp("prices", "update")
		soFar := costOf(m.provider.Ledger().Recorded().Total())
		equal(m, "history prices the earlier call", costs(m.usage().Usage, soFar), true)
		m.until("the instance to price the earlier call", func() bool { return costs(i.now().Stats.Usage, soFar) })

		close(thought)
		p.succeeds()
		all := costOf(m.provider.Ledger().Recorded().Total())
		equal(m, "the instance's final cost is right", costs(i.exits().Usage, all), true)
		events := sent[event.TokenUsage](i)
		equal(m, "the later call's event has its cost", costs(events[len(events)-1].Usage, all-soFar), true)
		amp.stop()
		after := m.usage()
		equal(m, "history's final cost is right", costs(after.Usage, all), true)
		equal(m, "unpriced models in the end", len(after.UnpricedModels), 0)
	})
}
