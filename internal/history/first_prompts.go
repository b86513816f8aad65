package history

import (
	"context"
	"database/sql"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/redact"
)

const firstPromptRunes = 120

// AddFirstPrompts sets the FirstPrompt of those sessions that have no title.
// The task given to a subagent is not one.
func (s *Store) AddFirstPrompts(ctx context.Context, sessions []Session) error {
	var ids []int64
	byRow := map[int64]*Session{}
	for i, session := range sessions {
		if session.Title == "" && session.Prompts > 0 {
			ids, byRow[session.row] = append(ids, session.row), &sessions[i]
		}
	}
	for list := range numberLists(ids) {
		query := "SELECT s.id, r.body FROM sessions s CROSS JOIN records r WHERE s.id IN " + list +
			" AND r.id = (SELECT id " + shownSQL + ` AND kind = 'prompt' AND body NOT LIKE '%"subagent":"%' ORDER BY at, id LIMIT 1)`
		err := eachRow(ctx, s.reader, query, nil, func(rows *sql.Rows) error {
			var (
				id   int64
				body []byte
			)
			if err := rows.Scan(&id, &body); err != nil {
				return err
			}
			start := redact.Preview(gjson.GetBytes(body, "text").Str, firstPromptRunes)
			byRow[id].FirstPrompt = strings.Join(strings.Fields(start), " ")
			return nil
		})
		if err != nil {
			return failed("read first prompts", err)
		}
	}
	return nil
}
