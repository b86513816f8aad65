package opencode

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/livedb"
)

// maxMessage bounds a message with its parts, in bytes.
const maxMessage = 64 << 20

// A generation is one set of tables. An upgraded database has both.
type generation int

const (
	first generation = iota + 1
	second
)

func (g generation) sessionTable() string {
	if g == first {
		return "session"
	}
	return "session_v2"
}

func (g generation) messageTable() string {
	if g == first {
		return "message"
	}
	return "session_message"
}

// A session is a root conversation or a subagent's.
type session struct {
	generation                               generation
	id, parent, root                         string
	folder, title, version, role, forkedFrom string
	// model is the one that was last chosen, if any was.
	model            string
	created, updated int64
	// stamp changes with the session's rows. Unless counted, it misses changes
	// to the parts of an unfinished message.
	stamp   int64
	counted bool
}

// A message is one row, or one file, with its parts.
type message struct {
	id string
	// kind is the second generation's type. The first has a role in data.
	kind    string
	created int64
	data    string
	parts   []part
}

type part struct{ id, data string }

// tables is one snapshot of a database.
type tables struct {
	tx *sql.Tx
	// definitions has the SQL that made each table, which differs by release.
	definitions map[string]string
	// prepared has the statements so far, which end with the transaction.
	prepared map[string]*sql.Stmt
}

func openTables(ctx context.Context, tx *sql.Tx) (tables, error) {
	t := tables{tx: tx, definitions: map[string]string{}, prepared: map[string]*sql.Stmt{}}
	return t, t.each(ctx, `SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND
		name IN ('session', 'message', 'part', 'session_v2', 'session_message', 'session_part', 'event_sequence')`, nil,
		func(rows *sql.Rows) (bool, error) {
			var name, definition string
			err := rows.Scan(&name, &definition)
			t.definitions[name] = definition
			return true, err
		})
}

// checkTables says why a database gives no sessions, if it cannot.
func checkTables(ctx context.Context, path string) error {
	return livedb.Read(ctx, path, func(tx *sql.Tx) error {
		t, err := openTables(ctx, tx)
		if err != nil {
			return err
		}
		if len(t.generations()) == 0 {
			return fmt.Errorf("it has neither the table %s nor %s", first.sessionTable(), second.sessionTable())
		}
		_, err = t.rootsSince(ctx, time.Now())
		return err
	})
}

// each visits rows for as long as visit returns true.
func (t tables) each(ctx context.Context, query string, args []any, visit func(*sql.Rows) (bool, error)) error {
	if t.prepared[query] == nil {
		statement, err := t.tx.PrepareContext(ctx, query)
		if err != nil {
			return err
		}
		t.prepared[query] = statement
	}
	rows, err := t.prepared[query].QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if more, err := visit(rows); err != nil || !more {
			return err
		}
	}
	return rows.Err()
}

func (t tables) has(table string) bool { return t.definitions[table] != "" }

func (t tables) generations() []generation {
	var found []generation
	for _, g := range []generation{first, second} {
		if t.has(g.sessionTable()) && t.has(g.messageTable()) {
			found = append(found, g)
		}
	}
	return found
}

// optional selects a column that some releases lack.
func (t tables) optional(table, column string) string {
	if strings.Contains(t.definitions[table], "`"+column+"`") {
		return "coalesce(s." + column + ", '')"
	}
	return "''"
}

func (t tables) rootsSince(ctx context.Context, since time.Time) ([]session, error) {
	return t.sessions(ctx, "s.parent_id IS NULL AND s.time_updated >= ?", since.UnixMilli())
}

// family lists a session and all below it, or with no root every session.
func (t tables) family(ctx context.Context, root string) ([]session, error) {
	if root == "" {
		return t.sessions(ctx, "true")
	}
	return t.sessions(ctx, `s.id IN (WITH RECURSIVE family(id) AS (
		SELECT ? UNION SELECT child.id FROM {sessions} child JOIN family ON child.parent_id = family.id) SELECT id FROM family)`, root)
}

func (t tables) sessions(ctx context.Context, where string, args ...any) ([]session, error) {
	counter := "NULL"
	if t.has("event_sequence") {
		counter = "(SELECT seq FROM event_sequence WHERE aggregate_id = s.id)"
	}
	var found []session
	for _, g := range t.generations() {
		query := strings.NewReplacer("{sessions}", g.sessionTable(), "{messages}", g.messageTable()).Replace(`
			SELECT s.id, coalesce(s.parent_id, ''), s.directory, coalesce(s.title, ''), s.version, s.time_created, s.time_updated, ` +
			t.optional(g.sessionTable(), "agent") + ", " + t.optional(g.sessionTable(), "fork_session_id") + ", " +
			t.optional(g.sessionTable(), "model") + ", " + counter + ` IS NOT NULL,
			s.time_updated + coalesce(` + counter + `,
				(SELECT time_updated FROM {messages} WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 1), 0)
			FROM {sessions} s WHERE ` + where)
		err := t.each(ctx, query, args, func(rows *sql.Rows) (bool, error) {
			s := session{generation: g}
			err := rows.Scan(&s.id, &s.parent, &s.folder, &s.title, &s.version, &s.created, &s.updated, &s.role, &s.forkedFrom, &s.model, &s.counted, &s.stamp)
			s.model = gjson.Get(s.model, "id").Str
			found = append(found, s)
			return true, err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// A position is a place among a session's messages.
type position struct {
	created int64
	id      string
}

// boundedData is empty for a row that is too large to load.
func boundedData() string {
	return fmt.Sprintf("CASE WHEN octet_length(data) <= %d THEN data ELSE '' END", maxMessage)
}

// messages visits a session's messages from a position on, without their parts.
func (t tables) messages(ctx context.Context, s session, from position, visit func(message) (more bool, err error)) error {
	query := "SELECT id, '', time_created, " + boundedData() + " FROM message m WHERE "
	if s.generation == second {
		query = "SELECT id, type, time_created, " + boundedData() + " FROM session_message m WHERE "
		if t.has(first.messageTable()) {
			// An upgrade copies the old rows, but drops some with their tokens.
			query += "NOT EXISTS (SELECT 1 FROM message old WHERE old.id = m.id) AND "
		}
	}
	query += "session_id = ? AND (time_created, id) >= (?, ?) ORDER BY time_created, id"
	return t.each(ctx, query, []any{s.id, from.created, from.id}, func(rows *sql.Rows) (bool, error) {
		var m message
		if err := rows.Scan(&m.id, &m.kind, &m.created, &m.data); err != nil {
			return false, err
		}
		return visit(m)
	})
}

// loadParts adds the parts that have rows of their own, and returns the message's size.
func (t tables) loadParts(ctx context.Context, g generation, m *message) (size int, err error) {
	size = len(m.data)
	query := "SELECT id, " + boundedData() + " FROM part WHERE message_id = ? ORDER BY id"
	if g == second {
		if m.kind != "assistant" || !t.has("session_part") {
			return size, nil
		}
		query = "SELECT ordinal, " + boundedData() + " FROM session_part WHERE message_id = ? ORDER BY ordinal"
	}
	err = t.each(ctx, query, []any{m.id}, func(rows *sql.Rows) (bool, error) {
		var p part
		err := rows.Scan(&p.id, &p.data)
		if size += len(p.data); size > maxMessage {
			p.data = ""
		}
		m.parts = append(m.parts, p)
		return size <= maxMessage, err
	})
	return size, err
}
