package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// ErrNotFound means that no session has such an id.
var ErrNotFound = errors.New("no such session")

// maxCandidates is how many sessions an [AmbiguousError] names.
const maxCandidates = 10

// An AmbiguousError says that several sessions' ids begin with Prefix.
type AmbiguousError struct {
	Prefix string
	// Matches are the ids of the most recent of them.
	Matches []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%q could be any of these sessions: %s", e.Prefix, strings.Join(e.Matches, ", "))
}

// A Session is a root conversation, with its subagents and without the history that it copied.
type Session struct {
	ID string `json:"id"`
	// UUID tells it from a session with the same id of another agent, host or tenant.
	UUID   string `json:"uuid"`
	Agent  string `json:"agent"`
	Tenant string `json:"tenant,omitempty"`
	Host   string `json:"host,omitempty"`
	Title  string `json:"title,omitempty"`
	// FirstPrompt is the start of that prompt, on one line, once [Store.AddFirstPrompts] has set it.
	FirstPrompt string `json:"firstPrompt,omitempty"`
	// Project is Folder, where the session started, unless that is in a git
	// worktree: then it is the same place in the repository.
	Project    string `json:"project"`
	Folder     string `json:"folder,omitempty"`
	Branch     string `json:"branch,omitempty"`
	Model      string `json:"model,omitempty"`
	Version    string `json:"version,omitempty"`
	ForkedFrom string `json:"forkedFrom,omitempty"`
	Identity   string `json:"identity,omitempty"`
	Status     Status `json:"status"`
	// Loops counts those that the guard found while it ran.
	Loops int64 `json:"loops,omitempty"`
	// ReachedAt is when the last of its records ended.
	ReachedAt event.Millis `json:"reachedAt,omitempty"`
	// StartedAt and EndedAt are when its first and its last record began.
	StartedAt event.Millis `json:"startedAt,omitempty"`
	EndedAt   event.Millis `json:"endedAt,omitempty"`

	Prompts    int64 `json:"prompts"`
	ToolCalls  int64 `json:"toolCalls"`
	ToolErrors int64 `json:"toolErrors"`
	// CountsOnly says that only model calls are stored, as when a transcript was
	// deleted before its text was read. The three counts above are then unknown.
	CountsOnly bool `json:"countsOnly,omitempty"`
	Spend

	// row is the session's id in the sessions table.
	row int64
}

// Name is the session as records name it.
func (s Session) Name() event.Session {
	return event.Session{Tenant: s.Tenant, Host: s.Host, Agent: s.Agent, ID: s.ID}
}

// A SessionQuery asks for the sessions that have anything within a filter.
// Their figures are those of the whole session.
type SessionQuery struct {
	Filter
	// Sort is recent (the default), started, cost or tokens. The greatest come first.
	Sort string
	// Limit is the size of a page, or 0 for all.
	Limit int
	// Cursor is the Next of the page before.
	Cursor string
}

// A SessionPage is a part of a list. Next is empty on the last page.
type SessionPage struct {
	Sessions []Session `json:"sessions"`
	Next     string    `json:"next,omitempty"`
}

func sessionRank(sort string) (string, error) {
	const over = ", 0) FROM rollups WHERE session = s.id)"
	switch sort {
	case "recent", "":
		return "s.ended_at", nil
	case "started":
		return "s.started_at", nil
	case "cost":
		return "(SELECT coalesce(sum(cost)" + over, nil
	case "tokens":
		return "(SELECT coalesce(sum(input + cache_read + cache_write + output)" + over, nil
	}
	return "", fmt.Errorf("%w: sessions are sorted by recent, started, cost or tokens, not %q", ErrBadQuery, sort)
}

// Sessions lists the sessions that have a prompt, a reply or a call.
func (s *Store) Sessions(ctx context.Context, q SessionQuery) (page SessionPage, err error) {
	rank, err := sessionRank(q.Sort)
	if err != nil {
		return page, err
	}
	where := q.onSessions()
	if q.Cursor != "" {
		var last, row int64
		if _, err := fmt.Sscanf(q.Cursor+"\n", "%d.%d\n", &last, &row); err != nil {
			return page, fmt.Errorf("%w: %q is not a cursor of sessions", ErrBadQuery, q.Cursor)
		}
		where.and("("+rank+", s.id) < (?, ?)", last, row)
	}
	if !q.Since.IsZero() || !q.Until.IsZero() {
		since, until := q.span()
		where.and("EXISTS (SELECT 1 FROM records WHERE session = s.id AND at >= ? AND at < ? AND hidden = 0 AND kind <> 'session')", since, until)
	}
	if q.Model != "" {
		where.and("EXISTS (SELECT 1 FROM rollups WHERE session = s.id AND model = ?)", q.Model)
	}
	if q.Branch != "" {
		where.and("(s.branch = ? OR EXISTS (SELECT 1 FROM rollups WHERE session = s.id AND branch = ?))", q.Branch, q.Branch)
	}
	page, err = s.listSessions(ctx, where, rank, q.Limit)
	return page, failed("list sessions", err)
}

// matchSession finds a session by its UUID, its id or the start of that. An empty tenant or host is any.
func (s *Store) matchSession(ctx context.Context, tenant, host, idOrPrefix string) (Session, error) {
	var whole, prefix, byUUID clause
	for _, where := range []*clause{&whole, &prefix, &byUUID} {
		// Written so, the tenant's index does not tempt the planner into reading all its sessions.
		where.and("? IN ('', s.tenant)", tenant)
		where.and("? IN ('', "+hostNameSQL+")", host)
	}
	// A UUID comes first, since a tenant may name a trace after another's.
	byUUID.and("s.id IN (SELECT id FROM sessions WHERE uuid = ?)", idOrPrefix)
	if page, err := s.listSessions(ctx, byUUID, "s.ended_at", 1); err != nil {
		return Session{}, failed("find session", err)
	} else if len(page.Sessions) > 0 {
		return page.Sessions[0], nil
	}
	whole.and("s.id IN (SELECT id FROM sessions WHERE name = ?)", idOrPrefix)
	prefix.and("s.id IN (SELECT id FROM sessions WHERE ? <> '' AND name >= ? AND name < ?)", idOrPrefix, idOrPrefix, idOrPrefix+string(utf8.MaxRune))
	page, err := s.listSessions(ctx, whole, "s.ended_at", maxCandidates)
	// Within one tenant and host the latest will do. Those choose their ids, so one must not hide another's.
	if !slices.ContainsFunc(page.Sessions, func(s Session) bool { return s.Tenant != page.Sessions[0].Tenant || s.Host != page.Sessions[0].Host }) {
		page.Sessions = page.Sessions[:min(1, len(page.Sessions))]
	}
	if err == nil && len(page.Sessions) == 0 {
		page, err = s.listSessions(ctx, prefix, "s.ended_at", maxCandidates)
	}
	switch {
	case err != nil:
		return Session{}, failed("find session", err)
	case len(page.Sessions) == 0:
		return Session{}, ErrNotFound
	case len(page.Sessions) == 1:
		return page.Sessions[0], nil
	}
	ambiguous := &AmbiguousError{Prefix: idOrPrefix}
	for _, match := range page.Sessions {
		ambiguous.Matches = append(ambiguous.Matches, match.nameAmong(page.Sessions, idOrPrefix))
	}
	return Session{}, ambiguous
}

func (s *Store) listSessions(ctx context.Context, where clause, rank string, limit int) (SessionPage, error) {
	where.and(listedSQL)
	query := `SELECT ` + rank + `, s.id, name, agent, tenant, host, title, project, folder, branch, model, version, forked_from,
		started_at, ended_at, prompts, tool_calls, tool_errors, uuid, identity, ` + statusSQL(time.Now()) + `, loops, reached_at,
		agent <> '` + event.Traced + `' AND activity = (SELECT coalesce(sum(requests), 0) FROM rollups WHERE session = s.id) FROM sessions s WHERE ` + where.sql() + ` ORDER BY 1 DESC, s.id DESC`
	if limit > 0 {
		query += fmt.Sprintf(" LIMIT %d + 1", min(limit, 1<<30))
	}
	page := SessionPage{Sessions: []Session{}}
	err := transact(ctx, s.reader, func(tx *sql.Tx) error {
		var last int64
		err := eachRow(ctx, tx, query, where.args, func(rows *sql.Rows) error {
			if limit > 0 && len(page.Sessions) == limit {
				page.Next = fmt.Sprintf("%d.%d", last, page.Sessions[limit-1].row)
				return nil
			}
			var s Session
			err := rows.Scan(&last, &s.row, &s.ID, &s.Agent, &s.Tenant, &s.Host, &s.Title, &s.Project, &s.Folder, &s.Branch,
				&s.Model, &s.Version, &s.ForkedFrom, &s.StartedAt, &s.EndedAt, &s.Prompts, &s.ToolCalls, &s.ToolErrors,
				&s.UUID, &s.Identity, &s.Status, &s.Loops, &s.ReachedAt, &s.CountsOnly)
			page.Sessions = append(page.Sessions, s)
			return err
		})
		if err != nil {
			return err
		}
		return addSpend(ctx, tx, page.Sessions)
	})
	return page, err
}

func addSpend(ctx context.Context, tx *sql.Tx, sessions []Session) error {
	var ids []int64
	for _, s := range sessions {
		ids = append(ids, s.row)
	}
	spent := map[int64]sums{}
	for list := range numberLists(ids) {
		err := eachRow(ctx, tx, "SELECT u.session, "+sumColumns+" FROM rollups u WHERE u.session IN "+list+" GROUP BY 1", nil, func(rows *sql.Rows) error {
			var (
				id   int64
				part sums
			)
			err := rows.Scan(append([]any{&id}, part.targets()...)...)
			spent[id] = part
			return err
		})
		if err != nil {
			return err
		}
	}
	for i := range sessions {
		sessions[i].Spend = spent[sessions[i].row].spend()
	}
	return nil
}
