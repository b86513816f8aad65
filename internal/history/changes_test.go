package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A relay carries one history's changes to another, as JSON.
type relay struct {
	from, to     *Store
	host, stream string
	at           Position
}

func (r *relay) next(t failer, count int) *Delivery {
	changes, err := r.from.Changes(context.Background(), r.at, count, 1<<20)
	check(t, err)
	if len(changes) == 0 {
		return nil
	}
	d := &Delivery{Host: r.host, Stream: r.stream + r.host, After: r.at, Through: changes[len(changes)-1].Position}
	sent, err := json.Marshal(changes)
	check(t, err)
	check(t, json.Unmarshal(sent, &d.Changes))
	for i := range d.Changes {
		d.Changes[i].Record.Session.Host = r.host
	}
	return d
}

func (r *relay) step(t failer, count int) *Delivery {
	d := r.next(t, count)
	if d != nil {
		check(t, r.to.Write(context.Background(), Batch{Delivery: d}))
		r.at = d.Reached
	}
	return d
}

func (r *relay) finish(t failer, count int) {
	for more := true; more; {
		more = r.step(t, count) != nil
	}
}

// counted is all that counts in a store, whatever its host.
func counted(t *testing.T, s *Store) (lines []string) {
	for _, query := range []string{
		"SELECT name || body FROM " + recordTables + " WHERE hidden = 0",
		`SELECT concat_ws(' ', name, title, project, started_at, ended_at, activity, prompts, tool_calls, tool_errors) FROM sessions WHERE activity > 0`,
		"SELECT concat_ws(' ', quarter, name, u.model, requests, measured, output) FROM rollups u JOIN sessions s ON s.id = u.session",
	} {
		check(t, eachRow(t.Context(), s.reader, query, nil, func(rows *sql.Rows) error {
			lines = append(lines, "")
			return rows.Scan(&lines[len(lines)-1])
		}))
	}
	return slices.Sorted(slices.Values(lines))
}

func TestAHubEqualsTheMachineThroughCorrectionsAndRepeats(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		check(t, seed.Value.Set("1"))
	}
	laptop, hub := storeWith(t), storeWith(t)
	rapid.Check(t, func(rt *rapid.T) {
		for _, s := range []*Store{laptop, hub} {
			for _, table := range []string{"records", "requests", "rollups", "sessions", "files", "withdrawals", "forward_streams"} {
				_, err := s.writer.Exec("DELETE FROM " + table)
				check(rt, err)
			}
		}
		r := relay{from: laptop, to: hub, host: "laptop"}
		var sent []*Delivery
		for _, batch := range rapid.SliceOfN(rapid.Custom(drawBatch), 8, 20).Draw(rt, "batches") {
			if c := batch.Checkpoint; c != nil && rapid.Bool().Draw(rt, "read to its end") {
				c.Size = 1
			}
			mustWrite(t, laptop, batch)
			switch action := rapid.IntRange(0, 3).Draw(rt, "action"); {
			case action > 0:
				if d := r.step(rt, action); d != nil {
					sent = append(sent, d)
				}
			case len(sent) > 0:
				mustWrite(t, hub, Batch{Delivery: sent[rapid.IntRange(0, len(sent)-1).Draw(rt, "late")]})
			}
		}
		r.finish(rt, rapid.IntRange(1, 9).Draw(rt, "at a time"))
		same(rt, "the hub", counted(t, hub), counted(t, laptop))
	})
}

func TestACallFromTwoHostsCountsOnceUntilBothWithdrawIt(t *testing.T) {
	hub := storeWith(t)
	var relays []*relay
	for i, output := range []int64{9, 5} {
		r := &relay{from: storeWith(t), to: hub, host: fmt.Sprint("host", i)}
		mustWrite(t, r.from, readFrom("file", 1, 1, callOf("s", "a", noon, output)))
		r.finish(t, 10)
		relays = append(relays, r)
	}
	wantTotals(t, hub, 1, 9)
	for i, left := range [][2]int64{{1, 5}, {0, 0}} {
		mustWrite(t, relays[i].from, readFrom("file", 2, 1))
		relays[i].finish(t, 10)
		wantTotals(t, hub, left[0], left[1])
	}
}

func TestEachSidePrunesOnlyItsOwnHistory(t *testing.T) {
	r := relay{from: storeWith(t, callOf("s", "old", noon, 1), callOf("s", "new", noon.Add(72*time.Hour), 2)), to: storeWith(t), host: "laptop"}
	r.finish(t, 10)
	_, err := r.to.Prune(t.Context(), PruneQuery{Before: noon.Add(48 * time.Hour)})
	check(t, err)
	r.stream, r.at = "again", Position{}
	r.finish(t, 10)
	wantTotals(t, r.to, 1, 2)

	_, err = r.from.Prune(t.Context(), PruneQuery{Session: "s"})
	check(t, err)
	r.finish(t, 10)
	wantTotals(t, r.from, 0, 0)
	wantTotals(t, r.to, 1, 2)
}

func TestANewStreamBeginsNoLaterThanTheOneBeforeItEnded(t *testing.T) {
	hub := storeWith(t)
	mustWrite(t, hub, Batch{Delivery: &Delivery{Stream: "first", Through: Position{Change: 5}}})
	for _, c := range []struct {
		tenant, follows string
		after, want     int64
	}{{"", "first", 5, 5}, {"", "first", 9, 5}, {"", "first", 3, 3}, {"", "unknown", 5, 0}, {"another", "first", 5, 0}} {
		at, err := hub.Standing(t.Context(), &Delivery{Tenant: c.tenant, Stream: "second", Follows: c.follows, After: Position{Change: c.after}})
		check(t, err)
		same(t, fmt.Sprint(c), at.Change, c.want)
	}
}

func TestChangesStopAtTheirSizeWithNoGap(t *testing.T) {
	s := storeWith(t)
	mustWrite(t, s, readFrom("file", 1, 1, callOf("s", "gone", noon, 1)))
	mustWrite(t, s, Batch{Records: []event.Record{callOf("s", "a", noon, 1), callOf("s", "b", noon, 1)}})
	mustWrite(t, s, readFrom("file", 2, 1))
	var at Position
	for i, want := range []string{"a false", "b false", "gone true"} {
		left, err := s.ChangesAfter(t.Context(), at)
		check(t, err)
		changes, err := s.Changes(t.Context(), at, 10, 1)
		check(t, err)
		same(t, "left and read", [2]int{int(left), len(changes)}, [2]int{3 - i, 1})
		same(t, "change", fmt.Sprint(changes[0].Record.ID, " ", changes[0].Withdrawn), want)
		at = changes[0].Position
	}
}

func TestAMachineKeepsItsFirstHostname(t *testing.T) {
	s := storeWith(t)
	first, err := s.Machine(t.Context(), "at-home")
	check(t, err)
	later, err := s.Machine(t.Context(), "at-work")
	check(t, err)
	same(t, "machine", later, Machine{ID: first.ID, Host: "at-home"})
	other, err := storeWith(t).Machine(t.Context(), "at-home")
	check(t, err)
	same(t, "two machines share an id", other.ID == first.ID, false)
}
