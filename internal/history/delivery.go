package history

import (
	"context"
	"database/sql"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Delivery is a stretch of another history's changes. It is taken only if it
// begins where its stream stands, so one that is repeated or late changes
// nothing, and none leaves a gap in a database that was replaced or restored.
type Delivery struct {
	Tenant, Host string
	// Stream names one run of the sender. A new one may begin wherever the one that it Follows has been.
	Stream, Follows string
	After, Through  Position
	// Changes are redacted and cut, and their sessions have Tenant and a host.
	Changes []Change

	// Reached is set by [Store.Write] to where the stream then stands.
	Reached Position
}

// Standing returns where a delivery would have to begin.
func (s *Store) Standing(ctx context.Context, d *Delivery) (Position, error) {
	at, _, err := d.standing(ctx, s.reader)
	return at, failed("find the sender's place", err)
}

func (d *Delivery) standing(ctx context.Context, db querier) (at Position, begun bool, err error) {
	known := map[string]Position{}
	err = eachRow(ctx, db, "SELECT stream, change, id FROM forward_streams WHERE tenant = ? AND stream IN (?, ?)",
		[]any{d.Tenant, d.Stream, d.Follows}, func(rows *sql.Rows) error {
			var stream string
			err := rows.Scan(&stream, &at.Change, &at.ID)
			known[stream] = at
			return err
		})
	if at, begun = known[d.Stream]; !begun {
		at = slices.MinFunc([]Position{d.After, known[d.Follows]}, Position.Compare)
	}
	return at, begun, err
}

// accept moves a delivery's stream on, if the delivery is its next.
func (t *transaction) accept(d *Delivery) (bool, error) {
	at, begun, err := d.standing(t.ctx, t)
	if d.Reached = at; err != nil || at != d.After {
		return false, err
	}
	d.Reached = d.Through
	if !begun {
		if err := t.exec("DELETE FROM forward_streams WHERE tenant = ? AND stream = ?", d.Tenant, d.Follows); err != nil {
			return false, err
		}
	}
	return true, t.exec("INSERT INTO forward_streams VALUES (?, ?, ?, ?) ON CONFLICT (tenant, stream) DO UPDATE SET change = excluded.change, id = excluded.id",
		d.Tenant, d.Stream, d.Through.Change, d.Through.ID)
}

// A retelling is a host's latest word on a fact.
type retelling struct {
	arrival
	host      string
	withdrawn bool
}

// receive takes the batches' deliveries. Their senders have settled which sources
// count, so they make no witness of a session.
func (t *transaction) receive(batches []Batch) error {
	var (
		retellings []retelling
		arrivals   []arrival
	)
	for _, batch := range batches {
		d := batch.Delivery
		if d == nil {
			continue
		}
		if accepted, err := t.accept(d); err != nil {
			return err
		} else if !accepted {
			continue
		}
		for i := range d.Changes {
			a, kept, err := t.admitChange(&d.Changes[i])
			if err != nil {
				return err
			}
			if kept {
				arrivals, retellings = append(arrivals, a), append(retellings, retelling{a, d.Host, d.Changes[i].Withdrawn})
			}
		}
	}
	if len(arrivals) == 0 {
		return nil
	}
	buried, err := t.loadKnown(arrivals)
	for _, r := range retellings {
		if err == nil && !buried[r.key] {
			t.retell(r)
		}
	}
	return err
}

func (t *transaction) admitChange(c *Change) (a arrival, kept bool, err error) {
	if a.session, err = t.session(c.Record.Session); err != nil {
		return a, false, err
	}
	record := storable(c.Record)
	if kept = c.Withdrawn; !kept {
		record, kept = t.unpruned(record, a.session)
	}
	a.record = &record
	switch {
	case c.Key != 0 && record.Kind == event.KindSession:
		a.key = key{factScope(a.session.id), c.Key}
	case c.Key != 0:
		a.key = key{a.session.id, c.Key}
	default:
		// With no source the call is not taken for one that its program named.
		a.key, err = keyOf(idsOf(record), a.session.id)
	}
	return a, kept, err
}

func (t *transaction) retell(told retelling) {
	r := t.rows[told.key]
	if told.withdrawn {
		if r != nil {
			delete(r.Forwarded, told.host)
		}
		return
	}
	if r == nil {
		r = &row{key: told.key, parser: noParser}
		t.adopt(r)
	}
	r.forward(told.host, told.record)
}

// forward replaces what a host has said of the row.
func (r *row) forward(host string, record *event.Record) {
	if r.Forwarded == nil {
		r.Forwarded = make(map[string]*event.Record, 1)
	}
	r.Forwarded[host] = record
	r.noteRequest(*record)
}

// forwardedPlainly reports whether the row's session tells all about who forwarded it.
func (r *row) forwardedPlainly() bool {
	for host, record := range r.Forwarded {
		if len(r.Forwarded) > 1 || r.Filed != nil || r.Live != nil || host != record.Session.Host {
			return false
		}
	}
	return true
}
