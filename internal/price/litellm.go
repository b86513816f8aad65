package price

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxLongTiers bounds the size thresholds of one listed model.
const maxLongTiers = 8

// priceList is what could be read of a list in the format of LiteLLM's registry.
type priceList struct {
	prices               map[string]Price
	skipped, implausible int
}

func parseList(data []byte) (priceList, error) {
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(data, &entries); err != nil {
		return priceList{}, fmt.Errorf("not a price list in LiteLLM's format: %w", err)
	}
	list := priceList{prices: map[string]Price{}}
	for name, raw := range entries {
		var entry listEntry
		if !isModelName(name) || json.Unmarshal(raw, &entry.fields) != nil || !entry.usable() {
			list.skipped++
			continue
		}
		list.prices[name] = entry.price()
		list.implausible += entry.implausible
		// Some makers' models are listed only behind a route, which no agent writes.
		if route, bare, _ := strings.Cut(name, "/"); isMakersRoute(route) && bare != "" && entries[bare] == nil {
			list.prices[bare] = list.prices[name]
		}
	}
	if len(list.prices) == 0 {
		return priceList{}, errors.New("it has no usable prices")
	}
	return list, nil
}

func isModelName(name string) bool {
	return name != "" && name != "sample_spec" && len(name) <= maxNameLength &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

// listEntry is one model of the list. Its rates are dollars per token.
type listEntry struct {
	fields      map[string]any
	implausible int
}

// usable reports whether e is a text model with plausible token prices. Lists
// write 0 for what they do not know, so no model is free on their word.
func (e *listEntry) usable() bool {
	if mode, ok := e.fields["mode"]; ok && mode != "chat" && mode != "responses" && mode != "completion" {
		return false
	}
	for key, value := range e.fields {
		if _, text := value.(string); text && (strings.Contains(key, "cost_per_token") || strings.Contains(key, "token_cost")) {
			return false
		}
	}
	_, ok := (&listEntry{fields: e.fields}).rates("")
	return ok
}

func (e *listEntry) price() Price {
	var p Price
	p.Schedule, _ = e.schedule("")
	for name, suffix := range map[string]string{"priority": "_priority", "flex": "_flex", "batch": "_batches"} {
		if tier, ok := e.schedule(suffix); ok {
			p.Tiers = overlay(p.Tiers, map[string]Schedule{name: tier})
		}
	}
	specific, _ := e.fields["provider_specific_entry"].(map[string]any)
	if fast := e.number(specific["fast"], 1, 1, 100); fast != nil {
		p.Fast = *fast
	}
	for _, region := range []string{"us", "eu"} {
		uplift := cmp.Or(e.number(specific[region], 1, 1, 3), e.number(e.fields["regional_processing_uplift_multiplier_"+region], 1, 1, 3))
		if uplift != nil {
			p.Regions = overlay(p.Regions, map[string]float64{region: *uplift})
		}
	}
	search, _ := e.fields["search_context_cost_per_query"].(map[string]any)
	p.WebSearch = e.number(search["search_context_size_medium"], 1e3, 0, 1e3)
	return p
}

func (e *listEntry) schedule(tier string) (Schedule, bool) {
	rates, ok := e.rates(tier)
	if !ok {
		return Schedule{}, false
	}
	s := Schedule{Rates: rates}
	for key := range e.fields {
		size, isInput := strings.CutPrefix(key, "input_cost_per_token_above_")
		size, ofTier := strings.CutSuffix(size, "k_tokens"+tier)
		if !isInput || !ofTier {
			continue
		}
		thousands, err := strconv.ParseUint(size, 10, 20)
		if rates, ok := e.rates("_above_" + size + "k_tokens" + tier); ok && err == nil {
			s.Long = append(s.Long, LongRates{Above: int64(thousands) * 1000, Rates: rates})
		}
	}
	slices.SortFunc(s.Long, shortestFirst)
	s.Long = s.Long[:min(len(s.Long), maxLongTiers)]
	return s, true
}

func (e *listEntry) rates(suffix string) (Rates, bool) {
	rate := func(key string, least, most float64) *float64 {
		return e.number(e.fields[key+suffix], 1e6, least, most)
	}
	input, output := rate("input_cost_per_token", 1e-4, maxRate), rate("output_cost_per_token", 1e-4, maxRate)
	if input == nil || output == nil {
		return Rates{}, false
	}
	return Rates{
		Input: *input, Output: *output,
		CacheRead:  rate("cache_read_input_token_cost", 0, *input),
		CacheWrite: rate("cache_creation_input_token_cost", 0, 4**input),
		// Despite its name, this is no size threshold.
		CacheWrite1h: rate("cache_creation_input_token_cost_above_1hr", *input, 4**input),
	}, true
}

// number returns value times unit, or nil if it is absent or out of bounds.
func (e *listEntry) number(value any, unit, least, most float64) *float64 {
	if value == nil {
		return nil
	}
	x, ok := value.(float64)
	if x = tidy(x * unit); !ok || !within(x, least, most) {
		e.implausible++
		return nil
	}
	return &x
}
