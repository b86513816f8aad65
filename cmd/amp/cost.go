package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/historyapi"
	"github.com/agent-monitor-proxy/amp/internal/client"
)

// printCostNotes says what costs are, and what those of totals leave out.
// unpriced is from [describeUnpriced].
func (a *app) printCostNotes(totals event.Usage, unpriced string) {
	a.printf("Costs are estimates at API prices, not what a subscription is billed.")
	if unpriced != "" {
		a.printf("The cost is partial. %s", unpriced)
		a.printf("%s", a.priceAdvice())
	} else if !totals.CostKnown {
		a.printf("A cost that is unknown or marked + leaves out calls with no price or no usage. `amp prices` names unpriced models.")
	}
}

// describeUnpriced tells a model with no price from one that lacks some rates.
func describeUnpriced(models []string, missingRates map[string][]string) string {
	var unknown, sentences []string
	for _, model := range models {
		if missing := missingRates[model]; len(missing) > 0 {
			sentences = append(sentences, fmt.Sprintf("The price of %s has no rate for %s.", model, strings.Join(missing, ", ")))
		} else {
			unknown = append(unknown, cmp.Or(model, "an unnamed model"))
		}
	}
	if len(unknown) > 0 {
		sentences = append(sentences, "There is no price for "+strings.Join(unknown, ", ")+".")
	}
	return strings.Join(sentences, " ")
}

// explainUnpriced asks history why models are unpriced. It is empty for none.
func explainUnpriced(ctx context.Context, h *client.History, models []string) (string, error) {
	if len(models) == 0 {
		return "", nil
	}
	var list historyapi.PriceList
	// Naming a model keeps the other prices out of the answer.
	err := h.Get(ctx, "prices", url.Values{"model": {"none"}, "wait": {"false"}}, &list)
	return describeUnpriced(models, list.MissingRates), err
}

func (a *app) priceAdvice() string {
	if a.hub != nil {
		return "Run `amp prices update` on the hub, or give the prices in its prices.yaml."
	}
	return "Run `amp prices update`, or give the prices in " + a.overrideFile() + "."
}
