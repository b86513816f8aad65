package history

import (
	"context"
	"database/sql"
	"slices"
)

// fewSessions is how many a tenant may have for its own records to be quicker
// to sort than everyone's are to skip.
const fewSessions = 200

// isFailure holds for a step that failed, and for a turn that did, unless a span tells of that.
const isFailure = `r.failed = 1 AND (` + isStep + ` OR r.kind = 'turn_end' AND r.body ->> 'outcome' = 'failed' AND NOT EXISTS (
	SELECT 1 FROM records o WHERE o.session = r.session AND o.kind <> 'turn_end' AND o.failed > 0 AND o.body -> 'span' ->> 'id' = r.body ->> 'id'))`

// Failures returns the latest steps and turns that failed, the latest first.
func (s *Store) Failures(ctx context.Context, scope Scope, limit int) ([]Step, error) {
	return s.pageOfSteps(ctx, scope, scope.onRecords(isFailure), "r.at DESC, r.id DESC", limit)
}

// CountFailures returns how many [Store.Failures] a session has.
func (s *Store) CountFailures(ctx context.Context, session Session) (n int64, err error) {
	where := Scope{Session: &session}.onRecords(isFailure)
	err = s.reader.QueryRowContext(ctx, "SELECT count(*) FROM "+bySession+" WHERE "+where.sql(), where.args...).Scan(&n)
	return n, failed("count failures", err)
}

// SlowestCalls returns the model and tool calls that took longest, the longest first.
func (s *Store) SlowestCalls(ctx context.Context, scope Scope, limit int) ([]Step, error) {
	where := scope.onRecords("r.took IS NOT NULL AND (r.kind = 'model_call' OR r.kind = 'tool_call')")
	return s.pageOfSteps(ctx, scope, where, "r.took DESC, r.id DESC", limit)
}

// Decided returns the latest steps that were denied or name a hitl.decision, the latest first.
func (s *Store) Decided(ctx context.Context, scope Scope, limit int) ([]Step, error) {
	where := scope.onRecords(isStep + " AND r.decided = 1")
	return s.pageOfSteps(ctx, scope, where, "r.at DESC, r.id DESC", limit)
}

// StepsAfter returns the steps that arrived or changed next. There is one
// writer, so no change ever takes a place before one that has been read.
func (s *Store) StepsAfter(ctx context.Context, scope Scope, after Arrival, limit int) ([]Step, error) {
	where := scope.onRecords(isStep+" AND r.change >= ? AND (r.change > ? OR r.id > ?)", after.change, after.change, after.id)
	return s.pageOfSteps(ctx, scope, where, "r.change, r.id", limit)
}

// LastSteps returns the steps that arrived or changed last, in that order.
func (s *Store) LastSteps(ctx context.Context, scope Scope, limit int) ([]Step, error) {
	steps, err := s.pageOfSteps(ctx, scope, scope.onRecords(isStep), "r.change DESC, r.id DESC", limit)
	slices.Reverse(steps)
	return steps, err
}

// pageOfSteps needs an order that an index of all records has. It sorts ids, and reads only the page's bodies.
func (s *Store) pageOfSteps(ctx context.Context, scope Scope, where clause, order string, limit int) (steps []Step, err error) {
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		tables, err := tablesFor(ctx, tx, scope)
		if err != nil {
			return err
		}
		page := "SELECT r.id FROM " + tables + " WHERE " + where.sql() + " ORDER BY " + order + " LIMIT ?"
		return eachRow(ctx, tx, "SELECT "+stepColumns+" FROM ("+page+") p CROSS JOIN "+byRecord+" WHERE r.id = p.id AND s.id = r.session ORDER BY "+order,
			append(where.args, limit), func(rows *sql.Rows) error {
				step, err := scanStep(rows)
				steps = append(steps, step)
				return err
			})
	})
	return steps, failed("read runs", err)
}

func tablesFor(ctx context.Context, tx *sql.Tx, scope Scope) (string, error) {
	if scope.Session != nil {
		return bySession, nil
	}
	if scope.Tenant == "" {
		return byRecord, nil
	}
	var sessions int64
	err := tx.QueryRowContext(ctx, "SELECT coalesce(sum(sessions), 0) FROM session_counts WHERE tenant = ?", scope.Tenant).Scan(&sessions)
	if sessions <= fewSessions {
		return bySession, err
	}
	return byRecord, err
}
