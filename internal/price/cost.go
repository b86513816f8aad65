package price

import (
	"math"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxCallCost is a million dollars. A dearer call has corrupt counts, which
// would overflow the sums that it joined.
const maxCallCost = 1e15

// charge returns what a call with tokens costs, or false if it needs a rate
// that p lacks.
func (p *Price) charge(call *event.ModelCall) (Cost, bool) {
	if p.free() {
		return 0, true
	}
	rates, ok := p.rates(call.ServiceTier, call.Tokens.Prompt())
	if !ok {
		return 0, false
	}
	multiplier := p.speedMultiplier(call.Speed) * p.regionMultiplier(call.Region)
	// A count times dollars per million is millionths of a dollar.
	billionths := rates.charge(call.Tokens)*multiplier*1e3 + times(call.WebSearches, p.WebSearch)*1e6
	if multiplier == 0 || math.IsNaN(billionths) || billionths < 0 || billionths > maxCallCost {
		return 0, false
	}
	return Cost(math.Round(billionths)), true
}

// free reports whether p names no charge at all.
func (p *Price) free() bool {
	return p.Rates == Rates{} && p.WebSearch == nil && len(p.Long) == 0 && len(p.Tiers) == 0
}

func (p *Price) rates(tier string, prompt int64) (Rates, bool) {
	if tier = tierName(tier); tier == "standard" {
		return p.forPrompt(prompt).Rates, true
	}
	schedule, ok := p.Tiers[tier]
	rates := schedule.forPrompt(prompt)
	// A tier's short-prompt rates say nothing of a prompt that is long for the model.
	return rates.Rates, ok && rates.Above >= p.forPrompt(prompt).Above
}

// tierName gives one name to a service tier that providers have several for.
func tierName(tier string) string {
	switch tier = strings.ToLower(tier); tier {
	case "", "default", "auto", "on_demand":
		return "standard"
	case "fast":
		return "priority"
	}
	return tier
}

func (s Schedule) forPrompt(prompt int64) LongRates {
	found := LongRates{Rates: s.Rates}
	for _, long := range s.Long {
		if prompt > long.Above {
			found = long
		}
	}
	return found
}

// speedMultiplier returns 0 if it is unknown.
func (p *Price) speedMultiplier(speed string) float64 {
	switch strings.ToLower(speed) {
	case "", "standard":
		return 1
	case "fast":
		return p.Fast
	}
	return 0
}

// regionMultiplier returns 0 if it is unknown.
func (p *Price) regionMultiplier(region string) float64 {
	switch region = strings.ToLower(region); region {
	case "", "global", "not_available":
		return 1
	}
	return p.Regions[region]
}

// charge returns millionths of a dollar, or NaN as times does.
func (r Rates) charge(t *event.Tokens) float64 {
	hourRate := 2 * r.Input
	if r.CacheWrite1h != nil {
		hourRate = *r.CacheWrite1h
	}
	hour := min(t.CacheWrite1h, t.CacheWrite)
	return times(t.Input, &r.Input) + times(t.Output, &r.Output) + times(t.CacheRead, r.CacheRead) +
		times(t.CacheWrite-hour, r.CacheWrite) + times(hour, &hourRate)
}

// times returns NaN, which survives any sum, for a count that cannot be priced.
func times(count int64, rate *float64) float64 {
	switch {
	case count == 0:
		return 0
	case count < 0 || rate == nil:
		return math.NaN()
	}
	return float64(count) * *rate
}
