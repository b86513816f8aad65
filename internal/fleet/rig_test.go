package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func openStore(t *testing.T) *history.Store {
	store, err := history.Open(t.Context(), history.Options{Path: filepath.Join(t.TempDir(), "history.db")})
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	return store
}

type noAgents struct{ bus *bus.Bus }

func (n noAgents) Snapshot() event.Snapshot {
	return event.Snapshot{Seq: n.bus.Seq(), Summary: noTotals()}
}
func (noAgents) Instance(string) (event.Instance, bool) { return event.Instance{}, false }

func newReplica(t *testing.T, store *history.Store) *Fleet {
	events := bus.New()
	f := New(Options{Local: noAgents{events}, Bus: events, Store: func(context.Context) (*history.Store, error) { return store, nil }})
	check(t, f.CatchUp(t.Context()))
	return f
}

// deliver has a replica take a report as it would come off the wire, and show it.
func deliver(t *testing.T, f *Fleet, tenant string, r Report) Receipt {
	t.Helper()
	text, err := json.Marshal(r)
	check(t, err)
	var sent Report
	check(t, json.Unmarshal(text, &sent))
	receipt, err := f.Take(t.Context(), tenant, sent)
	check(t, err)
	check(t, f.CatchUp(t.Context()))
	return receipt
}

// A laptop keeps instances and events that agree, as a tracker does.
type laptop struct {
	name, machine, run string
	clock              time.Duration
	serial             int64
	instances          []event.Instance
	events             []event.Event
}

func newLaptop(name string) *laptop {
	return &laptop{name: name, machine: "id of " + name, run: "first"}
}

func (l *laptop) now() event.Millis { return event.MillisOf(time.Now().Add(l.clock)) }

func (l *laptop) seq() uint64 { return uint64(len(l.events)) }

func (l *laptop) tell(n int, data event.Payload) {
	l.events = append(l.events, event.Event{Seq: l.seq() + 1, Type: data.EventType(), InstanceID: l.instances[n].ID, Timestamp: l.now(), Data: data})
}

func (l *laptop) start(id string) {
	// Two starts within a millisecond must still differ.
	born := l.now() + event.Millis(l.seq())
	l.instances = append(l.instances, event.Instance{ID: id, Type: "codex", State: event.Idle, Haltable: true, DiscoveredAt: born, StateChangedAt: l.now()})
	n := len(l.instances) - 1
	l.tell(n, event.InstanceDiscovered{Instance: l.instances[n]})
}

func (l *laptop) move(n int, to event.State) {
	if i := &l.instances[n]; i.State != to {
		l.tell(n, event.StateChange{PreviousState: i.State, NewState: to})
		if i.State = to; to == event.Completed {
			l.tell(n, event.Completion{Reason: "turn_completed"})
		}
	}
}

func (l *laptop) spend(n int, output int64) {
	used := event.Tokens{Output: output}.Usage()
	l.instances[n].Stats.Usage = plus(l.instances[n].Stats.Usage, used, 1)
	l.tell(n, event.TokenUsage{Usage: used, SettlementID: fmt.Sprint(l.seq()), Reason: "model_call"})
}

func (l *laptop) exit(n int) {
	l.move(n, event.Stopped)
	l.tell(n, event.InstanceLost{Reason: "process_exited", Stats: l.instances[n].Stats})
	l.instances = slices.Delete(l.instances, n, n+1)
}

func (l *laptop) report(since uint64) Report {
	l.serial++
	return Report{
		Host: l.name, Machine: l.machine, Run: l.run, Serial: l.serial, Since: since, Events: slices.Clone(l.events[since:]),
		Standing: Standing{Seq: l.seq(), SentAt: l.now(), Instances: slices.Clone(l.instances), Summary: totalsOf(l.instances)},
	}
}

func typesOf(events []event.Event) string {
	return fmt.Sprint(mapped(events, func(e event.Event) event.Type { return e.Type }))
}
