package history

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Log is a session as the audit API lists it. Its Session has the names, the
// title, the folder and the times, and no figures.
type Log struct {
	Session
	// UpdatedAt is when a report last told of it, or else when its last record ended.
	UpdatedAt time.Time
	// Events is exact for a recorded session. For any other it counts the prompts,
	// replies, calls and results, which are known without reading a record.
	Events int64
	// Outline is its first and last records and prompts, and its last turn's end, in order.
	Outline []event.Record
	// Shared says that the caller can see another session with the same id.
	Shared bool
}

// A LogQuery asks for logs, the last changed first.
type LogQuery struct {
	// Tenant is empty for the owner, who sees all.
	Tenant string
	// Agent and UUID, if set, leave out all others.
	Agent, UUID string
	// Limit is the size of a page, or 0 for all. Cursor is the next of the page before.
	Limit  int
	Cursor string
}

const (
	shownSQL    = "FROM records WHERE session = s.id AND hidden = 0 AND label <> '" + event.AuditPart + "' AND (kind <> 'session' OR label LIKE '" + event.AuditNote + "%')"
	recordedSQL = "s.agent = '" + event.Recorded + "'"
	// A recorded session is a log from its first event, whatever that is.
	loggedSQL  = "(" + listedSQL + " OR " + recordedSQL + " AND s.ended_at > 0)"
	logColumns = "s.id, s.uuid, s.name, s.agent, s.tenant, s.host, s.title, s.project, s.folder, s.branch, s.started_at, s.ended_at"
	outlineSQL = `
		(SELECT id ` + shownSQL + ` ORDER BY at, id LIMIT 1),
		CASE WHEN s.prompts > 0 THEN (SELECT id ` + shownSQL + ` AND kind = 'prompt' ORDER BY at, id LIMIT 1) END,
		CASE WHEN s.prompts > 1 THEN (SELECT id ` + shownSQL + ` AND kind = 'prompt' AND at <= s.prompted_at ORDER BY at DESC, id DESC LIMIT 1) END,
		CASE WHEN s.outcome <> '' THEN (SELECT id ` + shownSQL + ` AND kind = 'turn_end' AND at <= s.outcome_at ORDER BY at DESC, id DESC LIMIT 1) END,
		(SELECT id ` + shownSQL + ` ORDER BY at DESC, id DESC LIMIT 1)`
)

func (s *Session) logTargets() []any {
	return []any{&s.row, &s.UUID, &s.ID, &s.Agent, &s.Tenant, &s.Host, &s.Title, &s.Project, &s.Folder, &s.Branch, &s.StartedAt, &s.EndedAt}
}

// Logs lists a page. The next cursor is empty on the last.
func (s *Store) Logs(ctx context.Context, q LogQuery) (logs []Log, next string, err error) {
	where := Filter{Tenant: q.Tenant, Agent: q.Agent}.onSessions()
	where.and(loggedSQL)
	if q.UUID != "" {
		where.and("s.uuid = ?", q.UUID)
	}
	if q.Cursor != "" {
		var touched, row int64
		if _, err := fmt.Sscanf(q.Cursor+"\n", "%d.%d\n", &touched, &row); err != nil {
			return nil, "", fmt.Errorf("%w: cursor is not the next of an earlier page", ErrBadQuery)
		}
		where.and("(s.touched_at, s.id) < (?, ?)", touched, row)
	}
	const order = " ORDER BY s.touched_at DESC, s.id DESC"
	page := "SELECT s.id FROM sessions s WHERE " + where.sql() + order
	if q.Limit > 0 {
		page += fmt.Sprintf(" LIMIT %d + 1", q.Limit)
	}
	query := "SELECT " + logColumns + `, s.touched_at,
		CASE WHEN ` + recordedSQL + ` THEN (SELECT count(*) ` + shownSQL + `) ELSE s.activity + s.tool_calls END,
		EXISTS (SELECT 1 FROM sessions o WHERE o.name = s.name AND o.id <> s.id AND ? IN ('', o.tenant))
		FROM sessions s WHERE s.id IN (` + page + ")" + order
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		err := eachRow(ctx, tx, query, append([]any{q.Tenant}, where.args...), func(rows *sql.Rows) error {
			var (
				log     Log
				touched int64
			)
			err := rows.Scan(append(log.logTargets(), &touched, &log.Events, &log.Shared)...)
			log.UpdatedAt = time.UnixMilli(touched)
			logs = append(logs, log)
			return err
		})
		if err != nil {
			return err
		}
		if q.Limit > 0 && len(logs) > q.Limit {
			logs = logs[:q.Limit]
			next = fmt.Sprintf("%d.%d", logs[q.Limit-1].UpdatedAt.UnixMilli(), logs[q.Limit-1].row)
		}
		return addOutlines(ctx, tx, logs)
	})
	return logs, next, failed("list logs", err)
}

func addOutlines(ctx context.Context, tx *sql.Tx, logs []Log) error {
	var ids []int64
	byRow := map[int64]*Log{}
	for i, log := range logs {
		ids, byRow[log.row] = append(ids, log.row), &logs[i]
	}
	for list := range numberLists(ids) {
		query := "SELECT s.id, r.body FROM sessions s CROSS JOIN records r WHERE s.id IN " + list + " AND r.id IN (" + outlineSQL + ") ORDER BY r.at, r.id"
		err := eachRow(ctx, tx, query, nil, func(rows *sql.Rows) error {
			var (
				id     int64
				body   []byte
				record event.Record
			)
			if err := rows.Scan(&id, &body); err != nil {
				return err
			}
			err := decode(body, &record)
			record.Session = byRow[id].Name()
			byRow[id].Outline = append(byRow[id].Outline, record)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// LogsNamed returns the sessions, as in a [Log], that have an id or
// a UUID. It looks among a tenant's, or among all if that is empty.
func (s *Store) LogsNamed(ctx context.Context, tenant, name string) ([]Session, error) {
	if found, err := s.logsWhere(ctx, tenant, "uuid = ?", name); err != nil || len(found) > 0 {
		return found, err
	}
	return s.logsWhere(ctx, tenant, "name = ?", name)
}

// LogsBeginning is [Store.LogsNamed] for the start of an id.
func (s *Store) LogsBeginning(ctx context.Context, tenant, prefix string) ([]Session, error) {
	return s.logsWhere(ctx, tenant, "? <> '' AND name >= ? AND name < ?", prefix, prefix, prefix+"\U0010FFFF")
}

// LogsLike is [Store.LogsNamed] for an id in which "_" stands for any character, in any case.
func (s *Store) LogsLike(ctx context.Context, tenant, pattern string) ([]Session, error) {
	if len(pattern) > maxPatternBytes || strings.ContainsAny(pattern, `%\`) {
		return nil, nil
	}
	return s.logsWhere(ctx, tenant, "name"+s.likeInAnyCase()+"?", pattern)
}

// maxPatternBytes is the length of the longest id.
const maxPatternBytes = 4096

// logsWhere returns the latest few. A recorded session comes after all others,
// since anyone on the machine may record one under any id.
func (s *Store) logsWhere(ctx context.Context, tenant, condition string, args ...any) (found []Session, err error) {
	query := fmt.Sprintf(`SELECT %s FROM sessions s WHERE s.id IN (SELECT id FROM sessions WHERE %s) AND ? IN ('', s.tenant) AND %s
		ORDER BY %s, s.ended_at DESC, s.id DESC LIMIT %d`, logColumns, condition, loggedSQL, recordedSQL, maxCandidates)
	err = eachRow(ctx, s.reader, query, append(args, tenant), func(rows *sql.Rows) error {
		var session Session
		err := rows.Scan(session.logTargets()...)
		found = append(found, session)
		return err
	})
	return found, failed("find a log", err)
}

// LogCheckpoints returns the checkpoints of the files of recorded sessions, with their State.
func (s *Store) LogCheckpoints(ctx context.Context) ([]Checkpoint, error) {
	found, err := s.checkpoints(ctx, "state FROM files WHERE agent = ?", event.Recorded)
	return found, failed("list checkpoints", err)
}
