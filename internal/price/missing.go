package price

import (
	"fmt"
	"regexp"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// plainWriters matches the models whose makers charge nothing extra for a
// cache write: Google's, and OpenAI's before GPT-5.6.
var plainWriters = regexp.MustCompile(`(^|/)(gemini-|o[134]\b|gpt-[34]|gpt-5($|-[a-z]|-20|\.[0-5]\b))`)

// writesAreInput reports whether e has no cache-write rate because there is
// none. In the user's own entry, it may as well have been forgotten.
func (e *Entry) writesAreInput() bool {
	return e.Source != SourceOverride && e.CacheWrite == nil && plainWriters.MatchString(e.Model)
}

// Missing names the rates that a call needs and its model's price lacks. It is
// empty for a call that has a cost, and for a model with no price at all.
func (b *Book) Missing(call event.ModelCall, at time.Time) (names []string) {
	entry := b.current.Load().history(call.Provider, call.Model).at(at)
	if _, priced := b.Cost(call, at); priced || entry == nil || call.Tokens == nil {
		return nil
	}
	note := func(missing bool, name string) {
		if missing {
			names = append(names, name)
		}
	}
	t, tier := call.Tokens, tierName(call.ServiceTier)
	rates, known := entry.rates(tier, t.Prompt())
	_, listed := entry.Tiers[tier]
	note(!known && !listed, fmt.Sprintf("the tier %q", tier))
	note(!known && listed, fmt.Sprintf("long prompts in the tier %q", tier))
	note(known && t.CacheRead > 0 && rates.CacheRead == nil, "cacheRead")
	note(known && t.CacheWrite > t.CacheWrite1h && rates.CacheWrite == nil && !entry.writesAreInput(), "cacheWrite")
	note(entry.speedMultiplier(call.Speed) == 0, fmt.Sprintf("the speed %q", call.Speed))
	note(entry.regionMultiplier(call.Region) == 0, fmt.Sprintf("the region %q", call.Region))
	note(call.WebSearches > 0 && entry.WebSearch == nil, "webSearch")
	return names
}
