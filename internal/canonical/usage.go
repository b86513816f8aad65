package canonical

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// No call has more tokens or costs more dollars, and no sum of such overflows.
const maxCount = 10_000_000_000

// Usage is the tokens that an event tells of. PromptTokens includes the cache's.
type Usage struct {
	Model            string   `json:"model,omitempty"`
	PromptTokens     int64    `json:"prompt_tokens"`
	CompletionTokens int64    `json:"completion_tokens"`
	TotalTokens      int64    `json:"total_tokens"`
	CacheReadTokens  int64    `json:"cache_read_tokens"`
	CacheWriteTokens int64    `json:"cache_write_tokens"`
	EstimatedCostUSD *float64 `json:"estimated_cost_usd,omitempty"`
	// These are parts of CacheWriteTokens and of CompletionTokens.
	CacheWrite1hTokens int64 `json:"cache_write_1h_tokens,omitempty"`
	ReasoningTokens    int64 `json:"reasoning_tokens,omitempty"`
}

// Usage returns the first of payload.usage, details.llm_usage and a checkpoint's own
// members that states a count or a cost. With no total it is prompt plus completion.
// An event that is marked superseded has none, since another source counts its session.
// Where it states no cost, the cost is that of amp's prices.
func (e Event) Usage() (Usage, bool) {
	usage, ok := e.statedUsage()
	if ok {
		usage.EstimatedCostUSD = cmp.Or(usage.EstimatedCostUSD, e.pricedUSD)
	}
	return usage, ok
}

func (e Event) statedUsage() (Usage, bool) {
	if e.member("superseded").Type == gjson.True {
		return Usage{}, false
	}
	for _, object := range []gjson.Result{e.member("usage"), e.detail("llm_usage")} {
		if !object.IsObject() {
			continue
		}
		if usage, ok := usageOf(object.Get); ok {
			usage.Model = cmp.Or(usage.Model, e.member("model").Str)
			return usage, true
		}
	}
	if e.Kind == kindCheckpoint {
		return usageOf(e.member)
	}
	return Usage{}, false
}

func usageOf(get func(name string) gjson.Result) (u Usage, stated bool) {
	number := func(name string) (float64, bool) {
		n := get(name)
		ok := n.Type == gjson.Number && n.Num >= 0 && n.Num <= maxCount
		stated = stated || ok
		return n.Num, ok
	}
	count := func(name string) int64 {
		if n, ok := number(name); ok {
			return int64(n)
		}
		return 0
	}
	u = Usage{
		Model: get("model").Str, PromptTokens: count("prompt_tokens"), CompletionTokens: count("completion_tokens"),
		CacheReadTokens: count("cache_read_tokens"), CacheWriteTokens: count("cache_write_tokens"),
		CacheWrite1hTokens: count("cache_write_1h_tokens"), ReasoningTokens: count("reasoning_tokens"),
	}
	u.TotalTokens = cmp.Or(count("total_tokens"), u.PromptTokens+u.CompletionTokens)
	if cost, ok := number("estimated_cost_usd"); ok {
		u.EstimatedCostUSD = &cost
	}
	return u, stated
}

// tokens makes the buckets disjoint. What a total has beyond its parts counts as input.
func (u Usage) tokens() *event.Tokens {
	prompt := max(u.PromptTokens, u.TotalTokens-u.CompletionTokens)
	read := min(u.CacheReadTokens, prompt)
	written := min(u.CacheWriteTokens, prompt-read)
	return &event.Tokens{
		Input: prompt - read - written, CacheRead: read, CacheWrite: written, CacheWrite1h: min(u.CacheWrite1hTokens, written),
		Output: u.CompletionTokens, Reasoning: min(u.ReasoningTokens, u.CompletionTokens),
	}
}
