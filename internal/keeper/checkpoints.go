package keeper

import (
	"context"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

// WriteCheckpoints stores how far files have been read whose records came by
// [Keeper.Write]. Their Agent is no adapter's.
func (k *Keeper) WriteCheckpoints(ctx context.Context, checkpoints []history.Checkpoint) error {
	store, err := k.Store(ctx)
	if err != nil {
		return err
	}
	batches := make([]history.Batch, len(checkpoints))
	for i := range checkpoints {
		batches[i].Checkpoint = &checkpoints[i]
	}
	return explain(k.write(ctx, store, batches...))
}
