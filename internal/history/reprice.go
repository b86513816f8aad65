package history

import (
	"context"
	"database/sql"
)

// stepRows is how many records Reprice and Prune take in one transaction.
const stepRows = 2000

// repricingTo begins the stored version while a repricing is under way. A write
// at other prices clears it, and the costs then stay known to be of several.
const repricingTo = "to "

func (s *Store) priceVersion() string {
	if s.prices == nil {
		return "none"
	}
	return s.prices.Version()
}

// Reprice derives every cost again, unless all are of the book's version. It
// works in steps, between which others can write.
func (s *Store) Reprice(ctx context.Context) error {
	var stored string
	var lastID int64
	version := s.priceVersion()
	err := s.reader.QueryRowContext(ctx, "SELECT price_version, last_id FROM state").Scan(&stored, &lastID)
	if err != nil || stored == version || lastID == 0 {
		return failed("reprice", err)
	}
	for after, done := int64(0), false; !done && err == nil; {
		err = s.update(ctx, func(t *transaction) error {
			rows, err := t.load("WHERE r.id > ? AND r.kind = 'model_call' ORDER BY r.id LIMIT ?", after, stepRows)
			if after == 0 {
				t.priceVersion = repricingTo + version
			}
			if done = len(rows) < stepRows; !done {
				after = rows[len(rows)-1].id
			} else if t.priceVersion == repricingTo+version {
				t.priceVersion = version
			}
			return err
		})
	}
	return failed("reprice", err)
}

// Unpriced lists the models that have a call with tokens but no cost.
func (s *Store) Unpriced(ctx context.Context) ([]string, error) {
	models := []string{}
	err := eachRow(ctx, s.reader, "SELECT DISTINCT model FROM rollups WHERE priced < measured AND model <> '' ORDER BY model", nil,
		func(rows *sql.Rows) error {
			models = append(models, "")
			return rows.Scan(&models[len(models)-1])
		})
	return models, failed("list unpriced models", err)
}
