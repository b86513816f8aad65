package keeper

import (
	"context"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// Write stores records that have been through pipeline.ForStore, and returns
// once they are committed. If it fails, none of them is stored.
func (k *Keeper) Write(ctx context.Context, records []event.Record) error {
	store, err := k.Store(ctx)
	if err != nil {
		return err
	}
	defer k.wake.raise() // for the search index
	return explain(k.note(ctx, keeping, k.write(ctx, store, history.Batch{Records: records})))
}
