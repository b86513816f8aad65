package history

import (
	"cmp"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A session is a row of the sessions table while a transaction works on it.
type session struct {
	event.Session
	id                                       int64
	activity, prompts, toolCalls, toolErrors int64
	filed                                    int
	prunedBefore                             int64
	folder, project                          string
	loops                                    int64
	progress
	witnesses
	// counted is where session_counts has it.
	counted standing

	// stored is false for a session that this transaction is the first to see.
	stored bool
	// changed says that the row is to be saved, and described that its facts are too.
	changed, described, newlyFiled bool
}

const selectSession = `SELECT id, tenant, host, agent, name, activity, prompts, tool_calls, tool_errors,
	filed, pruned_before, folder, project, loops, outcome, outcome_at, prompted_at, reached_at, touched_at,
	proxied_at, tool_spans FROM sessions `

func (t *transaction) loadSession(clause string, args ...any) (*session, error) {
	return t.scanSession(func(into ...any) error { return t.scan(selectSession+clause, args, into...) })
}

func (t *transaction) scanSession(scan func(into ...any) error) (*session, error) {
	s := &session{stored: true}
	err := scan(&s.id, &s.Tenant, &s.Host, &s.Agent, &s.ID,
		&s.activity, &s.prompts, &s.toolCalls, &s.toolErrors, &s.filed, &s.prunedBefore, &s.folder, &s.project,
		&s.loops, &s.outcome, &s.outcomeAt, &s.promptedAt, &s.reachedAt, &s.touchedAt, &s.proxiedAt, &s.toolSpans)
	if err == nil {
		s.counted, s.prunedBefore = s.standing(), passedHorizon(s.prunedBefore)
		t.sessions[s.Session], t.sessionsByID[s.id] = s, s
	}
	return s, err
}

// loadSessions finds the stored sessions of batches many at a time, and notes which are new.
func (t *transaction) loadSessions(batches []Batch) error {
	var uuids []any
	seek := func(name event.Session) {
		if !t.sought[name] && t.sessions[name] == nil {
			t.sought[name], uuids = true, append(uuids, UUID(name))
		}
	}
	for _, batch := range batches {
		for i := range batch.Records {
			seek(batch.Records[i].Session)
		}
		for i := 0; batch.Delivery != nil && i < len(batch.Delivery.Changes); i++ {
			seek(batch.Delivery.Changes[i].Record.Session)
		}
	}
	const atOnce = 16 // Lists of one length need one statement.
	for some := range slices.Chunk(uuids, atOnce) {
		some = append(some, make([]any, atOnce-len(some))...)
		err := eachRow(t.ctx, t, selectSession+"WHERE uuid IN (?"+strings.Repeat(", ?", atOnce-1)+")", some, func(rows *sql.Rows) error {
			_, err := t.scanSession(rows.Scan)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) sessionByID(id int64) (*session, error) {
	if s := t.sessionsByID[id]; s != nil {
		return s, nil
	}
	return t.loadSession("WHERE id = ?", id)
}

// session finds or starts a session. A new one is stored only if it gains a record.
func (t *transaction) session(name event.Session) (*session, error) {
	if s := t.sessions[name]; s != nil {
		return s, nil
	}
	if !t.sought[name] {
		if s, err := t.loadSession("WHERE uuid = ?", UUID(name)); !errors.Is(err, sql.ErrNoRows) {
			return s, err
		}
	}
	s := &session{Session: name, id: t.nextID()}
	t.sessions[name], t.sessionsByID[s.id] = s, s
	return s, nil
}

func (t *transaction) sortedSessions() []*session {
	return slices.SortedFunc(maps.Values(t.sessionsByID), func(a, b *session) int { return cmp.Compare(a.id, b.id) })
}

// isActivity reports whether a record of this kind makes its session a conversation.
func isActivity(kind event.Kind) bool {
	return kind == event.KindPrompt || kind == event.KindReply || kind == event.KindModelCall || kind == event.KindToolCall || kind == event.KindSpan
}

func (s *session) count(r event.Record, sign int64) {
	if isActivity(r.Kind) || r.Audit != nil && r.Kind != event.KindSession && !r.IsForensic() {
		s.activity += sign
	}
	if r.Kind == event.KindPrompt && r.Subagent == "" {
		s.prompts += sign
	}
	if r.Kind == event.KindToolCall {
		s.toolCalls += sign
		s.toolErrors += sign * oneIf(r.Failed())
	}
	if r.Kind == event.KindNote && r.Name == string(event.TypeLoopDetected) {
		s.loops += sign
	}
}

// A session's span leaves out its facts, which a program may restate long after, its attachments,
// and the traffic of an agent at rest. A recorded start is the one fact that has a time of its own.
const sessionTimes = `SELECT at FROM records WHERE session = sessions.id AND at > 0 AND hidden = 0
	AND (kind <> 'session' OR label LIKE '` + event.AuditNote + `%') AND label NOT LIKE '` + event.ForensicNote + `%'
	AND (kind <> 'note' OR label NOT IN ('` + event.NoteConnection + `', '` + event.NoteCredential + `', '` + event.NoteCapability + `', '` + event.NoteProxied + `'))`

const updateSession = `UPDATE sessions SET activity = ?, prompts = ?, tool_calls = ?, tool_errors = ?, filed = ?, pruned_before = ?,
	loops = ?, outcome = ?, outcome_at = ?, prompted_at = ?, reached_at = ?, touched_at = ?, proxied_at = ?, tool_spans = ?,
	started_at = coalesce((` + sessionTimes + ` ORDER BY at LIMIT 1), 0),
	ended_at = coalesce((` + sessionTimes + ` ORDER BY at DESC LIMIT 1), 0) WHERE id = ?`

func (t *transaction) saveSessions() error {
	for _, s := range t.sortedSessions() {
		if !s.changed {
			continue
		}
		if !s.stored {
			err := t.exec("INSERT INTO sessions (id, tenant, host, agent, name, uuid) VALUES (?, ?, ?, ?, ?, ?)", s.id, s.Tenant, s.Host, s.Agent, s.ID, UUID(s.Session))
			if err != nil {
				return err
			}
		}
		err := t.exec(updateSession, s.activity, s.prompts, s.toolCalls, s.toolErrors, s.filed, s.prunedBefore,
			s.loops, string(s.outcome), s.outcomeAt, s.promptedAt, s.reachedAt, s.touchedAt, s.proxiedAt, s.toolSpans, s.id)
		if err != nil {
			return err
		}
		if s.described {
			if err := t.describe(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// describe derives a session's description from all the facts stored of it.
func (t *transaction) describe(s *session) error {
	var facts []fact
	err := eachRow(t.ctx, t, "SELECT hidden, body FROM records WHERE scope = ?", []any{factScope(s.id)}, func(rows *sql.Rows) error {
		var (
			f    fact
			body []byte
		)
		if err := rows.Scan(&f.hidden, &body); err != nil {
			return err
		}
		err := decode(body, &f.Record)
		if f.Subagent == "" && f.Info != nil {
			facts = append(facts, f)
		}
		return err
	})
	if err != nil {
		return err
	}
	info := summarise(facts)
	// The project is found once, since a worktree may be deleted later.
	if folder := cleanFolder(info.Project); folder != s.folder {
		s.folder, s.project = folder, projectOf(folder, s.Host == "" && s.Tenant == "")
	}
	return t.exec("UPDATE sessions SET title = ?, folder = ?, project = ?, branch = ?, model = ?, version = ?, forked_from = ?, identity = ? WHERE id = ?",
		info.Title, s.folder, s.project, info.Branch, info.Model, info.Version, info.ForkedFrom, info.Identity, s.id)
}

// A fact is a KindSession record. A hidden one only fills gaps.
type fact struct {
	event.Record
	hidden int
}

// summarise takes the folder from the earliest fact that names one, and all
// else from the latest. A fact with no time yields to those that have one.
func summarise(facts []fact) event.SessionInfo {
	const earliest, latest = 1, -1
	pick := func(order int, field func(*event.SessionInfo) string) string {
		stating := slices.DeleteFunc(slices.Clone(facts), func(f fact) bool { return field(f.Info) == "" })
		if len(stating) == 0 {
			return ""
		}
		return field(slices.MinFunc(stating, func(a, b fact) int {
			byTime := order * a.Time().Compare(b.Time())
			if a.Time().IsZero() || b.Time().IsZero() {
				byTime = b.Time().Compare(a.Time())
			}
			return cmp.Or(cmp.Compare(a.hidden, b.hidden), byTime, cmp.Compare(field(a.Info), field(b.Info)))
		}).Info)
	}
	return event.SessionInfo{
		Project:    pick(earliest, func(i *event.SessionInfo) string { return i.Project }),
		Title:      pick(latest, func(i *event.SessionInfo) string { return i.Title }),
		Branch:     pick(latest, func(i *event.SessionInfo) string { return i.Branch }),
		Model:      pick(latest, func(i *event.SessionInfo) string { return i.Model }),
		Version:    pick(latest, func(i *event.SessionInfo) string { return i.Version }),
		ForkedFrom: pick(latest, func(i *event.SessionInfo) string { return i.ForkedFrom }),
		Identity:   pick(latest, func(i *event.SessionInfo) string { return i.Identity }),
	}
}
