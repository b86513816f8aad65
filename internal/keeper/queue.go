package keeper

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// queueLimit is the most memory that unwritten records may hold. Other
	// records may fill only half of it, since model calls make the totals.
	queueLimit = 16 << 20
	// lastFlush is how long a shutdown waits for history to open.
	lastFlush = 3 * time.Second
)

// queue has the records given to Keep. They leave it only once written.
type queue struct {
	filled   signal
	flushing sync.Mutex

	mu      sync.Mutex
	records []event.Record
	weight  int
	dropped int
}

// Keep queues records that have been through pipeline.ForStore. It never
// blocks: what does not fit is dropped, and counted by Diagnose.
func (k *Keeper) Keep(records []event.Record) {
	q := &k.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range records {
		limit := queueLimit / 2
		if records[i].Kind == event.KindModelCall {
			limit = queueLimit
		}
		weight := weigh(records[i : i+1])
		if q.weight+weight > limit {
			q.dropped++
			continue
		}
		q.records = append(q.records, records[i])
		q.weight += weight
	}
	q.filled.raise()
}

func (q *queue) peek() (records []event.Record, dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clip(q.records), q.dropped
}

func (q *queue) remove(written []event.Record) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.records = append([]event.Record(nil), q.records[len(written):]...)
	q.weight -= weigh(written)
}

// flush writes all that was queued when it was called.
func (k *Keeper) flush(ctx context.Context) error {
	if records, _ := k.queue.peek(); len(records) == 0 {
		return nil
	}
	store, err := k.open(ctx)
	if err != nil {
		return err
	}
	k.queue.flushing.Lock()
	defer k.queue.flushing.Unlock()
	records, _ := k.queue.peek()
	if len(records) == 0 {
		return nil
	}
	if err := k.note(ctx, keeping, k.write(ctx, store, history.Batch{Records: records})); err != nil {
		return err
	}
	k.queue.remove(records)
	k.wake.raise() // for the search index
	return nil
}

func (k *Keeper) flushAtEnd(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastFlush)
	defer cancel()
	if err := k.flush(ctx); err != nil {
		records, _ := k.queue.peek()
		return fmt.Errorf("store the last %d records: %w", len(records), err)
	}
	return nil
}

// drain writes the queue as it fills, whatever is being imported.
func (k *Keeper) drain(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.queue.filled:
		}
		for wait := k.pace.gather; timing.Sleep(ctx, wait) == nil && k.flush(ctx) != nil; {
			wait = k.pace.longer(wait)
		}
	}
}
