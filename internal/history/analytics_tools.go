package history

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// ToolTotals sums the calls of one tool. One that has not ended is neither a success nor a failure.
type ToolTotals struct {
	Name                                string
	Calls, Successes, Failures, Retries int64
	// MeanNanos is over the calls whose duration is known, and nil if there is none.
	MeanNanos *float64
}

// A ToolQuery asks for the tool calls of the sessions that began within a filter's times.
type ToolQuery struct {
	Filter
	// Repeats is how many calls with one input, in a session that had a loop, make them all retries.
	Repeats int
	Limit   int
}

const (
	toolCallsOfSessions = "sessions s CROSS JOIN records r WHERE r.session = s.id AND r.kind = 'tool_call' AND r.hidden = 0 AND r.label <> ''"
	// A watched session's records, which are the large ones, are not parsed.
	hasEnded = `(s.agent <> '` + event.Traced + `' AND r.took IS NOT NULL OR r.body ->> 'outcome' IS NOT NULL
		AND coalesce(r.body -> 'attrs' ->> 'toolOutputStatus', '') <> 'pending')`
	statedRetry = `(s.agent = '` + event.Traced + `' AND r.body LIKE '%"isRetry"%' AND coalesce(r.body -> 'attrs' ->> 'isRetry', '') = 'true')`
)

// ToolTotals returns the tools with the most calls, most first.
func (s *Store) ToolTotals(ctx context.Context, q ToolQuery) (tools []ToolTotals, err error) {
	where := q.startedWithin()
	calls := toolCallsOfSessions + " AND " + where.sql()
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		places := map[string]int{}
		err := eachRow(ctx, tx, `SELECT r.label, count(*),
				count(*) FILTER (WHERE r.failed = 0 AND `+hasEnded+`),
				sum(r.failed), count(*) FILTER (WHERE `+statedRetry+`), avg(r.took)
			FROM `+calls+fmt.Sprintf(" GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT %d", q.Limit), where.args, func(rows *sql.Rows) error {
			var t ToolTotals
			err := rows.Scan(&t.Name, &t.Calls, &t.Successes, &t.Failures, &t.Retries, &t.MeanNanos)
			places[t.Name], tools = len(tools), append(tools, t)
			return err
		})
		if err != nil {
			return err
		}
		const input = "coalesce(r.body -> 'attrs' ->> 'toolInputHash', r.body -> 'tool' ->> 'input')"
		return eachRow(ctx, tx, `SELECT r.label, count(*) FILTER (WHERE NOT `+statedRetry+`) FROM `+calls+` AND s.loops > 0
			GROUP BY s.id, r.label, `+input+` HAVING count(`+input+`) >= ?`, append(where.args, q.Repeats), func(rows *sql.Rows) error {
			var (
				name    string
				repeats int64
			)
			err := rows.Scan(&name, &repeats)
			if i, listed := places[name]; listed {
				tools[i].Retries += repeats
			}
			return err
		})
	})
	return tools, failed("sum tool calls", err)
}

// TenantsWithSessions lists the tenants that have any session, the owner's empty name first.
func (s *Store) TenantsWithSessions(ctx context.Context) (tenants []string, err error) {
	err = eachRow(ctx, s.reader, "SELECT DISTINCT tenant FROM session_counts WHERE sessions > 0 ORDER BY 1", nil, func(rows *sql.Rows) error {
		var tenant string
		err := rows.Scan(&tenant)
		tenants = append(tenants, tenant)
		return err
	})
	return tenants, failed("list projects with sessions", err)
}

// An Episode is a session that has ended, and the tools that it called.
type Episode struct {
	Succeeded, Looped bool
	Tokens            int64
	Took              time.Duration
	// Tools has a name for each call, in order of time.
	Tools []string
}

// Episodes visits, oldest first, a tenant's latest sessions that called a tool
// and are not active. Here an empty tenant means the owner's own sessions alone.
func (s *Store) Episodes(ctx context.Context, tenant string, limit int, visit func(Episode)) error {
	type found struct {
		Episode
		row int64
	}
	status := statusSQL(time.Now())
	return failed("read finished sessions", transact(ctx, s.reader, func(tx *sql.Tx) error {
		var latest []found
		err := eachRow(ctx, tx, `SELECT s.id, `+status+` = ?, s.loops > 0, s.started_at, s.reached_at,
				(SELECT coalesce(sum(input + cache_read + cache_write + output), 0) FROM rollups WHERE session = s.id)
			FROM sessions s WHERE s.tenant = ? AND s.tool_calls > 0 AND `+listedSQL+` AND `+status+` <> ?
			ORDER BY s.started_at DESC, s.uuid DESC LIMIT ?`, []any{string(Success), tenant, string(Active), limit}, func(rows *sql.Rows) error {
			var (
				f          found
				start, end int64
			)
			err := rows.Scan(&f.row, &f.Succeeded, &f.Looped, &start, &end, &f.Tokens)
			f.Took = time.UnixMilli(end).Sub(time.UnixMilli(start))
			latest = append(latest, f)
			return err
		})
		if err != nil {
			return err
		}
		for _, f := range slices.Backward(latest) {
			err := eachRow(ctx, tx, "SELECT r.label FROM "+toolCallsOfSessions+" AND s.id = ? ORDER BY r.at, r.id", []any{f.row}, func(rows *sql.Rows) error {
				var name string
				err := rows.Scan(&name)
				f.Tools = append(f.Tools, name)
				return err
			})
			if err != nil {
				return err
			}
			visit(f.Episode)
		}
		return nil
	}))
}
