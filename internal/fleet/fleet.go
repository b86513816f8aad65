// Package fleet shows other machines' instances beside this one's.
//
// Each machine decides its own instances' state, and sends a [Report]. A
// [Fleet] only stores it. It learns of it as every other replica does, by
// following history's change numbers, so it knows nothing that the database
// lacks. It publishes the machine's own events, and where some are missing it
// makes up the difference from the snapshot.
package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	// Heartbeat is how often a machine reports when nothing changes.
	Heartbeat = 10 * time.Second
	// After staleAfter of silence a host's instances are stale, and after leaveAfter they are lost.
	staleAfter = 3 * Heartbeat
	leaveAfter = 15 * time.Minute
)

// Local is this machine's own instances. Its snapshot's Seq is exact.
type Local interface {
	Snapshot() event.Snapshot
	Instance(id string) (event.Instance, bool)
}

// Options configure a [Fleet].
type Options struct {
	Local Local
	// Bus is the one that Local publishes on.
	Bus *bus.Bus
	// Store is nil for an amp with no history.
	Store func(context.Context) (*history.Store, error)
	// HideText drops whatever text machines send.
	HideText bool
	Log      *zap.Logger
}

// A Fleet is safe for concurrent use.
type Fleet struct {
	Options
	// wanted is closed once there is a reason to follow history.
	wanted chan struct{}
	want   func()

	// turn is held while history is read, and guards cursor and loaded.
	turn   chan struct{}
	cursor int64
	loaded bool

	// mu is held while events are published, so a snapshot and the feed never disagree.
	mu    sync.Mutex
	hosts map[history.HostKey]*host
	// order has the hosts as they were first seen, and shown their instances by id.
	order []*host
	shown map[string]*mirror
}

// New returns a fleet with no other machine, which has read nothing.
func New(o Options) *Fleet {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	f := &Fleet{Options: o, wanted: make(chan struct{}), turn: make(chan struct{}, 1), hosts: map[history.HostKey]*host{}, shown: map[string]*mirror{}}
	f.want = sync.OnceFunc(func() { close(f.wanted) })
	return f
}

// Take stores a tenant's report, unless a newer one is stored. The tenant is empty for the owner.
func (f *Fleet) Take(ctx context.Context, tenant string, r Report) (Receipt, error) {
	if f.Store == nil {
		return Receipt{}, ErrNoHistory
	}
	stored := history.HostReport{
		HostKey: history.HostKey{Tenant: tenant, Machine: r.Machine, Name: r.Host},
		Run:     r.Run, Serial: r.Serial, SeenAt: time.Now(),
	}
	if err := r.check(); err != nil {
		return Receipt{}, fmt.Errorf("%w: %w", ErrBadReport, err)
	}
	r = r.Trimmed(!f.HideText)
	// What was decoded from JSON encodes.
	snapshot, _ := json.Marshal(r.Standing)
	stored.Snapshot = string(snapshot)
	if r.Seq > r.Since {
		events, _ := json.Marshal(batch{Run: r.Run, Since: r.Since, Seq: r.Seq, Events: r.Events})
		stored.Events = []string{string(events)}
	}
	store, err := f.Store(ctx)
	if err != nil {
		return Receipt{}, err
	}
	own, err := store.Machine(ctx, "")
	if err != nil {
		return Receipt{}, err
	}
	if own.ID == r.Machine {
		return Receipt{}, fmt.Errorf("%w: it is from this amp's own history, so forward.url leads back here", ErrBadReport)
	}
	f.want()
	run, err := store.SaveHost(ctx, stored, r.Replaces)
	return Receipt{Run: run}, err
}

// Snapshot returns this machine's instances and then each other's, with an exact Seq.
func (f *Fleet) Snapshot() event.Snapshot { return f.SnapshotOf("") }

// SnapshotOf is [Fleet.Snapshot] for one tenant, or for all if that is empty.
func (f *Fleet) SnapshotOf(tenant string) event.Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	snapshot := f.Local.Snapshot()
	if tenant == "" && len(f.order) == 0 {
		return snapshot
	}
	if tenant != "" {
		snapshot.Instances = slices.DeleteFunc(snapshot.Instances, func(i event.Instance) bool { return i.Tenant != tenant })
		snapshot.Summary = totalsOf(snapshot.Instances)
	}
	totals := []event.Summary{snapshot.Summary}
	for _, h := range f.order {
		if h.left || !h.isOf(tenant) {
			continue
		}
		totals = append(totals, h.summary)
		for _, m := range h.mirrors {
			snapshot.Instances = append(snapshot.Instances, m.Instance)
		}
	}
	snapshot.Summary = summarize(snapshot.Instances, totals)
	return snapshot
}

// Instance returns one instance of any machine by its whole id.
func (f *Fleet) Instance(id string) (event.Instance, bool) {
	if remote, ok := f.Remote(id); ok {
		return remote, true
	}
	return f.Local.Instance(id)
}

// Remote returns an instance only if it is another machine's.
func (f *Fleet) Remote(id string) (event.Instance, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m := f.shown[id]; m != nil {
		return m.Instance, true
	}
	return event.Instance{}, false
}

// A Host is a machine that has reported within a week.
type Host struct {
	// ID is the part that its instances' ids have after their own.
	ID         string       `json:"id"`
	Name       string       `json:"name"`
	Tenant     string       `json:"tenant,omitempty"`
	Version    string       `json:"version,omitempty"`
	Instances  int          `json:"instances"`
	Stale      bool         `json:"stale"`
	LastSeenAt event.Millis `json:"lastSeenAt"`
	// ClockOffsetMs is what is added to its times, to put them on the hub's clock.
	ClockOffsetMs int64 `json:"clockOffsetMs,omitempty"`
}

// Hosts lists a tenant's machines, or all if that is empty, by name.
func (f *Fleet) Hosts(tenant string) []Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	hosts := []Host{}
	for _, h := range f.order {
		if h.isOf(tenant) {
			hosts = append(hosts, Host{
				ID: h.id, Name: h.Name, Tenant: h.Tenant, Version: h.version, Instances: len(h.mirrors),
				Stale: h.stale, LastSeenAt: event.MillisOf(h.seenAt), ClockOffsetMs: int64(h.offset),
			})
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return hosts
}
