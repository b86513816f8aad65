package history

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// maxRecordings is how many open sessions are remembered for a tenant's clients
// with a key, and as many for those without.
const maxRecordings = 10_000

// A Recorder is a client that records sessions. Clients of different tenants
// share nothing, nor do those with a key and those without.
type Recorder struct {
	Tenant string
	Keyed  bool
	Client string
}

const ofPeers = "tenant = ? AND keyed = ?"

// ActiveRecording returns the id of the session that a client records in, or none.
func (s *Store) ActiveRecording(ctx context.Context, r Recorder) (string, error) {
	return s.recording(ctx, r, "client = ? AND active = TRUE", r.Client)
}

// IsRecording reports whether a session is open to a client, as it is to all peers of the one that opened it.
func (s *Store) IsRecording(ctx context.Context, r Recorder, session string) (bool, error) {
	found, err := s.recording(ctx, r, "session = ?", session)
	return found != "", err
}

func (s *Store) recording(ctx context.Context, r Recorder, where, arg string) (session string, err error) {
	err = s.reader.QueryRowContext(ctx, "SELECT session FROM recordings WHERE "+ofPeers+" AND "+where+" LIMIT 1", r.Tenant, r.Keyed, arg).Scan(&session)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return session, failed("find a recording", err)
}

// ActivateRecording makes a session the client's active one. Its earlier one stays open.
func (s *Store) ActivateRecording(ctx context.Context, r Recorder, session string) error {
	return failed("open a recording", transact(ctx, s.writer, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE recordings SET active = FALSE WHERE "+ofPeers+" AND client = ? AND active = TRUE", r.Tenant, r.Keyed, r.Client)
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO recordings VALUES (?, ?, ?, ?, TRUE, ?)
				ON CONFLICT (tenant, keyed, session, client) DO UPDATE SET active = TRUE, since = excluded.since`,
				r.Tenant, r.Keyed, session, r.Client, millis(time.Now()))
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, "DELETE FROM recordings WHERE "+ofPeers+" AND since < (SELECT since FROM recordings WHERE "+ofPeers+
				" ORDER BY since DESC LIMIT 1 OFFSET ?)", r.Tenant, r.Keyed, r.Tenant, r.Keyed, maxRecordings-1)
		}
		return err
	}))
}

// CloseRecording closes a session to every client.
func (s *Store) CloseRecording(ctx context.Context, r Recorder, session string) error {
	_, err := s.writer.ExecContext(ctx, "DELETE FROM recordings WHERE "+ofPeers+" AND session = ?", r.Tenant, r.Keyed, session)
	return failed("close a recording", err)
}
