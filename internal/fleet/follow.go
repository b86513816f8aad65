package fleet

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	// pollEvery covers a lost notice, and is how often silence is looked for.
	pollEvery = 2 * time.Second
	// readGap keeps a busy history, whose every write is a notice, from costing a read each.
	readGap = 25 * time.Millisecond
	// readPatience bounds one read, so that hosts turn stale while the database hangs.
	readPatience = 10 * time.Second
)

// Run follows history until ctx is done. It does nothing before the first call
// of [Fleet.Take] or [Fleet.CatchUp], so an amp that is no hub pays nothing.
// A broken history never ends it.
func (f *Fleet) Run(ctx context.Context) {
	select {
	case <-f.wanted:
	case <-ctx.Done():
		return
	}
	for failing := false; ; {
		read, cancel := context.WithTimeout(ctx, readPatience)
		changed, err := f.read(read)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			f.Log.Warn("other machines' instances cannot be read, and will turn stale", zap.Error(err))
		}
		failing = err != nil
		f.age(time.Now())

		gap := time.After(readGap)
		select {
		case <-changed:
			<-gap
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return
		}
	}
}

// CatchUp returns once the fleet shows every report that was stored before the call.
func (f *Fleet) CatchUp(ctx context.Context) error {
	if f.Store == nil {
		return ErrNoHistory
	}
	f.want()
	_, err := f.read(ctx)
	return err
}

// read takes what is new. The channel is closed when there may be more.
func (f *Fleet) read(ctx context.Context) (changed <-chan struct{}, err error) {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	store, err := f.Store(ctx)
	if err != nil {
		return nil, err
	}
	changed = store.Changed()
	reports, next, err := store.HostsAfter(ctx, f.cursor)
	if err != nil {
		return nil, err
	}
	for _, r := range reports {
		if !f.loaded {
			r.Events = nil // They are from before this amp looked.
		}
		if err := f.apply(r, time.Now()); err != nil {
			f.Log.Warn("a host's stored report was skipped", zap.String("host", r.Name), zap.Error(err))
		}
	}
	f.cursor, f.loaded = next, true
	return changed, nil
}

func (f *Fleet) apply(r history.HostReport, now time.Time) error {
	var standing Standing
	if err := json.Unmarshal([]byte(r.Snapshot), &standing); err != nil {
		return err
	}
	batches := make([]batch, len(r.Events))
	for n, text := range r.Events {
		if err := json.Unmarshal([]byte(text), &batches[n]); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	h := f.hosts[r.HostKey]
	if h == nil {
		f.makeRoom(r.Tenant, now)
		h = newHost(f, r.HostKey)
		f.hosts[r.HostKey], f.order = h, append(f.order, h)
	}
	h.take(r, standing, batches, now)
	return nil
}

// makeRoom forgets a tenant's longest silent host when history does.
func (f *Fleet) makeRoom(tenant string, now time.Time) {
	own := slices.DeleteFunc(slices.Clone(f.order), func(h *host) bool { return h.Tenant != tenant })
	if len(own) < history.MaxHosts {
		return
	}
	oldest := slices.MinFunc(own, func(a, b *host) int { return a.seenAt.Compare(b.seenAt) })
	oldest.leave(event.MillisOf(now))
	delete(f.hosts, oldest.HostKey)
	f.order = slices.DeleteFunc(f.order, func(h *host) bool { return h == oldest })
}

// age marks, loses and forgets by how long each host has been silent.
func (f *Fleet) age(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.order = slices.DeleteFunc(f.order, func(h *host) bool {
		h.age(now)
		forgotten := now.Sub(h.seenAt) > history.HostMemory
		if forgotten {
			delete(f.hosts, h.HostKey)
		}
		return forgotten
	})
}
