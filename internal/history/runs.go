package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Scope is one session, or else all of a tenant's. An empty Tenant is the owner, who sees all.
type Scope struct {
	Tenant  string
	Session *Session
}

func (c Scope) onSessions() clause {
	where := Filter{Tenant: c.Tenant}.onSessions()
	where.and("s.name <> ''")
	if c.Session != nil {
		where.and("s.id = ?", c.Session.row)
	}
	return where
}

func (c Scope) onRecords(condition string, args ...any) clause {
	where := c.onSessions()
	where.and("r.session = s.id AND r.hidden = 0 AND "+condition, args...)
	return where
}

// A Step is a record of what happened in a run, with its session's Identity.
type Step struct {
	TimelineRecord
	Identity string
	// Arrival is its place in the order in which records last changed.
	Arrival Arrival
	session int64
}

// An Arrival is a place in the order of changes. The zero value is before all.
type Arrival struct{ change, id int64 }

func (a Arrival) String() string { return fmt.Sprintf("c%d.%d", a.change, a.id) }

// ParseArrival reads what [Arrival.String] gives.
func ParseArrival(cursor string) (a Arrival, err error) {
	if _, err := fmt.Sscanf(cursor, "c%d.%d", &a.change, &a.id); err != nil || a.String() != cursor || a.change < 0 || a.id < 0 {
		return a, fmt.Errorf("%w: %q is not a cursor that an earlier answer gave", ErrBadQuery, cursor)
	}
	return a, nil
}

const (
	isStep      = "r.kind IN ('prompt', 'model_call', 'tool_call', 'span')"
	stepColumns = recordColumns + ", s.identity, r.change, r.session"
	// CROSS JOIN keeps the order of its tables.
	bySession        = "sessions s CROSS JOIN records r" + sessionIndexHint
	sessionIndexHint = " INDEXED BY records_by_session"
	byRecord         = "records r CROSS JOIN sessions s"
)

func scanStep(rows *sql.Rows) (step Step, err error) {
	r, err := scanRecord(rows, &step.Identity, &step.Arrival.change, &step.session)
	step.Record, step.Arrival.id = r.Record, r.id
	if r.cost != nil {
		step.CostUSD = new(r.cost.USD())
	}
	return step, err
}

// An Outline asks for steps at little cost: most have only their Kind, Name,
// Session and times, with Start to the millisecond.
type Outline struct {
	Scope
	// Kind is empty for any.
	Kind event.Kind
	// A step comes whole if it failed, or if it is of a trace and its JSON has one of the Mentions.
	Mentions []string
}

// EachOutlined visits steps session by session, the last to begin first.
func (s *Store) EachOutlined(ctx context.Context, q Outline, visit func(Step)) error {
	mentioned, args := "FALSE", []any{}
	for _, text := range q.Mentions {
		mentioned, args = mentioned+" OR r.body"+s.likeInAnyCase()+"?", append(args, "%"+text+"%")
	}
	where := q.onRecords(isStep)
	if q.Kind != "" {
		where.and("r.kind = ?", string(q.Kind))
	}
	return failed("read runs", eachRow(ctx, s.reader, `SELECT s.tenant, s.host, s.agent, s.name, s.identity, r.kind, r.label, r.at, r.took,
			CASE WHEN r.failed = 1 OR s.agent = '`+event.Traced+`' AND (`+mentioned+`) THEN r.body END
		FROM `+bySession+" WHERE "+where.sql()+" ORDER BY s.started_at DESC, s.id DESC", append(args, where.args...), func(rows *sql.Rows) error {
		var (
			step Step
			of   event.Session
			at   int64
			took sql.NullInt64
			body []byte
		)
		if err := rows.Scan(&of.Tenant, &of.Host, &of.Agent, &of.ID, &step.Identity, &step.Kind, &step.Name, &at, &took, &body); err != nil {
			return err
		}
		if body != nil {
			if err := decode(body, &step.Record); err != nil {
				return err
			}
		} else if at > 0 {
			if step.Start = time.UnixMilli(at); took.Valid {
				step.End = step.Start.Add(time.Duration(took.Int64))
			}
		}
		step.Session = of
		visit(step)
		return nil
	}))
}

// EachMentioning visits whole steps until visit returns false: the last session
// to begin first, and each in order of time. It skips some that do not have text, in any case.
func (s *Store) EachMentioning(ctx context.Context, scope Scope, text string, visit func(Step) bool) error {
	// Only these characters are sure to stand in JSON as they are, and to be folded by SQL.
	plain := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789 .-_", r)
	})
	longest := slices.MaxFunc(append(plain, ""), func(a, b string) int { return len(a) - len(b) })
	where := scope.onRecords(isStep+" AND r.body"+s.likeInAnyCase()+"?", "%"+longest+"%")
	return s.walkSteps(ctx, where, "r.at, r.id", visit)
}

// LatestToolCalls returns the last calls of the last sessions to begin, the latest first.
func (s *Store) LatestToolCalls(ctx context.Context, scope Scope, limit int) (steps []Step, err error) {
	err = s.walkSteps(ctx, scope.onRecords("r.kind = 'tool_call'"), "r.at DESC, r.id DESC", func(step Step) bool {
		steps = append(steps, step)
		return len(steps) < limit
	})
	return steps, err
}

func (s *Store) walkSteps(ctx context.Context, where clause, order string, visit func(Step) bool) error {
	err := s.walkRows(ctx, "SELECT "+stepColumns+" FROM "+bySession+" WHERE "+where.sql()+
		" ORDER BY s.started_at DESC, s.id DESC, "+order, where.args, func(rows *sql.Rows) error {
		step, err := scanStep(rows)
		if err == nil && !visit(step) {
			return errPageFull
		}
		return err
	})
	if errors.Is(err, errPageFull) {
		return nil
	}
	return failed("read runs", err)
}

// RootAttributes returns those of the first span with no parent in a step's trace, if there is one.
func (s *Store) RootAttributes(ctx context.Context, of Step) (attrs event.Attributes, err error) {
	if of.Session.Agent != event.Traced {
		return attrs, nil
	}
	err = eachRow(ctx, s.reader, `SELECT coalesce(body -> 'span' -> 'attrs', '{}') FROM records
		WHERE session = ? AND kind = 'span' AND hidden = 0 AND body -> 'span' ->> 'parent' IS NULL ORDER BY at, id LIMIT 1`,
		[]any{of.session}, func(rows *sql.Rows) error {
			var text []byte
			if err := rows.Scan(&text); err != nil {
				return err
			}
			return decode(text, &attrs)
		})
	return attrs, failed("read a root span", err)
}

// RunFacts is what a [Session] leaves out. Each is empty if unknown.
type RunFacts struct {
	FirstPrompt, FirstModel string
	// Source is a file that the session was read from.
	Source string
}

// RunFacts returns those of a session.
func (s *Store) RunFacts(ctx context.Context, session Session) (facts RunFacts, err error) {
	first := func(value, condition string) string {
		return "(SELECT " + value + " FROM records r WHERE r.session = s.id AND r.hidden = 0 AND " + condition + " ORDER BY r.at, r.id LIMIT 1)"
	}
	const own, path = " AND r.body ->> 'subagent' IS NULL", "r.body -> 'attrs' ->> 'source'"
	err = s.reader.QueryRowContext(ctx, `SELECT coalesce(`+first("r.body ->> 'text'", "r.kind = 'prompt'"+own)+`, ''),
		coalesce(`+first("r.body -> 'call' ->> 'model'", "r.kind = 'model_call'")+`, ''),
		coalesce(CASE WHEN s.agent = '`+event.Traced+`' THEN `+first(path, "r.kind = 'session' AND "+path+" IS NOT NULL")+`
			ELSE (SELECT path FROM files WHERE id = `+first("r.file", "r.file <> 0"+own)+`) END, '')
		FROM sessions s WHERE s.id = ?`, session.row).Scan(&facts.FirstPrompt, &facts.FirstModel, &facts.Source)
	return facts, failed("describe a run", err)
}
