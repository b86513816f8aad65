package historyapi

import (
	"net/http"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/price"
	"github.com/agent-monitor-proxy/amp/server"
)

// A PriceList is the answer of /api/history/prices.
type PriceList struct {
	Prices   []price.Entry `json:"prices"`
	Unpriced []string      `json:"unpriced"`
	// MissingRates has what the price lacks, for each unpriced model that has one.
	MissingRates map[string][]string `json:"missingRates,omitempty"`
	UpdatedAt    event.Millis        `json:"updatedAt,omitempty"`
}

func (a api) prices(r *request) (any, error) {
	model := r.text("model")
	store, err := a.open(r, keeper.Usage, nil)
	if err != nil {
		return nil, err
	}
	unpriced, err := store.Unpriced(r.Context())
	if err != nil {
		return nil, err
	}
	if server.CallerOf(r.Context()).Tenant != "" { // The names may be other tenants'.
		unpriced = nil
	}
	list := PriceList{Prices: []price.Entry{}, Unpriced: append([]string{}, unpriced...), MissingRates: map[string][]string{}}
	for _, name := range unpriced {
		missing, err := store.MissingRates(r.Context(), name)
		if err != nil {
			return nil, err
		}
		if len(missing) > 0 {
			list.MissingRates[name] = missing
		}
	}
	if at := a.Prices.UpdatedAt(); !at.IsZero() {
		list.UpdatedAt = event.Millis(at.UnixMilli())
	}
	if model == "" {
		list.Prices = append(list.Prices, a.Prices.List()...)
	} else if entry, ok := a.Prices.Find(model, time.Now()); ok {
		list.Prices = append(list.Prices, entry)
	}
	return list, nil
}

func (a api) updatePrices(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	report, err := a.UpdatePrices(r.Context())
	if err != nil {
		return nil, refusal{http.StatusBadGateway, err}
	}
	a.Keeper.PricesChanged()
	return report, nil
}
