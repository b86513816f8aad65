//go:build bench && linux

package bench

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/insight/runs"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
)

var hubRecords = flag.Int("hub-records", 500_000, "the size of the larger history that HubQueries asks")

type hubQuery struct {
	name string
	ask  func(context.Context, teamHistory) (any, error)
}

func usageQuery(name, by string, within func(teamHistory) history.Filter) hubQuery {
	return hubQuery{"usage/" + name, func(ctx context.Context, h teamHistory) (any, error) {
		return h.Usage(ctx, history.UsageQuery{Filter: within(h), By: by})
	}}
}

func sessionsQuery(name, sort string, within func(teamHistory) history.Filter) hubQuery {
	return hubQuery{"sessions/" + name, func(ctx context.Context, h teamHistory) (any, error) {
		page, err := h.Sessions(ctx, history.SessionQuery{Filter: within(h), Sort: sort, Limit: 50})
		if err != nil || len(page.Sessions) == 0 {
			return nil, fmt.Errorf("%d sessions: %w", len(page.Sessions), err)
		}
		return page, h.AddFirstPrompts(ctx, page.Sessions)
	}}
}

func searchQuery(name, text string, found bool, within func(teamHistory) history.Filter) hubQuery {
	return hubQuery{"search/" + name, func(ctx context.Context, h teamHistory) (any, error) {
		page, err := h.Search(ctx, history.SearchQuery{Filter: within(h), Text: text, Limit: 20})
		if err == nil && found != (len(page.Hits) > 0) {
			err = fmt.Errorf("%q has %d hits", text, len(page.Hits))
		}
		return page, err
	}}
}

func hubQueries() []hubQuery {
	all := func(teamHistory) history.Filter { return history.Filter{} }
	oneHost := func(teamHistory) history.Filter { return history.Filter{Host: teamHost(7)} }
	// The period begins inside a quarter of an hour, as one that ends now does.
	recent := func(h teamHistory) history.Filter { return history.Filter{Since: h.end.Add(-3*day + 7*time.Minute)} }
	queries := []hubQuery{
		usageQuery("three-days", "host", recent), usageQuery("one-host", "day", oneHost),
		usageQuery("all-by-day", "day", all), usageQuery("all-by-host", "host", all),
		sessionsQuery("latest", "recent", all), sessionsQuery("one-host", "recent", oneHost), sessionsQuery("three-days", "recent", recent),
		sessionsQuery("costliest-of-three-days", "cost", recent), sessionsQuery("costliest", "cost", all),
		searchQuery("rare", "part7", true, all), searchQuery("common", "make test", true, all),
		searchQuery("common-on-one-host", "make test", true, oneHost), searchQuery("absent", "nowhere", false, all),
		searchQuery("absent-on-one-host", "nowhere", false, oneHost),
		{"session/timeline", func(ctx context.Context, h teamHistory) (any, error) {
			session, err := h.FindSession(ctx, "", runID(7)[:12])
			if err != nil {
				return nil, err
			}
			return h.Timeline(ctx, session, "", 200)
		}},
		{"analytics/totals-of-three-days", func(ctx context.Context, h teamHistory) (any, error) { return h.SessionTotals(ctx, recent(h)) }},
		{"analytics/tools-of-three-days", func(ctx context.Context, h teamHistory) (any, error) {
			return h.ToolTotals(ctx, history.ToolQuery{Filter: recent(h), Repeats: 3, Limit: 50})
		}},
		{"audit/logs", func(ctx context.Context, h teamHistory) (any, error) {
			logs, _, err := h.Logs(ctx, history.LogQuery{Limit: 50})
			return logs, err
		}},
		{"traces/list_runs", func(ctx context.Context, h teamHistory) (any, error) { return runs.List(ctx, h.Store, "", 10) }},
	}
	for _, q := range queriesOfAnyScope {
		queries = append(queries, hubQuery{"traces/" + q.name, func(ctx context.Context, h teamHistory) (any, error) {
			return q.ask(ctx, h.Store, history.Scope{})
		}})
	}
	return queries
}

// BenchmarkHubQueries asks two histories on one PostgreSQL by turns, and takes the medians.
func BenchmarkHubQueries(b *testing.B) {
	const rounds, patience = 15, 3 * time.Second
	server := pgtest.New(b, "shared_buffers=1GB", "maintenance_work_mem=512MB", "max_wal_size=8GB", "wal_level=minimal", "max_wal_senders=0")
	histories := [2]teamHistory{fillTeamHistory(b, server.Database(b), 100_000), fillTeamHistory(b, server.Database(b), *hubRecords)}
	for _, q := range hubQueries() {
		b.Run(q.name, func(b *testing.B) {
			var took [2][]time.Duration
			for began := time.Now(); len(took[0]) < rounds && time.Since(began) < patience; {
				for i, h := range histories {
					start := time.Now()
					_, err := q.ask(b.Context(), h)
					must(b, err)
					took[i] = append(took[i], time.Since(start))
				}
			}
			small, large := percentile(took[0], 50), percentile(took[1], 50)
			report(b, map[string]float64{"ms-100k": small, "ms-large": large, "times": large / small})
		})
	}
}
