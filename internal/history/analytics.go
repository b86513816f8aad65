package history

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// startedWithin returns the conditions on the listed sessions s that began within f's times.
func (f Filter) startedWithin() clause {
	c := f.onSessions()
	since, until := f.span()
	c.and(listedSQL+" AND s.started_at >= ? AND s.started_at < ?", max(since, 1), until)
	return c
}

// SessionTotals sums whole sessions.
type SessionTotals struct {
	// Of the Sessions, Successes ended well and Looped had a loop.
	Sessions, Successes, Looped int64
	ToolCalls                   int64
	Spend
}

// SessionTotals sums the sessions that began within f's times. It ignores Model and Branch.
func (s *Store) SessionTotals(ctx context.Context, f Filter) (totals SessionTotals, err error) {
	where := f.startedWithin()
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE `+statusSQL(time.Now())+` = '`+string(Success)+`'),
			count(*) FILTER (WHERE s.loops > 0), coalesce(sum(s.tool_calls), 0) FROM sessions s WHERE `+where.sql(), where.args...).
			Scan(&totals.Sessions, &totals.Successes, &totals.Looped, &totals.ToolCalls)
		if err != nil {
			return err
		}
		var spent sums
		err = eachRow(ctx, tx, "SELECT "+sumColumns+" FROM sessions s CROSS JOIN rollups u WHERE u.session = s.id AND "+where.sql()+" HAVING count(*) > 0",
			where.args, func(rows *sql.Rows) error { return rows.Scan(spent.targets()...) })
		totals.Spend = spent.spend()
		return err
	})
	return totals, failed("sum sessions", err)
}

// A NumberedQuery asks for a page of sessions by its place in their list.
type NumberedQuery struct {
	// Tenant is empty for the owner, and Status for any.
	Tenant string
	Status Status
	// Looped leaves out the sessions with no loop.
	Looped      bool
	Skip, Limit int64
}

func (q NumberedQuery) ofAnyStatus() clause {
	c := Filter{Tenant: q.Tenant}.onSessions()
	c.and(listedSQL)
	if q.Looped {
		c.and("s.loops > 0")
	}
	return c
}

// NumberedSessions returns a page of sessions, the last to begin first, and how
// many all pages have. It looks at no session that is older than the page's last.
func (s *Store) NumberedSessions(ctx context.Context, q NumberedQuery) (sessions []Session, total int64, err error) {
	now := time.Now()
	err = transact(ctx, s.reader, func(tx *sql.Tx) (err error) {
		total, err = countSessions(ctx, tx, q, now)
		return err
	})
	if err != nil || q.Skip >= total {
		return nil, total, failed("count sessions", err)
	}
	matching := q.ofAnyStatus()
	if q.Status != "" {
		matching.and(statusSQL(now)+" = ?", string(q.Status))
	}
	var where clause
	where.and(fmt.Sprintf("s.id IN (SELECT s.id FROM sessions s WHERE %s ORDER BY s.started_at DESC, s.id DESC LIMIT %d OFFSET %d)",
		matching.sql(), min(q.Limit, total-q.Skip), q.Skip), matching.args...)
	page, err := s.listSessions(ctx, where, "s.started_at", 0)
	for i := 0; err == nil && i < len(page.Sessions); i++ {
		err = s.nameFirstModel(ctx, &page.Sessions[i])
	}
	return page.Sessions, total, failed("list sessions", err)
}

// nameFirstModel gives the model of its first call to a trace, and to a session that names none.
func (s *Store) nameFirstModel(ctx context.Context, session *Session) error {
	if session.Requests == 0 || session.Model != "" && session.Agent != event.Traced {
		return nil
	}
	return eachRow(ctx, s.reader, `SELECT body -> 'call' ->> 'model' FROM records
		WHERE session = ? AND kind = 'model_call' AND hidden = 0 AND body -> 'call' ->> 'model' IS NOT NULL ORDER BY at, id LIMIT 1`,
		[]any{session.row}, func(rows *sql.Rows) error { return rows.Scan(&session.Model) })
}
