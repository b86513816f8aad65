package history

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// An ExportQueue keeps the place of the export of spans: the sessions that have
// changed, and the spans that have gone. Only the amp that holds it may change it.
type ExportQueue struct{ s *Store }

// ExportQueue returns the history's one queue.
func (s *Store) ExportQueue() ExportQueue { return ExportQueue{s} }

// A QueuedSession may have spans to send.
type QueuedSession struct {
	Session
	// Silent is true if it was postponed, and has not changed since.
	Silent bool
	since  int64
}

// A QueuedRecord is a record with the number of the write that last changed it.
type QueuedRecord struct {
	TimelineRecord
	Change int64
}

// Hold takes the queue for a term, or prolongs that. It reports false while another holds it.
func (q ExportQueue) Hold(ctx context.Context, holder string, now time.Time, term time.Duration) (bool, error) {
	var rows int64
	result, err := q.s.writer.ExecContext(ctx, "UPDATE export_state SET holder = ?, held_until = ? WHERE holder = ? OR held_until <= ?",
		holder, now.Add(term).UnixMilli(), holder, now.UnixMilli())
	if err == nil {
		rows, err = result.RowsAffected()
	}
	return rows > 0, failed("hold the export", err)
}

// Release lets another take the queue at once.
func (q ExportQueue) Release(ctx context.Context, holder string) error {
	_, err := q.s.writer.ExecContext(ctx, "UPDATE export_state SET held_until = 0 WHERE holder = ?", holder)
	return failed("release the export", err)
}

// An ExportBacklog is what the queue has yet to do.
type ExportBacklog struct {
	// Followed is the last change that the queue knows of, and Latest the history's.
	Followed, Latest int64
	// Due counts the sessions that [ExportQueue.Next] would give.
	Due int64
}

// Backlog writes nothing, and needs no hold.
func (q ExportQueue) Backlog(ctx context.Context, now time.Time) (b ExportBacklog, err error) {
	err = q.s.reader.QueryRowContext(ctx, `SELECT e.change, s.last_change, (SELECT count(*) FROM export_queue WHERE due_at <= ?)
		FROM export_state e CROSS JOIN state s`, now.UnixMilli()).Scan(&b.Followed, &b.Latest, &b.Due)
	return b, failed("read the export's backlog", err)
}

// Follow queues the sessions whose records have changed, up to a change number.
func (q ExportQueue) Follow(ctx context.Context, upTo int64) error {
	// A first export reads all records, which must not keep the writer waiting.
	var changed [][2]int64
	err := eachRow(ctx, q.s.reader, `SELECT session, min(at) FROM records
		WHERE change > (SELECT change FROM export_state) AND change <= ? AND kind <> 'session' GROUP BY session`,
		[]any{upTo}, func(rows *sql.Rows) error {
			var session, since int64
			err := rows.Scan(&session, &since)
			changed = append(changed, [2]int64{session, since})
			return err
		})
	if err != nil {
		return failed("follow changes for the export", err)
	}
	return failed("follow changes for the export", transact(ctx, q.s.writer, func(tx *sql.Tx) error {
		for _, c := range changed {
			_, err := tx.ExecContext(ctx, `INSERT INTO export_queue VALUES (?, ?, 0) ON CONFLICT (session) DO UPDATE
				SET due_at = 0, since = CASE WHEN excluded.since < export_queue.since THEN excluded.since ELSE export_queue.since END`, c[0], c[1])
			if err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "UPDATE export_state SET change = ? WHERE change < ?", upTo, upTo)
		return err
	}))
}

// Next returns a session that is due, or nil. It gives the same one until that is finished or postponed.
func (q ExportQueue) Next(ctx context.Context, now time.Time) (*QueuedSession, error) {
	var s QueuedSession
	err := q.s.reader.QueryRowContext(ctx, `SELECT s.id, s.uuid, s.tenant, s.host, s.agent, s.name, s.project, s.version, s.started_at, q.since, q.due_at > 0
		FROM export_queue q JOIN sessions s ON s.id = q.session WHERE q.due_at <= ? ORDER BY q.due_at LIMIT 1`, now.UnixMilli()).
		Scan(&s.row, &s.UUID, &s.Tenant, &s.Host, &s.Agent, &s.ID, &s.Project, &s.Version, &s.StartedAt, &s.since, &s.Silent)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil //nolint:nilnil // An empty queue is no error.
	}
	return &s, failed("read the export's queue", err)
}

// Finish takes a session off the queue until it changes.
func (q ExportQueue) Finish(ctx context.Context, s *QueuedSession) error {
	_, err := q.s.writer.ExecContext(ctx, "DELETE FROM export_queue WHERE session = ?", s.row)
	return failed("finish a session's export", err)
}

// Postpone keeps a session's records from since on until it changes, or else until due.
func (q ExportQueue) Postpone(ctx context.Context, s *QueuedSession, since event.Millis, due time.Time) error {
	_, err := q.s.writer.ExecContext(ctx, "UPDATE export_queue SET since = ?, due_at = ? WHERE session = ?", int64(since), due.UnixMilli(), s.row)
	return failed("postpone a session's export", err)
}

// Records yields what describes a session and its subagents, and then its other records
// in time order, from the last prompt before what has changed. An error is the last thing yielded.
func (q ExportQueue) Records(ctx context.Context, s *QueuedSession) iter.Seq2[QueuedRecord, error] {
	return func(yield func(QueuedRecord, error) bool) {
		page, _, err := q.page(ctx, 0, "r.scope = ?", factScope(s.row))
		var after place
		if err == nil {
			after, err = q.beforePrompt(ctx, s)
		}
		for err == nil {
			for _, r := range page {
				if !yield(r, nil) {
					return
				}
			}
			page, after, err = q.page(ctx, exportPage, "r.session = ? AND (r.at, r.id) > (?, ?) AND r.kind <> 'session'", s.row, after.at, after.id)
			if err == nil && len(page) == 0 {
				return
			}
		}
		yield(QueuedRecord{}, failed("read a session for the export", err))
	}
}

// page reads records in time order: all if limit is 0, and else fewer than that if they are large.
func (q ExportQueue) page(ctx context.Context, limit int, where string, args ...any) (page []QueuedRecord, last place, err error) {
	query := "SELECT " + recordColumns + ", r.change, octet_length(r.body) FROM " + recordTables + " WHERE r.hidden = 0 AND " + where + " ORDER BY r.at, r.id"
	if limit > 0 {
		query, args = query+" LIMIT ?", append(args, limit)
	}
	size := 0
	err = eachRow(ctx, q.s.reader, query, args, func(rows *sql.Rows) error {
		if limit > 0 && size >= stepBytes {
			return errPageFull
		}
		var (
			queued QueuedRecord
			length int
		)
		r, err := scanRecord(rows, &queued.Change, &length)
		if queued.Record = r.Record; r.cost != nil {
			queued.CostUSD = new(r.cost.USD())
		}
		page, last, size = append(page, queued), place{r.at, r.id}, size+length
		return err
	})
	if errors.Is(err, errPageFull) {
		err = nil
	}
	return page, last, err
}

// beforePrompt returns the place just before the last prompt to the session's
// own agent that is earlier than what has changed, or else the zero place.
func (q ExportQueue) beforePrompt(ctx context.Context, s *QueuedSession) (place, error) {
	for before := (place{at: s.since}); ; {
		var found *storedRecord
		err := eachRow(ctx, q.s.reader, "SELECT "+recordColumns+" FROM "+recordTables+`
			WHERE r.session = ? AND (r.at, r.id) < (?, ?) AND r.kind = 'prompt' AND r.hidden = 0 ORDER BY r.at DESC, r.id DESC LIMIT 1`,
			[]any{s.row, before.at, before.id}, func(rows *sql.Rows) error {
				r, err := scanRecord(rows)
				found = &r
				return err
			})
		if err != nil || found == nil {
			return place{}, err
		}
		if found.Subagent == "" {
			return place{found.at, found.id - 1}, nil
		}
		before = place{found.at, found.id}
	}
}

// Sent returns those of spans that have been marked.
func (q ExportQueue) Sent(ctx context.Context, spans []int64) (map[int64]bool, error) {
	sent := map[int64]bool{}
	for list := range numberLists(spans) {
		err := eachRow(ctx, q.s.reader, "SELECT span FROM export_sent WHERE span IN "+list, nil, func(rows *sql.Rows) error {
			var span int64
			err := rows.Scan(&span)
			sent[span] = true
			return err
		})
		if err != nil {
			return nil, failed("read the sent spans", err)
		}
	}
	return sent, nil
}

// Mark notes that spans have been sent, each with the time that it ended.
func (q ExportQueue) Mark(ctx context.Context, spans map[int64]event.Millis) error {
	return failed("note the sent spans", transact(ctx, q.s.writer, func(tx *sql.Tx) error {
		for span, ended := range spans {
			if _, err := tx.ExecContext(ctx, "INSERT INTO export_sent VALUES (?, ?) ON CONFLICT DO NOTHING", span, int64(ended)); err != nil {
				return err
			}
		}
		return nil
	}))
}

// ForgetPruned drops the marks of spans whose time has been pruned.
func (q ExportQueue) ForgetPruned(ctx context.Context) error {
	_, err := q.s.writer.ExecContext(ctx, "DELETE FROM export_sent WHERE ended_at < (SELECT pruned_before FROM state)")
	return failed("forget the pruned spans", err)
}
