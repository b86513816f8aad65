package history

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// ErrNoRawInput means that a session has no raw input of such a name.
var ErrNoRawInput = errors.New("no such raw input")

// A RawInput is a log as it was ingested, already redacted.
type RawInput struct {
	// Name follows from the content.
	Name string
	// BeganAt is the earliest time of the records that it gave.
	BeganAt time.Time
	Content string
}

// KeepRawInput stores a session's raw input once, unless it tells of a time that has been pruned.
func (s *Store) KeepRawInput(ctx context.Context, session Session, raw RawInput) (kept bool, err error) {
	err = transact(ctx, s.writer, func(tx *sql.Tx) error {
		at := millis(raw.BeganAt)
		err := tx.QueryRowContext(ctx, "SELECT ? >= s.pruned_before AND ? >= state.pruned_before FROM sessions s CROSS JOIN state WHERE s.id = ?",
			at, at, session.row).Scan(&kept)
		if err == nil && kept {
			_, err = tx.ExecContext(ctx, "INSERT INTO raw_inputs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", session.row, raw.Name, at, raw.Content)
		}
		return err
	})
	return kept, failed("keep raw input", err)
}

// RawInput returns the content of a session's raw input.
func (s *Store) RawInput(ctx context.Context, session Session, name string) (content string, err error) {
	err = s.reader.QueryRowContext(ctx, "SELECT content FROM raw_inputs WHERE session = ? AND name = ?", session.row, name).Scan(&content)
	if errors.Is(err, sql.ErrNoRows) {
		return "", ErrNoRawInput
	}
	return content, failed("read raw input", err)
}

// pruneRawInputs deletes each of a session's raw inputs that tells of anything before a time.
func (t *transaction) pruneRawInputs(session, before int64) error {
	return t.exec("DELETE FROM raw_inputs WHERE session = ? AND began_at < ?", session, before)
}

// PutInImportSet returns the import set of a session. If it has none, it gets one with the given id.
func (s *Store) PutInImportSet(ctx context.Context, session Session, id string) (set string, err error) {
	err = s.writer.QueryRowContext(ctx, "INSERT INTO import_sets VALUES (?, ?) ON CONFLICT (session) DO UPDATE SET session = excluded.session RETURNING id",
		id, session.row).Scan(&set)
	return set, failed("keep import set", err)
}

// ImportSet lists what is left of an import set, if it is a tenant's or that is empty.
func (s *Store) ImportSet(ctx context.Context, tenant, id string) ([]Session, error) {
	var where clause
	where.and("s.id IN (SELECT session FROM import_sets WHERE id = ?)", id)
	where.and("? IN ('', s.tenant)", tenant)
	page, err := s.listSessions(ctx, where, "s.ended_at", 0)
	return page.Sessions, failed("read import set", err)
}

// SessionsWithID lists the sessions of this machine that have exactly this tenant and id, the latest first.
func (s *Store) SessionsWithID(ctx context.Context, tenant, id string) ([]Session, error) {
	var where clause
	where.and("s.id IN (SELECT id FROM sessions WHERE name = ? AND host = '')", id)
	where.and("? IN (s.tenant)", tenant)
	page, err := s.listSessions(ctx, where, "s.ended_at", 0)
	return page.Sessions, failed("find session", err)
}

// RecordedAround lists a tenant's recorded sessions that ran within reach of a time, those that began nearest to it first.
func (s *Store) RecordedAround(ctx context.Context, tenant string, at time.Time, reach time.Duration, limit int) ([]Session, error) {
	var where clause
	where.and("s.tenant = ? AND s.agent = ? AND s.host = ''", tenant, event.Recorded)
	where.and("s.started_at <= ? AND s.ended_at >= ?", millis(at.Add(reach)), millis(at.Add(-reach)))
	page, err := s.listSessions(ctx, where, "-abs(s.started_at - "+strconv.FormatInt(millis(at), 10)+")", limit)
	return page.Sessions, failed("list recorded sessions", err)
}
