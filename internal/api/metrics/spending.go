package metrics

import (
	"context"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

type series struct{ agent, model string }

// The places in [figures].
const (
	requests = iota
	cost
	input
	cacheRead
	cacheWrite
	output
	reasoning
	figureCount
)

type figures [figureCount]float64

// counters follow history's totals upwards only. Prometheus would take a fall,
// by pruning or a correction, for a restart, and count the whole rest again.
type counters struct{ stored, fallen figures }

func (c *counters) follow(stored figures) {
	for i := range stored {
		c.fallen[i] += max(0, c.stored[i]-stored[i])
	}
	c.stored = stored
}

func (c *counters) value(figure int) float64 { return c.stored[figure] + c.fallen[figure] }

func (c *collector) collectSpending(ctx context.Context, p page) {
	up := p.family("amp_history_up", "1 if history could be read for this scrape. If not, the counters stand still.")
	if unpriced, err := c.readSpending(ctx); err != nil {
		up(0)
	} else {
		up(1)
		p.family("amp_unpriced_models", "Models in use whose calls the cost leaves out.")(float64(unpriced))
	}
	var (
		calls    = p.family("amp_model_calls_total", "Model calls that began since amp started.", "agent", "model")
		dollars  = p.family("amp_cost_usd_total", "Their cost at API prices, where it is known.", "agent", "model")
		tokens   = p.family("amp_tokens_total", "Their tokens, in four types that do not overlap.", "agent", "model", "type")
		thinking = p.family("amp_reasoning_tokens_total", "The part of their output that was reasoning.", "agent", "model")
	)
	for s, counted := range c.spending {
		calls(counted.value(requests), s.agent, s.model)
		dollars(counted.value(cost), s.agent, s.model)
		thinking(counted.value(reasoning), s.agent, s.model)
		tokens(counted.value(input), s.agent, s.model, "input")
		tokens(counted.value(cacheRead), s.agent, s.model, "cache_read")
		tokens(counted.value(cacheWrite), s.agent, s.model, "cache_write")
		tokens(counted.value(output), s.agent, s.model, "output")
	}
}

func (c *collector) readSpending(ctx context.Context) (unpricedModels int, err error) {
	store, err := c.Store(ctx)
	if err != nil {
		return 0, err
	}
	report, err := store.Usage(ctx, history.UsageQuery{Filter: history.Filter{Since: c.Started}, By: "agent", Split: "model"})
	if err != nil {
		return 0, err
	}
	stored := map[series]figures{}
	for _, byAgent := range report.Rows {
		agent := c.agents.of("", byAgent.Key)
		for _, row := range byAgent.Parts {
			s := series{agent, c.models.of(agent, row.Key)}
			stored[s] = plus(stored[s], row.Spend)
			if c.spending[s] == nil {
				c.spending[s] = &counters{}
			}
		}
	}
	for s, counted := range c.spending {
		counted.follow(stored[s])
	}
	return len(report.Totals.UnpricedModels), nil
}

func plus(f figures, spend history.Spend) figures {
	f[requests] += float64(spend.Requests)
	f[input] += float64(spend.InputTokens)
	f[cacheRead] += float64(spend.CacheReadTokens)
	f[cacheWrite] += float64(spend.CacheWriteTokens)
	f[output] += float64(spend.OutputTokens)
	f[reasoning] += float64(spend.ReasoningTokens)
	if spend.CostUSD != nil {
		f[cost] += *spend.CostUSD
	}
	return f
}
