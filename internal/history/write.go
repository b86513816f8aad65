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
	// Delivery, if set, is what another machine has forwarded.
	Delivery *Delivery
	// bodies, if set, has for each record its body, or nothing.
	bodies []string
}

// Encoded returns the batch with its records encoded beforehand. Callers that
// wait for the one writer can so do this part of its work side by side.
func (b Batch) Encoded() Batch {
	b.bodies = make([]string, len(b.Records))
	for i := range b.Records {
		// Pruning may alter a session's facts.
		if b.Records[i].Kind != event.KindSession {
			b.bodies[i], _ = bodyOf(storable(b.Records[i])) // The writer meets any error again.
		}
	}
	return b
}

// Write merges batches into history in one transaction, which takes the next
// change number. If it fails, history is as it was.
func (s *Store) Write(ctx context.Context, batches ...Batch) error {
	return failed("write", s.update(ctx, func(t *transaction) error {
		if err := t.loadSessions(batches); err != nil {
			return err
		}
		if err := t.receive(batches); err != nil {
			return err
		}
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
	// body is the record's, if its batch was encoded.
	body string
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
		for i, sighting := range batch.Records {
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
			a := arrival{key: k, record: &record, session: session, from: from}
			if batch.bodies != nil {
				a.body = batch.bodies[i]
			}
			arrivals = append(arrivals, a)
		}
	}
	return arrivals, nil
}

// loadKnown loads the rows that arrivals are of, and returns the keys that have a tombstone.
func (t *transaction) loadKnown(arrivals []arrival) (buried map[key]bool, err error) {
	var keys []key
	for _, a := range arrivals {
		if a.session.stored || a.scope == callScope || a.scope == requestScope || a.scope == copyScope {
			keys = append(keys, a.key)
		}
	}
	buried = map[key]bool{}
	for condition := range keyConditions(keys) {
		if t.anyBuried {
			if err := t.findBuried(condition, buried); err != nil {
				return nil, err
			}
		}
		if _, err := t.load("WHERE " + condition); err != nil {
			return nil, err
		}
	}
	return buried, nil
}

func (t *transaction) findBuried(condition string, buried map[key]bool) error {
	return eachRow(t.ctx, t.tx, "SELECT scope, hash FROM tombstones r WHERE "+condition, nil, func(rows *sql.Rows) error {
		var k key
		err := rows.Scan(&k.scope, &k.hash)
		buried[k] = true
		return err
	})
}

func (t *transaction) take(a arrival) {
	r := t.rows[a.key]
	if r == nil {
		r = &row{key: a.key, parser: noParser}
		t.adopt(r)
	}
	r.add(a.record, a.from)
	r.latest, r.latestBody = a.record, a.body
	a.session.witness(a.record)
	if isActivity(a.record.Kind) && a.record.Source&event.SourceFile != 0 && !a.record.Copied && !a.record.Fallback && a.session.filed == 0 {
		a.session.filed, a.session.newlyFiled, a.session.changed = 1, true, true
	}
}
