package amp

import (
	"context"
	"net/http"
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// setUpPrices loads the prices. A bad file leaves the others in force, and is
// told by [Monitor.Diagnose].
func (m *Monitor) setUpPrices() {
	options := price.Options{OverrideFile: m.cfg.Prices.OverrideFile}
	if m.cfg.DataDir != "" {
		options.UpdateFile = filepath.Join(m.cfg.DataDir, "prices.json")
	}
	m.prices, _ = price.Load(options)
	if m.cfg.Prices.Refresh == "auto" {
		m.refresher = price.NewRefresher(price.RefreshOptions{
			Book: m.prices, URL: m.cfg.Prices.URL, Client: http.DefaultClient, Log: m.log, Changed: m.pricesChanged,
		})
	}
}

// cost prices a live call.
func (m *Monitor) cost(call event.ModelCall, at time.Time) (price.Cost, bool) {
	cost, ok := m.prices.Cost(call, at)
	if !ok {
		m.noteUnpriced(call.Model)
	}
	return cost, ok
}

func (m *Monitor) noteUnpriced(model string) {
	if m.refresher != nil && model != "" {
		m.refresher.NoteUnpriced(model)
	}
}

func (m *Monitor) pricesChanged() {
	if m.keeper != nil {
		m.keeper.PricesChanged()
	}
}

func (m *Monitor) updatePrices(ctx context.Context) (price.Report, error) {
	report, err := m.prices.Update(ctx, http.DefaultClient, m.cfg.Prices.URL, time.Now())
	if err == nil {
		m.pricesChanged()
	}
	return report, err
}
