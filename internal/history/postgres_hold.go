package history

import (
	"context"
	"database/sql"
	"errors"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// pgHolders is how many sessions a replica can hold at a time.
const pgHolders = 2

// HoldSession keeps other replicas from holding a session until release. It
// reports whether the session's records have changed since the caller last
// released it, which seen remembers. A file has one writer, and needs neither.
func (s *Store) HoldSession(ctx context.Context, name event.Session, seen *int64) (changed bool, release func(), err error) {
	if s.postgres == nil {
		return false, func() {}, nil
	}
	conn, err := s.holder.Conn(ctx)
	if err != nil {
		return false, nil, failed("hold a session", err)
	}
	// The lock outlasts a caller that leaves, as its write does.
	lasting, uuid := context.WithoutCancel(ctx), UUID(name)
	var (
		tx     *sql.Tx
		latest int64
	)
	lastChange := func(into *int64) error {
		return tx.QueryRowContext(lasting, "SELECT coalesce(max(r.change), 0) FROM "+recordTables+" WHERE s.uuid = ?", uuid).Scan(into)
	}
	if tx, err = conn.BeginTx(lasting, nil); err != nil {
		return false, nil, failed("hold a session", errors.Join(err, conn.Close()))
	}
	if _, err = tx.ExecContext(unawaited(lasting), "SELECT pg_advisory_xact_lock(?)", hashOf("session", uuid)); err == nil {
		err = lastChange(&latest)
	}
	letGo := func() { _, _ = tx.Rollback(), conn.Close() }
	if err != nil {
		letGo()
		return false, nil, failed("hold a session", err)
	}
	return latest != *seen, func() {
		if lastChange(seen) != nil {
			*seen = -1
		}
		letGo()
	}, nil
}
