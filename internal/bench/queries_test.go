//go:build bench && linux

package bench

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/insight/runs"
)

const spansPerRun = 100

func runID(n int) string { return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, n))) }

// runRecords is watched, or else a tenant's trace. One tool call in ten fails, and one in fifty is denied.
func runRecords(n int) []event.Record {
	session, source := event.Session{Agent: "watched", ID: runID(n)}, event.SourceFile
	if n%2 == 0 {
		session.Agent, session.Tenant, source = event.Traced, "tenant", event.SourceReport
	}
	records := make([]event.Record, spansPerRun)
	for i := range records {
		start := time.Unix(int64(1_700_000_000+n*1000+i*5), 0)
		r := event.Record{
			Kind: event.KindToolCall, ID: fmt.Sprint(n, "-", i), Session: session, Source: source, Outcome: event.Succeeded,
			Start: start, End: start.Add(time.Duration((n*spansPerRun+i)*7919%4_000_037) * time.Microsecond),
		}
		if i%2 == 0 {
			r.Kind, r.Call = event.KindModelCall, &event.ModelCall{Model: "gpt-4o", Tokens: &event.Tokens{Input: 1200, Output: 80}}
		} else {
			r.Name, r.Tool = fmt.Sprint("tool", i%7), &event.ToolUse{Summary: "make test", Output: "no rule to make the target"}
		}
		if i%20 == 1 {
			r.Outcome = event.Failed
		}
		if i == 1 {
			r.Outcome = event.Denied
		}
		if session.Agent == event.Traced {
			r.Span = &event.Span{ID: r.ID}
		}
		records[i] = r
	}
	return records
}

func historyOfRuns(b *testing.B, records int) *history.Store {
	store, err := history.Open(b.Context(), history.Options{Path: filepath.Join(b.TempDir(), "history.db")})
	must(b, err)
	b.Cleanup(func() { must(b, store.Close()) })
	var batches []history.Batch
	for n := range records / spansPerRun {
		if batches = append(batches, history.Batch{Records: runRecords(n)}); len(batches) == 200 {
			must(b, store.Write(b.Context(), batches...))
			batches = nil
		}
	}
	return store
}

type traceQuery struct {
	name string
	// paged says that it gives a page of all runs, and not their sum.
	paged bool
	ask   func(context.Context, *history.Store, history.Scope) (any, error)
}

func limited[T any](query func(context.Context, *history.Store, history.Scope, int) (T, error), limit int) func(context.Context, *history.Store, history.Scope) (any, error) {
	return func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return query(ctx, s, c, limit)
	}
}

var queriesOfAnyScope = []traceQuery{
	{"failure_report", true, limited(runs.Failures, 20)},
	{"slowest_spans", true, limited(runs.Slowest, 5)},
	{"approval_log", true, limited(runs.Approvals, 100)},
	{"security_audit", false, limited(runs.SecurityAudit, 100)},
	{"recent_activity", true, func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.RecentActivity(ctx, s, c, "c2.0", 50)
	}},
	{"search_spans", true, func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.Search(ctx, s, c, "No rule", 50)
	}},
	{"token_usage", false, func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.TokenUsage(ctx, s, c)
	}},
	{"tool_stats", false, func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.ToolStats(ctx, s, c, "", 50)
	}},
}

var queriesOfOneRun = []traceQuery{
	{name: "run_summary", ask: func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.Summary(ctx, s, *c.Session)
	}},
	{name: "span_tree", ask: func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.Tree(ctx, s, *c.Session, runs.TreeQuery{Limit: 100})
	}},
	{name: "compare_runs", ask: func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.Compare(ctx, s, []history.Session{*c.Session, *c.Session})
	}},
}

// BenchmarkTraceQueries asks a history of 100,000 records and one of a million by turns, and takes the medians.
func BenchmarkTraceQueries(b *testing.B) {
	stores := [2]*history.Store{historyOfRuns(b, 100_000), historyOfRuns(b, 1_000_000)}
	measure := func(group string, q traceQuery, rounds int, tenant, prefix string) {
		b.Run(group+"/"+q.name, func(b *testing.B) {
			var took [2][]time.Duration
			for i := range 2 * rounds {
				start, store, scope := time.Now(), stores[i%2], history.Scope{Tenant: tenant}
				if prefix != "" {
					session, err := store.FindSession(b.Context(), tenant, prefix)
					must(b, err)
					scope.Session = &session
				}
				_, err := q.ask(b.Context(), store, scope)
				must(b, err)
				took[i%2] = append(took[i%2], time.Since(start))
			}
			small, large := percentile(took[0], 50), percentile(took[1], 50)
			report(b, map[string]float64{"ms-100k": small, "ms-1M": large, "times": large / small})
		})
	}
	const rounds = 31
	for _, q := range append(queriesOfOneRun, queriesOfAnyScope...) {
		measure("run", q, rounds, "tenant", runID(500)[:12])
	}
	list := traceQuery{"list_runs", true, func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.List(ctx, s, c.Tenant, 10)
	}}
	for _, q := range append(queriesOfAnyScope, list) {
		if q.paged {
			measure("page", q, rounds, "", "")
			measure("tenants-page", q, rounds, "tenant", "")
		} else {
			measure("sum", q, 1, "", "")
		}
	}
	measure("sum", traceQuery{name: "search_spans", ask: func(ctx context.Context, s *history.Store, c history.Scope) (any, error) {
		return runs.Search(ctx, s, c, "nowhere", 50)
	}}, 1, "", "")
}
