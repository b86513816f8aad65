package history

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

const (
	// MaxHosts is for each tenant. Past it the longest silent is forgotten.
	MaxHosts = 2000
	// HostMemory is how long a silent host is kept.
	HostMemory = 7 * 24 * time.Hour
	// hostEventMemory is how far a replica may lag and still have each event.
	hostEventMemory = 2 * time.Minute
)

// errOutdated rolls back a report that is not the newest.
var errOutdated = errors.New("outdated report")

// A HostKey tells apart the machines that forward their instances.
type HostKey struct{ Tenant, Machine, Name string }

// A HostReport is what a machine last told of its instances.
type HostReport struct {
	HostKey
	// Run names the sending process, and Serial counts its reports.
	Run    string
	Serial int64
	SeenAt time.Time
	// Snapshot is JSON. Events has the JSON of each report that brought any, oldest first.
	Snapshot string
	Events   []string
}

// SaveHost stores a report with at most one batch of events, if it is newer
// than the stored one: a later one of the same run, or one that replaces the
// stored run by name. No clock decides. It returns the run that is now stored.
func (s *Store) SaveHost(ctx context.Context, r HostReport, replaces string) (run string, err error) {
	err = s.update(ctx, func(t *transaction) error {
		var serial int64
		err := t.scan("SELECT run, serial FROM hosts WHERE tenant = ? AND machine = ? AND name = ?", []any{r.Tenant, r.Machine, r.Name}, &run, &serial)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			err = t.makeRoomForHost(r)
		case err == nil && (run == r.Run && serial >= r.Serial || run != r.Run && run != replaces):
			err = errOutdated
		}
		if err != nil {
			return err
		}
		run = r.Run
		return t.saveHost(r)
	})
	if errors.Is(err, errOutdated) {
		return run, nil
	}
	return run, failed("store a host's instances", err)
}

func (t *transaction) makeRoomForHost(r HostReport) error {
	return t.exec(`DELETE FROM hosts WHERE seen_at < ? OR tenant = ? AND change <=
		(SELECT change FROM hosts WHERE tenant = ? ORDER BY change DESC LIMIT 1 OFFSET ?)`,
		millis(r.SeenAt.Add(-HostMemory)), r.Tenant, r.Tenant, MaxHosts-1)
}

func (t *transaction) saveHost(r HostReport) error {
	err := t.exec(`INSERT INTO hosts (tenant, machine, name, run, serial, seen_at, change, snapshot) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (tenant, machine, name) DO UPDATE SET run = excluded.run, serial = excluded.serial,
		seen_at = excluded.seen_at, change = excluded.change, snapshot = excluded.snapshot`,
		r.Tenant, r.Machine, r.Name, r.Run, r.Serial, millis(r.SeenAt), t.change, r.Snapshot)
	if err != nil || len(r.Events) == 0 {
		return err
	}
	if err := t.exec("DELETE FROM host_events WHERE seen_at < ?", millis(r.SeenAt.Add(-hostEventMemory))); err != nil {
		return err
	}
	return t.exec("INSERT INTO host_events (change, tenant, machine, name, seen_at, events) VALUES (?, ?, ?, ?, ?, ?)",
		t.change, r.Tenant, r.Machine, r.Name, millis(r.SeenAt), r.Events[0])
}

// HostsAfter returns the hosts that have reported since a change, in that
// order, with the events that came meanwhile, and the change to go on from.
// After a change that this database has not reached, as when it has been
// restored, it returns every host.
func (s *Store) HostsAfter(ctx context.Context, change int64) (reports []HostReport, next int64, err error) {
	var latest int64
	err = eachRow(ctx, s.reader, "SELECT last_change FROM state", nil, func(rows *sql.Rows) error { return rows.Scan(&latest) })
	if err != nil {
		return nil, 0, failed("read hosts", err)
	}
	if change > latest {
		change = 0
	}
	next = change
	places := map[HostKey]int{}
	err = eachRow(ctx, s.reader, "SELECT tenant, machine, name, run, serial, seen_at, change, snapshot FROM hosts WHERE change > ? ORDER BY change",
		[]any{change}, func(rows *sql.Rows) error {
			var (
				r    HostReport
				seen int64
			)
			err := rows.Scan(&r.Tenant, &r.Machine, &r.Name, &r.Run, &r.Serial, &seen, &next, &r.Snapshot)
			r.SeenAt, places[r.HostKey] = time.UnixMilli(seen), len(reports)
			reports = append(reports, r)
			return err
		})
	if err != nil || len(reports) == 0 {
		return nil, next, failed("read hosts", err)
	}
	// Changes commit in order, so these are the events of exactly those reports.
	err = eachRow(ctx, s.reader, "SELECT tenant, machine, name, events FROM host_events WHERE change > ? AND change <= ? ORDER BY change",
		[]any{change, next}, func(rows *sql.Rows) error {
			var (
				key    HostKey
				events string
			)
			err := rows.Scan(&key.Tenant, &key.Machine, &key.Name, &events)
			if place, ok := places[key]; ok {
				reports[place].Events = append(reports[place].Events, events)
			}
			return err
		})
	return reports, next, failed("read hosts' events", err)
}
