package history

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Subagent is what a session's records say of one, apart from its work.
type Subagent struct {
	Role, Task string
	// StartedBy is a tool call's id, and Parent a subagent's. Either may be empty.
	StartedBy, Parent string
	// End and Outcome are of the last turn that it ended.
	End     time.Time
	Outcome event.Outcome
}

// Subagents returns those of a session that are described or have ended, by id.
func (s *Store) Subagents(ctx context.Context, session Session) (map[string]Subagent, error) {
	subagents := map[string]Subagent{}
	err := eachRow(ctx, s.reader, `SELECT body FROM records WHERE session = ? AND kind IN ('session', 'turn_end') AND hidden = 0
		AND body ->> 'subagent' IS NOT NULL ORDER BY at, id`, []any{session.row}, func(rows *sql.Rows) error {
		var (
			body []byte
			r    event.Record
		)
		if err := rows.Scan(&body); err != nil {
			return err
		}
		err := decode(body, &r)
		known := subagents[r.Subagent]
		if r.Kind == event.KindTurnEnd {
			known.End, known.Outcome = r.Time(), r.Outcome
		} else if r.Info != nil {
			known.Role, known.Task = cmp.Or(r.Info.Role, known.Role), cmp.Or(r.Info.Title, known.Task)
			known.StartedBy, known.Parent = cmp.Or(known.StartedBy, r.Parent), cmp.Or(known.Parent, r.Info.ParentSubagent)
		}
		subagents[r.Subagent] = known
		return err
	})
	return subagents, failed("read subagents", err)
}
