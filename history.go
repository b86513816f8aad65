package amp

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/api/historyapi"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/server"
)

func (m *Monitor) setUpKeeper() {
	if m.cfg.History.Enabled && m.cfg.DataDir != "" {
		m.keeper = keeper.New(keeper.Options{
			Dir:       m.cfg.DataDir,
			URL:       m.cfg.History.URL,
			Adapters:  m.adapters,
			Host:      m.host,
			Prices:    m.prices,
			Privacy:   m.cfg.Privacy.Store,
			Retention: m.cfg.History.Retention,
			Unpriced:  m.noteUnpriced,
			CatchUp:   m.catchUpOnFolders,
			Unread:    func() []string { return append(m.spanFiles.Gaps(), m.logbook.Gaps()...) },
			Log:       m.log,
		})
	}
}

// archived lists the agent types whose files the keeper imports.
func (m *Monitor) archived() []string {
	var types []string
	for _, a := range m.adapters {
		if _, ok := a.(adapter.Archive); ok {
			types = append(types, a.Identity().Type)
		}
	}
	return types
}

func (m *Monitor) historyRoutes() []server.Route {
	routes := historyapi.Routes(historyapi.Options{Keeper: m.keeper, Prices: m.prices, UpdatePrices: m.updatePrices})
	for i, route := range routes {
		if m.keeper == nil && !strings.HasSuffix(route.Path, "/prices/update") {
			routes[i].Handler = serveHistoryOff
		}
	}
	return routes
}

func serveHistoryOff(w http.ResponseWriter, _ *http.Request) {
	httpio.Refuse(w, http.StatusServiceUnavailable, "This amp keeps no history: that needs history.enabled and a data folder")
}

// History serves the routes of history, projects and audit logs in this process,
// as the owner, for a monitor that is not run. The first request takes the data
// folder's history, and closing gives it back.
func (m *Monitor) History() (handler http.Handler, closeHistory func() error) {
	router := server.NewRouter()
	for _, route := range slices.Concat(m.historyRoutes(), m.projectRoutes(), m.auditRoutes()) {
		router.Handle(route.Path, server.AsOwner(route.Handler)).Methods(route.Method)
	}
	return router, m.closeHistory
}

func (m *Monitor) closeHistory() error {
	if m.keeper == nil {
		return nil
	}
	m.logbook.Flush(context.Background())
	return m.keeper.Close()
}

func (m *Monitor) diagnoseHistory(ctx context.Context) []adapter.Finding {
	var findings []adapter.Finding
	if m.keeper != nil {
		findings = m.keeper.Diagnose(ctx)
	}
	changed, err := m.prices.Reload()
	if changed {
		m.pricesChanged()
	}
	if err != nil {
		findings = append(findings, adapter.Finding{Subject: "prices", Problem: true, Message: err.Error(), Advice: "Mend the file. Until then its changes are not used."})
	}
	if m.refresher != nil {
		if problem := m.refresher.Diagnose(); problem != "" {
			findings = append(findings, adapter.Finding{Subject: "prices", Problem: true, Message: problem, Advice: "Run `amp prices update`, or check prices.url."})
		}
	}
	return findings
}
