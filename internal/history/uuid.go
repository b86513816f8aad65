package history

import (
	"context"
	"database/sql"
	"errors"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// SessionWithUUID returns the session that has a whole [UUID], whoever's it is, or fails with [ErrNotFound].
func (s *Store) SessionWithUUID(ctx context.Context, uuid string) (found event.Session, err error) {
	err = s.reader.QueryRowContext(ctx, "SELECT tenant, host, agent, name FROM sessions WHERE uuid = ?", uuid).
		Scan(&found.Tenant, &found.Host, &found.Agent, &found.ID)
	if errors.Is(err, sql.ErrNoRows) {
		return found, ErrNotFound
	}
	return found, failed("find session", err)
}
