package history

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// recordColumns, selected from recordTables, are what scanRecord reads. Only
// rows with r.hidden = 0 are to be shown.
const (
	recordColumns = "r.id, r.at, r.cost, s.tenant, s.host, s.agent, s.name, r.body"
	recordTables  = "records r JOIN sessions s ON s.id = r.session"
)

// A storedRecord is a merged record with its place in the records table.
type storedRecord struct {
	event.Record
	id, at int64
	// cost is nil unless the record is a model call that has a price.
	cost *price.Cost
}

// scanRecord reads recordColumns, and any further columns into more.
func scanRecord(rows *sql.Rows, more ...any) (storedRecord, error) {
	var (
		r    storedRecord
		s    event.Session
		body []byte
	)
	if err := rows.Scan(append([]any{&r.id, &r.at, &r.cost, &s.Tenant, &s.Host, &s.Agent, &s.ID, &body}, more...)...); err != nil {
		return r, err
	}
	err := decode(body, &r.Record)
	r.Session = s
	return r, err
}

func decode(stored []byte, into any) error {
	if err := json.Unmarshal(stored, into); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

func encode(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}
