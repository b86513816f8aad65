package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A PruneQuery says what to delete: all before a time, a session, or the part
// of a session before a time.
type PruneQuery struct {
	Before time.Time
	// Session is an id, or an unambiguous prefix of one.
	Session string
	// DryRun only counts.
	DryRun bool
}

// Pruned is what [Store.Prune] deleted, or would.
type Pruned struct {
	// Sessions counts those of which nothing is left.
	Sessions int64 `json:"sessions"`
	Records  int64 `json:"records"`
	// Requests is the model calls among the records.
	Requests int64 `json:"requests"`
	DryRun   bool  `json:"dryRun,omitempty"`
	// PrunedBefore is the time before which nothing is imported from now on.
	// Pruning a session sets none.
	PrunedBefore event.Millis `json:"prunedBefore,omitempty"`
}

// tombstoneReach is how much later than its merged record a sighting may begin.
const tombstoneReach = 24 * time.Hour

// Prune deletes records, keeps them from being imported again, and rewrites
// the file so that no trace of them is left. Repeating it finishes one that
// was cut short.
func (s *Store) Prune(ctx context.Context, q PruneQuery) (Pruned, error) {
	if q.Before.IsZero() && q.Session == "" {
		return Pruned{}, fmt.Errorf("%w: name a time or a session to prune", ErrBadQuery)
	}
	p := pruning{before: math.MaxInt64}
	if !q.Before.IsZero() {
		p.before = ceilMillis(q.Before)
	}
	if q.Session != "" {
		session, err := s.FindSession(ctx, "", q.Session)
		if err != nil {
			return Pruned{}, err
		}
		p.session = session.row
	}
	pruned, sessions, err := p.survey(ctx, s.reader)
	if pruned.DryRun = q.DryRun; err == nil && !q.DryRun {
		err = s.prune(ctx, p, sessions)
	}
	if err == nil && p.session == 0 {
		pruned.PrunedBefore, err = s.PrunedBefore(ctx)
		if q.DryRun {
			pruned.PrunedBefore = max(pruned.PrunedBefore, event.Millis(p.horizon()))
		}
	}
	return pruned, failed("prune", err)
}

// A pruning covers the records before a time, of one session or else of all.
type pruning struct{ before, session int64 }

// horizon is the time before which records are kept out: never one that has yet to come.
func (p pruning) horizon() int64 { return min(p.before, ceilMillis(time.Now())) }

// passedHorizon is a stored horizon, unless that has yet to come. It was then set
// by a clock that ran ahead, and would keep all new records out.
func passedHorizon(stored int64) int64 {
	if now := time.Now(); stored > millis(now.Add(time.Minute)) {
		return millis(now.Add(-time.Hour))
	}
	return stored
}

// survey counts what a pruning covers, and lists the sessions that it touches.
func (p pruning) survey(ctx context.Context, db querier) (pruned Pruned, sessions []int64, err error) {
	err = eachRow(ctx, db, `SELECT s.id, s.activity > 0 AND s.ended_at < ?,
			count(*) FILTER (WHERE r.hidden = 0 AND r.kind <> 'session'), count(*) FILTER (WHERE r.hidden = 0 AND r.kind = 'model_call')
		FROM sessions s CROSS JOIN records r WHERE CAST(? AS BIGINT) IN (0, s.id) AND r.session = s.id AND r.at < ?
		GROUP BY s.id HAVING s.ended_at < ? OR count(*) FILTER (WHERE r.kind <> 'session') > 0`,
		[]any{p.before, p.session, p.before, p.before}, func(rows *sql.Rows) error {
			var (
				id, records, requests int64
				whole                 bool
			)
			err := rows.Scan(&id, &whole, &records, &requests)
			if whole {
				pruned.Sessions++
			}
			pruned.Records, pruned.Requests, sessions = pruned.Records+records, pruned.Requests+requests, append(sessions, id)
			return err
		})
	return pruned, sessions, err
}

func (s *Store) prune(ctx context.Context, p pruning, sessions []int64) error {
	horizon := p.horizon()
	for first := true; first || len(sessions) > 0; first = false {
		err := s.update(ctx, func(t *transaction) error {
			if p.session == 0 {
				t.prunedBefore = max(t.prunedBefore, horizon)
			}
			for len(sessions) > 0 && len(t.order) < stepRows {
				done, err := t.pruneSession(sessions[0], p, horizon)
				if err != nil {
					return err
				}
				if done {
					sessions = sessions[1:]
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.sweep(ctx)
}

// pruneSession takes one step through a session. Its facts go last, and only if all else has.
func (t *transaction) pruneSession(id int64, p pruning, horizon int64) (done bool, err error) {
	s, err := t.sessionByID(id)
	if err != nil {
		return false, err
	}
	rows, err := t.load("WHERE r.session = ? AND r.at < ? AND r.kind <> 'session' LIMIT ?", id, p.before, stepRows)
	if err != nil {
		return false, err
	}
	var survives bool
	if err := t.scan("SELECT EXISTS (SELECT 1 FROM records WHERE session = ? AND at >= ?)", []any{id, p.before}, &survives); err != nil {
		return false, err
	}
	if done = len(rows) < stepRows; done && !survives {
		facts, err := t.load("WHERE r.scope = ?", factScope(id))
		if err != nil {
			return false, err
		}
		rows = append(rows, facts...)
	}
	if p.session != 0 || !survives {
		s.prunedBefore, s.changed = max(s.prunedBefore, horizon), true
	}
	for _, r := range rows {
		if err := t.bury(r, p, horizon); err != nil {
			return false, err
		}
	}
	if len(rows) == 0 {
		return true, nil
	}
	if err := t.pruneRawInputs(id, p.before); err != nil {
		return false, err
	}
	return done, t.exec("UPDATE state SET unswept = 1")
}

// bury empties a row, with a tombstone if a sighting of it could pass the
// horizon: by coming later, or by naming another session.
func (t *transaction) bury(r *row, p pruning, horizon int64) error {
	record := r.stored.record
	r.Filed, r.Live, r.Forwarded, r.pruned = nil, nil, nil, true
	for request := range r.Joined {
		guests, err := t.load("WHERE r.scope = ? AND r.hash = ?", requestScope, request)
		if err != nil {
			return err
		}
		for _, guest := range guests {
			guest.Filed, guest.Live, guest.Forwarded, guest.pruned = nil, nil, nil, true
		}
	}
	shared := r.scope == callScope || r.scope == requestScope || r.scope == copyScope
	if record.Kind == event.KindSession || (millis(record.Time().Add(tombstoneReach)) < horizon && (!shared || p.session == 0)) {
		return nil
	}
	keys := []key{r.key}
	for _, request := range r.Requests {
		keys = append(keys, key{requestScope, request})
	}
	for _, k := range keys {
		if err := t.exec("INSERT INTO tombstones VALUES (?, ?) ON CONFLICT DO NOTHING", k.scope, k.hash); err != nil {
			return err
		}
	}
	return nil
}

// unpruned returns what may be stored of a sighting. An old fact of a session
// still tells where the session ran, should it be resumed, but not its title.
func (t *transaction) unpruned(r event.Record, s *session) (event.Record, bool) {
	at := millis(began(r))
	if at >= max(t.prunedBefore, s.prunedBefore) {
		return r, true
	}
	if r.Kind != event.KindSession || r.Subagent != "" || r.Info == nil || r.Audit != nil {
		return r, false
	}
	if at > 0 || s.prunedBefore > 0 {
		info := *r.Info
		info.Title = ""
		r.Info = &info
	}
	return r, true
}

// sweep rewrites the file, if it may hold traces of pruned records.
// PostgreSQL's autovacuum frees their space by itself.
func (s *Store) sweep(ctx context.Context) error {
	if s.postgres != nil {
		return nil
	}
	var unswept, busy bool
	if err := s.writer.QueryRowContext(ctx, "SELECT unswept FROM state").Scan(&unswept); err != nil || !unswept {
		return err
	}
	for left := true; left; {
		err := transact(ctx, s.writer, func(tx *sql.Tx) (err error) {
			left, err = purgeIndex(ctx, tx)
			return err
		})
		if err != nil {
			return err
		}
	}
	// The copy that VACUUM makes is too large for memory.
	if _, err := s.writer.ExecContext(ctx, "PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY"); err != nil {
		return fmt.Errorf("the records are deleted, but their space is not yet freed: %w", err)
	}
	if err := s.writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int)); err != nil {
		return err
	}
	if busy {
		return errors.New("the records are deleted, but a long read keeps their space from being freed: prune again")
	}
	_, err := s.writer.ExecContext(ctx, "UPDATE state SET unswept = 0")
	return err
}
