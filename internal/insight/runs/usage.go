package runs

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// maxStated is more than any run costs or counts, and little enough that no sum overflows.
const maxStated = 1e15

// Usage sums model calls. InputTokens includes what was cached.
type Usage struct {
	LLMCalls     int64    `json:"llm_calls"`
	InputTokens  int64    `json:"input_tokens"`
	OutputTokens int64    `json:"output_tokens"`
	TotalTokens  int64    `json:"total_tokens"`
	CostUSD      *float64 `json:"cost_usd"`
	CostKnown    bool     `json:"cost_known"`

	// UnmeasuredCalls gave no tokens, and UnpricedCalls have no cost. PricedCostUSD is that of the rest.
	UnmeasuredCalls int64   `json:"unmeasured_calls,omitempty"`
	UnpricedCalls   int64   `json:"unpriced_calls,omitempty"`
	PricedCostUSD   float64 `json:"priced_cost_usd,omitempty"`

	// disowned says that a sender has called a cost unknown.
	disowned bool
}

// TokenUsage prefers the cost that a span states to amp's own. A stated zero
// yields to a price that amp has, since senders write it for models that they do not know.
func TokenUsage(ctx context.Context, store *history.Store, scope history.Scope) (Usage, error) {
	var (
		u    Usage
		cost float64
	)
	spend, unpriced, err := store.RunSpend(ctx, scope, func(attrs event.Attributes, derived *float64) {
		final := derived
		if stated, ok := number(attrs, "llm.cost_usd"); strings.EqualFold(attrs.Text("llm.cost_known"), "false") {
			final, u.disowned = nil, true
		} else if ok && (stated > 0 || derived == nil) {
			final = &stated
		}
		cost += orZero(final) - orZero(derived)
		if final == nil {
			u.UnpricedCalls++
		}
		if derived == nil {
			u.UnpricedCalls--
		}
	})
	u.LLMCalls, u.UnmeasuredCalls, u.UnpricedCalls = spend.Requests, spend.UnmeasuredRequests, u.UnpricedCalls+unpriced
	u.InputTokens, u.OutputTokens, u.TotalTokens = spend.TotalTokens-spend.OutputTokens, spend.OutputTokens, spend.TotalTokens
	cost = round(cost+orZero(spend.CostUSD), 8)
	if u.CostKnown = u.UnpricedCalls == 0; u.CostKnown {
		u.CostUSD = &cost
	} else {
		u.PricedCostUSD = cost
	}
	return u, err
}

func orZero(value *float64) float64 { return *cmp.Or(value, new(0.0)) }

func number(attrs event.Attributes, name string) (float64, bool) {
	value, err := strconv.ParseFloat(attrs.Text(name), 64)
	return value, err == nil && value >= 0 && value <= maxStated
}
