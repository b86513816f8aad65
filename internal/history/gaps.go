package history

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// sampledCalls is how many of a model's unpriced calls MissingRates looks at.
const sampledCalls = 500

// Check reads the whole file, and fails with [ErrDamaged] if a page is unsound.
// Of PostgreSQL it only asks whether it answers.
func (s *Store) Check(ctx context.Context) error {
	if s.postgres != nil {
		_, err := s.PrunedBefore(ctx)
		return err
	}
	var verdict string
	err := s.reader.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict)
	if err == nil && verdict != "ok" {
		err = fmt.Errorf("%w: %s", ErrDamaged, verdict[strings.LastIndexByte(verdict, '\n')+1:])
	}
	return failed("check", err)
}

// PrunedBefore returns the time before which nothing is imported, or zero.
func (s *Store) PrunedBefore(ctx context.Context) (cutoff event.Millis, err error) {
	err = s.reader.QueryRowContext(ctx, "SELECT pruned_before FROM state").Scan(&cutoff)
	return cutoff, failed("read the cutoff", err)
}

// MissingRates names what a model's price lacks for its latest unpriced calls.
func (s *Store) MissingRates(ctx context.Context, model string) (names []string, err error) {
	if s.prices == nil {
		return nil, nil
	}
	err = eachRow(ctx, s.reader, `SELECT r.at, r.body FROM rollups u CROSS JOIN records r
		WHERE u.model = ?1 AND u.priced < u.measured AND r.session = u.session AND r.at >= u.quarter * ?2 AND r.at < (u.quarter + 1) * ?2
			AND r.kind = 'model_call' AND r.hidden = 0 AND r.cost IS NULL ORDER BY u.quarter DESC LIMIT ?3`,
		[]any{model, quarterMillis, sampledCalls}, func(rows *sql.Rows) error {
			var (
				at     int64
				body   []byte
				record event.Record
			)
			if err := rows.Scan(&at, &body); err != nil {
				return err
			}
			err := decode(body, &record)
			if record.Call != nil && record.Call.Model == model {
				names = append(names, s.prices.Missing(*record.Call, time.UnixMilli(at))...)
			}
			return err
		})
	slices.Sort(names)
	return slices.Compact(names), failed("find missing rates", err)
}
