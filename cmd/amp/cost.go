package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// dollars gives $1,785.45, and never rounds a cost down to nothing.
func dollars(usd float64) string {
	cents := int64(math.Round(usd * 100))
	if cents == 0 && usd > 0 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%s.%02d", humanize.Comma(cents/100), cents%100)
}

// costCell is empty for an unknown cost, and marks one that leaves out some calls.
func costCell(usage event.Usage) string {
	switch {
	case usage.CostUSD == nil, *usage.CostUSD == 0 && !usage.CostKnown:
		return ""
	case usage.CostKnown:
		return dollars(*usage.CostUSD)
	default:
		return dollars(*usage.CostUSD) + "+"
	}
}

// printCostNotes says what costs are, and what those of totals leave out.
func (a *app) printCostNotes(totals event.Usage, unpriced []string) {
	a.printf("Costs are estimates at API prices, not what a subscription is billed.")
	if len(unpriced) > 0 {
		a.printf("The cost is partial. %s", describeUnpriced(unpriced))
		a.printf("%s", a.priceAdvice())
	} else if !totals.CostKnown {
		a.printf("A cost that is unknown or marked + leaves out calls with no price or no usage. `amp prices` names unpriced models.")
	}
}

func describeUnpriced(models []string) string {
	names := make([]string, len(models))
	for i, model := range models {
		names[i] = cmp.Or(model, "an unnamed model")
	}
	return "There is no price for " + strings.Join(names, ", ") + "."
}

func (a *app) priceAdvice() string {
	return "Run `amp prices update`, or give the prices in " + a.overrideFile() + "."
}
