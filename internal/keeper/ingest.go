package keeper

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// commits lets the writes that come during one commit share the next.
type commits struct {
	// callers counts the calls of Write that have yet to commit.
	callers    atomic.Int32
	committing sync.Mutex

	mu      sync.Mutex
	waiting []*pendingWrite
}

// A pendingWrite's outcome is guarded by commits.committing.
type pendingWrite struct {
	history.Batch
	weight int
	done   bool
	err    error
}

// Write stores records that have been through pipeline.ForStore, and returns
// once they are committed. If it fails, none of them is stored. Concurrent
// calls share a transaction, but not a failure.
func (k *Keeper) Write(ctx context.Context, records []event.Record) error {
	return k.writeNow(ctx, &pendingWrite{Batch: history.Batch{Records: records}.Encoded(), weight: weigh(records)})
}

// Deliver is Write for what another machine has forwarded.
func (k *Keeper) Deliver(ctx context.Context, d *history.Delivery) error {
	own := &pendingWrite{Batch: history.Batch{Delivery: d}}
	for i := range d.Changes {
		own.weight += weigh([]event.Record{d.Changes[i].Record})
	}
	return k.writeNow(ctx, own)
}

func (k *Keeper) writeNow(ctx context.Context, own *pendingWrite) error {
	store, err := k.Store(ctx)
	if err != nil {
		return err
	}
	c := &k.commits
	c.callers.Add(1)
	c.mu.Lock()
	c.waiting = append(c.waiting, own)
	c.mu.Unlock()

	c.committing.Lock()
	defer c.committing.Unlock()
	for !own.done {
		k.writeTogether(ctx, store, c.next(k.pace.transaction))
	}
	c.callers.Add(-1)
	k.wake.raise() // for the search index
	return explain(k.note(ctx, keeping, own.err))
}

// next takes the longest waiting writes, until they have a weight.
func (c *commits) next(limit int) []*pendingWrite {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for weight := 0; n < len(c.waiting) && weight <= limit; n++ {
		weight += c.waiting[n].weight
	}
	taken := c.waiting[:n]
	c.waiting = append([]*pendingWrite(nil), c.waiting[n:]...)
	return taken
}

func (k *Keeper) writeTogether(ctx context.Context, store *history.Store, writes []*pendingWrite) {
	batches := make([]history.Batch, len(writes))
	for i, w := range writes {
		batches[i] = w.Batch
	}
	err := k.write(ctx, store, batches...)
	for _, w := range writes {
		if w.done, w.err = true, err; err != nil && len(writes) > 1 && !errors.Is(err, history.ErrUnavailable) {
			w.err = k.write(ctx, store, w.Batch)
		}
	}
}
