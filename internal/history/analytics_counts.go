package history

import (
	"context"
	"database/sql"
	"time"
)

// listedSQL holds for the sessions s that have a prompt, a reply or a call.
const listedSQL = "s.activity > 0 AND s.name <> ''"

// A standing is the row of session_counts that a session is in. The zero value is none.
type standing struct {
	listed bool
	tenant string
	ending Status
	looped bool
}

func (s *session) standing() standing {
	if s.activity <= 0 || s.ID == "" {
		return standing{}
	}
	is := standing{listed: true, tenant: s.Tenant, looped: s.loops > 0}
	if s.outcomeAt >= s.promptedAt {
		is.ending = s.outcome
	}
	return is
}

// saveSessionCounts moves each session from the row that it was counted in to its present one.
func (t *transaction) saveSessionCounts() error {
	moves := map[standing]int64{}
	for _, s := range t.sessionsByID {
		moves[s.counted]--
		moves[s.standing()]++
	}
	for row, gain := range moves {
		if !row.listed || gain == 0 {
			continue
		}
		err := t.exec(`INSERT INTO session_counts AS c VALUES (?, ?, ?, ?)
			ON CONFLICT (tenant, ending, looped) DO UPDATE SET sessions = c.sessions + excluded.sessions`,
			row.tenant, string(row.ending), oneIf(row.looped), gain)
		if err != nil {
			return err
		}
	}
	return nil
}

// countSessions returns how many sessions q's pages have. Only the clock tells
// an active one from an abandoned one, so those that are active are counted.
func countSessions(ctx context.Context, tx *sql.Tx, q NumberedQuery, now time.Time) (total int64, err error) {
	kept, recent := Filter{Tenant: q.Tenant}.onSessions(), q.ofAnyStatus()
	if q.Looped {
		kept.and("s.looped = 1")
	}
	switch q.Status {
	case "":
	case Timeout:
		kept.and("s.ending IN (?, '')", string(Timeout))
	default:
		kept.and("s.ending = ?", string(q.Status))
	}
	err = tx.QueryRowContext(ctx, "SELECT coalesce(sum(sessions), 0) FROM session_counts s WHERE "+kept.sql(), kept.args...).Scan(&total)
	if err != nil || q.Status != Active && q.Status != Timeout {
		return total, err
	}
	var active int64
	err = tx.QueryRowContext(ctx, `WITH s AS MATERIALIZED (
			SELECT tenant, name, activity, loops FROM sessions WHERE (outcome = '' OR outcome_at < prompted_at) AND touched_at >= ?)
		SELECT count(*) FROM s WHERE `+recent.sql(), append([]any{millis(now.Add(-Abandoned))}, recent.args...)...).Scan(&active)
	if q.Status == Active {
		return active, err
	}
	return total - active, err
}
