package keeper

import (
	"context"
	"sync"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// recordWeight is about the memory of a record without its texts.
const recordWeight = 640

// weigh estimates the memory that records hold.
func weigh(records []event.Record) int {
	weight := len(records) * recordWeight
	for i := range records {
		r := &records[i]
		weight += len(r.Text)
		if r.Tool != nil {
			weight += len(r.Tool.Input) + len(r.Tool.Summary) + len(r.Tool.Output)
		}
		if r.Span != nil {
			weight += (1 + len(r.Span.Events)) * recordWeight
			for name, value := range r.Span.Attrs {
				weight += len(name) + len(value)
			}
		}
		for name, value := range r.Attrs {
			weight += len(name) + len(value)
		}
	}
	return weight
}

// A writer gathers the batches of many files into transactions. The worker
// that fills one writes it, while the others parse until the next is full. So
// memory holds two transactions, and a batch for each worker.
type writer struct {
	*stage
	limit int

	gathering sync.Mutex
	next      transaction

	flushing sync.Mutex
	// err ends all writing: a later checkpoint would pass over the lost records.
	err error
}

type transaction struct {
	batches []history.Batch
	// last has the index of each file's last batch.
	last   map[*file]int
	weight int
}

func (w *writer) add(ctx context.Context, f *file, batch history.Batch) error {
	weight := weigh(batch.Records) + len(batch.Checkpoint.State) + recordWeight

	w.gathering.Lock()
	next := &w.next
	if next.last == nil {
		next.last = map[*file]int{}
	}
	next.last[f] = len(next.batches)
	next.batches = append(next.batches, batch)
	next.weight += weight
	full := next.weight > w.limit
	w.gathering.Unlock()

	if !full {
		return nil
	}
	return w.flush(ctx, w.limit)
}

// flush writes what is gathered, if it weighs more than least.
func (w *writer) flush(ctx context.Context, least int) error {
	w.flushing.Lock()
	defer w.flushing.Unlock()

	var t transaction
	w.gathering.Lock()
	if w.next.weight > least {
		t, w.next = w.next, t
	}
	w.gathering.Unlock()
	if w.err != nil || len(t.batches) == 0 {
		return w.err
	}

	if w.err = w.write(ctx, w.store, t.batches...); w.err != nil {
		return w.err
	}
	for f, i := range t.last {
		c := t.batches[i].Checkpoint
		f.marks[c.Pass] = mark{true, c.ParserVersion, c.Size, c.ModTime}
	}
	return nil
}
