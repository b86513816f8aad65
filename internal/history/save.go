package history

import (
	"cmp"
	"database/sql"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// save writes the transaction's rows, and all that follows from them.
func (t *transaction) save() error {
	for _, step := range []func() error{t.loadFallbacks, t.loadOverruled, t.join, t.saveRows, t.saveRequests, t.saveRollups, t.saveSessions, t.saveSessionCounts, t.saveFiles} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// loadFallbacks loads the records that stop counting because a file now tells of their session.
func (t *transaction) loadFallbacks() error {
	for _, s := range t.sortedSessions() {
		if s.newlyFiled && s.stored {
			if _, err := t.load(`WHERE r.session = ? AND r.body LIKE '%"fallback":true%'`, s.id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *transaction) saveRows() error {
	added := t.inserter("records (change, session, at, hidden, cost, file, parser, body, parts, label, failed, decided, took, id, kind, scope, hash)")
	for _, r := range t.order {
		if err := t.saveRow(r, added); err != nil {
			return err
		}
	}
	return added.flush()
}

func (t *transaction) saveRow(r *row, added *inserter) error {
	record := r.whole()
	if record == nil {
		if r.Requests = nil; r.stored == nil {
			return nil
		}
		if err := t.noteWithdrawal(r); err != nil {
			return err
		}
		t.tally(r.stored.record, r.stored.columns, -1)
		return t.exec("DELETE FROM records WHERE id = ?", r.id)
	}
	c, err := t.derive(r, record)
	if err != nil || (r.stored != nil && r.stored.columns == c) {
		return err
	}
	t.tally(*record, c, +1)
	if c.hidden == 0 {
		t.sessionsByID[c.session].advance(*record, r.reportedAt)
	}
	if r.stored == nil {
		r.id = t.nextID()
	}
	if f := t.files[r.file]; f != nil {
		f.firstID, f.lastID = min(cmp.Or(f.firstID, r.id), r.id), max(f.lastID, r.id)
	}
	decided := record.Outcome == event.Denied || c.parser == noParser && strings.Contains(c.body, `hitl.decision"`)
	args := append(make([]any, 0, 17), t.change, c.session, c.at, int64(c.hidden),
		orNull(c.cost.Int64, c.cost.Valid), c.file, int64(c.parser), c.body, orNull(c.parts.String, c.parts.Valid),
		record.Name, oneIf(record.Failed()), oneIf(decided),
		orNull(int64(max(0, record.End.Sub(record.Start))), !record.Start.IsZero() && !record.End.IsZero()), r.id)
	if r.stored == nil {
		return added.add(append(args, string(record.Kind), r.scope, r.hash)...)
	}
	t.tally(r.stored.record, r.stored.columns, -1)
	return t.exec(`UPDATE records SET change = ?, session = ?, at = ?, hidden = ?, cost = ?, file = ?, parser = ?, body = ?, parts = ?,
		label = ?, failed = ?, decided = ?, took = ? WHERE id = ?`, slices.Clone(args)...)
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

// orNull spares database/sql the reflection that it spends on its own null types.
func orNull[T any](value T, valid bool) any {
	if !valid {
		return nil
	}
	return value
}

// derive returns the columns of a row whose parts merge into record.
func (t *transaction) derive(r *row, record *event.Record) (columns, error) {
	session, err := t.session(record.Session)
	if err != nil {
		return columns{}, err
	}
	c := columns{session: session.id, at: millis(began(*record)), file: r.file, parser: r.parser}
	if r.absorbed || (record.Call != nil && record.Call.Superseded) || (record.Fallback && session.filed == 1) ||
		(record.Kind == event.KindSession && record.Copied) || session.overrules(record) {
		c.hidden = 1
	}
	if record.Kind == event.KindModelCall && t.prices != nil {
		if cost, priced := t.prices.Cost(*record.Call, began(*record)); priced {
			c.cost = sql.NullInt64{Int64: int64(cost), Valid: true}
		}
	}
	if c.parts.Valid = !r.plain(); c.parts.Valid {
		if c.parts.String, err = encode(r.parts); err != nil {
			return c, err
		}
	}
	if c.body = r.latestBody; record != r.latest || c.body == "" {
		c.body, err = bodyOf(*record)
	}
	return c, err
}

func bodyOf(record event.Record) (string, error) {
	record.Session = event.Session{}
	return encode(&record)
}

// tally adds a record to the sums that it counts in, or with a sign of -1 takes it out.
func (t *transaction) tally(record event.Record, c columns, sign int64) {
	s := t.sessionsByID[c.session]
	s.changed = true
	if record.Kind == event.KindSession {
		s.described = true
	}
	if c.hidden == 1 {
		return
	}
	s.count(record, sign)
	if record.Kind == event.KindModelCall {
		k := rollupKey{c.at / quarterMillis, c.session, record.Call.Model, record.Call.Branch}
		t.rollups[k] = t.rollups[k].plus(sumsOf(record.Call, c.cost), sign)
	}
}

func (t *transaction) saveRequests() error {
	var added [][2]int64
	for _, r := range t.order {
		var stored []int64
		if r.stored != nil {
			stored = r.stored.requests
		}
		for _, request := range r.Requests {
			if !slices.Contains(stored, request) {
				added = append(added, [2]int64{request, r.hash})
			}
		}
		if r.Requests != nil {
			continue
		}
		for _, request := range stored {
			if err := t.exec("DELETE FROM requests WHERE request = ? AND hash = ?", request, r.hash); err != nil {
				return err
			}
		}
	}
	slices.SortFunc(added, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	requests := t.inserter("requests")
	for _, pair := range added {
		if err := requests.add(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return requests.flush()
}
