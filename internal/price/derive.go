package price

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// tidy removes the noise of binary fractions, so that equal rates compare equal.
func tidy(rate float64) float64 { return math.Round(rate*1e9) / 1e9 }

func scaledRate(rate *float64, by float64) *float64 {
	if rate == nil {
		return nil
	}
	return new(tidy(*rate * by))
}

// scaled multiplies the prompt's rates by in, and the output's by out.
func (r Rates) scaled(in, out float64) Rates {
	return Rates{
		Input: tidy(r.Input * in), Output: tidy(r.Output * out),
		CacheRead: scaledRate(r.CacheRead, in), CacheWrite: scaledRate(r.CacheWrite, in), CacheWrite1h: scaledRate(r.CacheWrite1h, in),
	}
}

func (s Schedule) scaled(in, out float64) Schedule {
	scaled := Schedule{Rates: s.Rates.scaled(in, out)}
	for _, long := range s.Long {
		scaled.Long = append(scaled.Long, LongRates{long.Above, long.scaled(in, out)})
	}
	return scaled
}

func (p Price) scaled(in, out float64) Price {
	p.Schedule = p.Schedule.scaled(in, out)
	p.Tiers = maps.Clone(p.Tiers)
	for name, tier := range p.Tiers {
		p.Tiers[name] = tier.scaled(in, out)
	}
	return p
}

// inBedrockRegion returns p with the premium of Bedrock's regional endpoints.
func (p Price) inBedrockRegion() Price {
	premium := cmp.Or(p.Regions["bedrock"], 1.1)
	return p.scaled(premium, premium)
}

// proportion returns how r's input and output rates compare with old's.
func (r Rates) proportion(old Rates) (in, out float64) {
	return r.Input / cmp.Or(old.Input, 1), r.Output / cmp.Or(old.Output, 1)
}

// filledFrom returns p with all that only old knows. The rates taken over
// keep their proportion to the input and output rates.
func (p Price) filledFrom(old Price) Price {
	tiers := maps.Clone(p.Tiers)
	for name, tier := range tiers {
		tiers[name] = tier.filledFrom(old.Tiers[name])
	}
	return Price{
		Schedule:  p.Schedule.filledFrom(old.Schedule),
		Tiers:     overlay(old.scaled(p.proportion(old.Rates)).Tiers, tiers),
		Fast:      cmp.Or(p.Fast, old.Fast),
		Regions:   overlay(old.Regions, p.Regions),
		WebSearch: cmp.Or(p.WebSearch, old.WebSearch),
	}
}

func (s Schedule) filledFrom(old Schedule) Schedule {
	s.Rates = s.Rates.filledFrom(old.Rates)
	if len(s.Long) == 0 {
		s.Long = old.scaled(s.proportion(old.Rates)).Long
		return s
	}
	s.Long = slices.Clone(s.Long)
	for i, long := range s.Long {
		s.Long[i].Rates = long.filledFrom(old.forPrompt(long.Above + 1).Rates)
	}
	return s
}

func (r Rates) filledFrom(old Rates) Rates {
	old = old.scaled(r.proportion(old))
	r.CacheRead = cmp.Or(r.CacheRead, old.CacheRead)
	r.CacheWrite = cmp.Or(r.CacheWrite, old.CacheWrite)
	r.CacheWrite1h = cmp.Or(r.CacheWrite1h, old.CacheWrite1h)
	return r
}

func overlay[V any](under, over map[string]V) map[string]V {
	if len(under) == 0 {
		return over
	}
	both := maps.Clone(under)
	maps.Copy(both, over)
	return both
}

func shortestFirst(a, b LongRates) int { return cmp.Compare(a.Above, b.Above) }
