package fleet

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// feedAgrees replays a replica's events as a client would, and wants them to lead to the laptop's instances.
func feedAgrees(t *testing.T, f *Fleet, l *laptop) {
	t.Helper()
	known, settled := map[string]*event.Instance{}, map[string]bool{}
	for _, e := range f.Bus.Recent(bus.Filter{}, 0) {
		i := known[e.InstanceID]
		equal(t, fmt.Sprint("it is known before ", e.Type), i != nil, e.Type != event.TypeInstanceDiscovered)
		switch data := e.Data.(type) {
		case event.InstanceDiscovered:
			known[e.InstanceID] = &data.Instance
		case event.StateChange:
			equal(t, "previous state", data.PreviousState, i.State)
			i.State = data.NewState
		case event.TokenUsage:
			equal(t, "settled twice", settled[data.SettlementID], false)
			settled[data.SettlementID] = true
			i.Stats.TotalTokens += data.TotalTokens
		case event.InstanceLost:
			equal(t, "last state", i.State, event.Stopped)
			equal(t, "final tokens", i.Stats.TotalTokens, data.Stats.TotalTokens)
			delete(known, e.InstanceID)
		}
	}
	snapshot := f.Snapshot()
	equal(t, "instances in the feed", len(known), len(l.instances))
	equal(t, "instances in the snapshot", len(snapshot.Instances), len(l.instances))
	equal(t, "tokens in the summary", snapshot.Summary.TotalTokens, totalsOf(l.instances).TotalTokens)
	for _, want := range l.instances {
		id := want.ID + "@" + f.Hosts("")[0].ID
		shown, _ := f.Instance(id)
		for _, got := range []*event.Instance{known[id], &shown} {
			equal(t, "state", got.State, want.State)
			equal(t, "tokens", got.Stats.TotalTokens, want.Stats.TotalTokens)
		}
	}
}

func TestEveryReplicasFeedAddsUpWhateverIsLostRepeatedOrLate(t *testing.T) {
	for seed := range uint64(12) {
		random, store, l := rand.New(rand.NewPCG(seed, 10)), openStore(t), newLaptop("alice")
		eager, lagging := newReplica(t, store), newReplica(t, store)
		dropsEvents, acknowledged, late := seed%2 == 1, uint64(0), []Report(nil)
		for range 150 {
			n := random.IntN(4)
			switch step := random.IntN(10); {
			case n >= len(l.instances):
				id := fmt.Sprint("codex-", random.IntN(5))
				if !hasID(l.instances, id) {
					l.start(id)
				}
			case step < 3:
				l.spend(n, 1+random.Int64N(999))
			case step < 5:
				l.move(n, event.States()[random.IntN(5)])
			case step == 5:
				l.exit(n)
			case step == 6:
				late = append(late, l.report(acknowledged))
			case step == 7 && len(late) > 0:
				deliver(t, eager, "", late[random.IntN(len(late))])
			default:
				if dropsEvents && random.IntN(2) == 0 {
					acknowledged += random.Uint64N(l.seq() - acknowledged + 1)
				}
				if deliver(t, eager, "", l.report(acknowledged)); random.IntN(3) > 0 {
					acknowledged = l.seq()
				}
				feedAgrees(t, eager, l)
			}
		}
		deliver(t, eager, "", l.report(acknowledged))
		check(t, lagging.CatchUp(t.Context()))
		for _, f := range []*Fleet{eager, lagging} {
			if feedAgrees(t, f, l); !dropsEvents {
				equal(t, "events", typesOf(f.Bus.Recent(bus.Filter{}, 0)), typesOf(l.events))
			}
		}
		feedAgrees(t, newReplica(t, store), l)
	}
}

func hasID(instances []event.Instance, id string) bool {
	for _, i := range instances {
		if i.ID == id {
			return true
		}
	}
	return false
}

func TestRestartedLaptopKeepsItsInstancesAndItsLateReportIsIgnored(t *testing.T) {
	f, l := newReplica(t, openStore(t)), newLaptop("alice")
	l.start("codex-1")
	l.spend(0, 100)
	deliver(t, f, "", l.report(0))
	old, seen := l.report(l.seq()), len(l.events)

	l.run, l.serial, l.clock = "second", 0, -time.Hour
	l.instances[0].DiscoveredAt++
	l.spend(0, 20)
	l.move(0, event.Completed)
	l.events = nil
	r := l.report(0)
	r.Replaces = deliver(t, f, "", r).Run
	equal(t, "run before it is replaced", r.Replaces, "first")
	equal(t, "run after", deliver(t, f, "", r).Run, "second")
	equal(t, "run after a late report", deliver(t, f, "", old).Run, "second")
	equal(t, "events", typesOf(f.Bus.Recent(bus.Filter{}, 0)[seen:]), "[token_usage state_change completed]")
	feedAgrees(t, f, l)
}

func TestSilentHostTurnsStaleThenLeavesByTheHubsClock(t *testing.T) {
	f, l := newReplica(t, openStore(t)), newLaptop("alice")
	l.clock = 48 * time.Hour
	l.start("codex-1")
	l.move(0, event.Waiting)
	before := event.MillisOf(time.Now())
	deliver(t, f, "", l.report(0))
	shown := f.Snapshot().Instances[0]
	equal(t, "its times are the hub's", shown.StateChangedAt < before+60_000 && shown.StateChangedAt > before-60_000, true)
	equal(t, "haltable", shown.Haltable, false)

	standing := func() string {
		s, last := f.Snapshot(), f.Bus.Recent(bus.Filter{}, 1)[0].Data.(event.StateChange)
		return fmt.Sprint(s.Instances[0].Stale, s.Instances[0].StaleSince != 0, last.Stale, s.Summary.StaleInstances, s.Summary.ByState[event.Waiting])
	}
	f.age(time.Now().Add(staleAfter + time.Second))
	equal(t, "when silent", standing(), "true true true 1 0")
	deliver(t, f, "", l.report(l.seq()))
	equal(t, "when back", standing(), "false false false 0 1")

	f.age(time.Now().Add(leaveAfter + time.Second))
	equal(t, "reason", f.Bus.Recent(bus.Filter{}, 1)[0].Data.(event.InstanceLost).Reason, "host_silent")
	equal(t, "instances and hosts", fmt.Sprint(len(f.Snapshot().Instances), len(f.Hosts(""))), "0 1")
	deliver(t, f, "", l.report(l.seq()))
	feedAgrees(t, f, l)
	f.age(time.Now().AddDate(0, 0, 8))
	equal(t, "hosts after a week", len(f.Hosts("")), 0)
}

func TestMachinesOfOneNameAndProjectsOfOneMachineStayApart(t *testing.T) {
	f := newReplica(t, openStore(t))
	for n, sender := range [][2]string{{"shop", "a"}, {"shop", "b"}, {"lab", "a"}, {"", "a"}} {
		l := newLaptop("build, 1")
		l.machine = sender[1]
		l.start("codex-1")
		l.spend(0, 1<<n)
		deliver(t, f, sender[0], l.report(0))
	}
	for tenant, want := range map[string]string{"": "4 4 15 8", "shop": "2 2 3 4", "lab": "1 1 4 2", "other": "0 0 0 0"} {
		s := f.SnapshotOf(tenant)
		equal(t, "hosts, instances, tokens and events of "+tenant,
			fmt.Sprint(len(f.Hosts(tenant)), len(s.Instances), s.Summary.TotalTokens, len(f.Bus.Recent(bus.Filter{Tenant: tenant}, 0))), want)
	}
	equal(t, "id", f.SnapshotOf("lab").Instances[0].ID, "codex-1@build%2C+1.ca9781@lab")
}

func TestBadReportIsRefusedWhole(t *testing.T) {
	store := openStore(t)
	f := newReplica(t, store)
	own, err := store.Machine(t.Context(), "")
	check(t, err)
	for name, spoil := range map[string]func(*Report){
		"no id":         func(r *Report) { r.Instances[0].ID = "" },
		"an id twice":   func(r *Report) { r.Instances = append(r.Instances, r.Instances[0]) },
		"unknown state": func(r *Report) { r.Instances[0].State = "asleep" },
		"endless cost":  func(r *Report) { r.Summary.CostUSD = new(1e308) },
		"no time":       func(r *Report) { r.SentAt = 0 },
		"many events":   func(r *Report) { r.Events = make([]event.Event, MaxEvents+1) },
		"its own":       func(r *Report) { r.Machine = own.ID },
	} {
		l := newLaptop("alice")
		l.start("codex-1")
		r := l.report(0)
		spoil(&r)
		_, err := f.Take(t.Context(), "", r)
		equal(t, name, errors.Is(err, ErrBadReport), true)
	}
	check(t, f.CatchUp(t.Context()))
	equal(t, "hosts", len(f.Hosts("")), 0)
}

func TestLongestSilentHostOfAProjectGivesWay(t *testing.T) {
	store := openStore(t)
	f := newReplica(t, store)
	for _, tenant := range []string{"lab", "shop"} {
		first := newLaptop("first")
		first.start("codex-1")
		deliver(t, f, tenant, first.report(0))
	}
	for n := range history.MaxHosts {
		_, err := f.Take(t.Context(), "shop", newLaptop(fmt.Sprint("runner-", n)).report(0))
		check(t, err)
	}
	check(t, f.CatchUp(t.Context()))
	for _, f := range []*Fleet{f, newReplica(t, store)} {
		equal(t, "hosts", len(f.Hosts("shop")), history.MaxHosts)
		equal(t, "instances of each project", fmt.Sprint(len(f.SnapshotOf("shop").Instances), len(f.SnapshotOf("lab").Instances)), "0 1")
	}
}

func TestReplicasRefuseEachOthersSequenceNumbers(t *testing.T) {
	one, two := bus.New(bus.WithRandomStart()), bus.New(bus.WithRandomStart())
	for range bus.DefaultCapacity {
		one.Publish(event.Event{})
		two.Publish(event.Event{})
	}
	for _, pair := range [][2]*bus.Bus{{one, two}, {two, one}} {
		_, err := pair[0].Resume(pair[1].Seq(), bus.Filter{})
		equal(t, "error", err, bus.ErrTooOld)
		equal(t, "JavaScript holds it exactly", pair[0].Seq() < 1<<53, true)
	}
}
