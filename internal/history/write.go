package history

import (
	"context"
	"database/sql"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Batch is sightings from one source.
type Batch struct {
	// Records are already redacted and cut.
	Records []event.Record
	// Checkpoint names the file and the parser that the records are from, so
	// every batch of an import has one, even if a later batch moves it on.
	// Records with none count as live sightings, which no parser can correct.
	Checkpoint *Checkpoint
}

// Write merges batches into history in one transaction, which takes the next
// change number. If it fails, history is as it was.
func (s *Store) Write(ctx context.Context, batches ...Batch) error {
	return failed("write", s.update(ctx, func(t *transaction) error {
		arrivals, err := t.admit(batches)
		if err != nil {
			return err
		}
		buried, err := t.loadKnown(arrivals)
		if err != nil {
			return err
		}
		for _, a := range arrivals {
			if !buried[a.key] {
				t.take(a)
			}
		}
		if err := t.supersedeCopies(arrivals); err != nil {
			return err
		}
		return t.reviseFiles()
	}))
}

// An arrival is a sighting that is not from a pruned time.
type arrival struct {
	key
	record  *event.Record
	session *session
	from    origin
}

func (t *transaction) admit(batches []Batch) ([]arrival, error) {
	var count int
	for _, batch := range batches {
		count += len(batch.Records)
	}
	arrivals := make([]arrival, 0, count)
	for _, batch := range batches {
		from, err := t.advance(batch.Checkpoint)
		if err != nil {
			return nil, err
		}
		for _, sighting := range batch.Records {
			if sighting.Kind == event.KindStatus || sighting.Kind == event.KindQuota {
				continue
			}
			session, err := t.session(sighting.Session)
			if err != nil {
				return nil, err
			}
			record, kept := t.unpruned(storable(sighting), session)
			if !kept {
				continue
			}
			k, err := keyOf(record, session.id)
			if err != nil {
				return nil, err
			}
			arrivals = append(arrivals, arrival{k, &record, session, from})
		}
	}
	return arrivals, nil
}

// loadKnown loads the rows that arrivals are of, and returns the keys that have a tombstone.
func (t *transaction) loadKnown(arrivals []arrival) (buried map[key]bool, err error) {
	hashes := map[int64][]int64{}
	for _, a := range arrivals {
		if a.session.stored || a.scope == callScope || a.scope == requestScope || a.scope == copyScope {
			hashes[a.scope] = append(hashes[a.scope], a.hash)
		}
	}
	var anyBuried bool
	if err := t.scan("SELECT EXISTS (SELECT 1 FROM tombstones)", nil, &anyBuried); err != nil {
		return nil, err
	}
	buried = map[key]bool{}
	for scope, hashes := range hashes {
		if anyBuried {
			if err := t.findBuried(scope, hashes, buried); err != nil {
				return nil, err
			}
		}
		if err := t.loadKeys(scope, hashes); err != nil {
			return nil, err
		}
	}
	return buried, nil
}

func (t *transaction) findBuried(scope int64, hashes []int64, buried map[key]bool) error {
	for list := range numberLists(hashes) {
		err := eachRow(t.ctx, t.tx, "SELECT hash FROM tombstones WHERE scope = ? AND hash IN "+list, []any{scope}, func(rows *sql.Rows) error {
			k := key{scope: scope}
			err := rows.Scan(&k.hash)
			buried[k] = true
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) take(a arrival) {
	r := t.rows[a.key]
	if r == nil {
		r = &row{key: a.key, parser: noParser}
		t.adopt(r)
	}
	r.add(a.record, a.from)
	a.session.witness(a.record)
	if isActivity(a.record.Kind) && a.record.Source&event.SourceFile != 0 && !a.record.Copied && !a.record.Fallback && a.session.filed == 0 {
		a.session.filed, a.session.newlyFiled, a.session.changed = 1, true, true
	}
}
