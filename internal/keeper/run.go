package keeper

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// releaseAfter is how many imported bytes make it worth giving memory back.
const releaseAfter = 4 << 20

// pace has the keeper's waits and sizes, which tests shorten.
type pace struct {
	// gather and settle are how long queued records and touches wait for more.
	gather, settle time.Duration
	// All files are walked sweep after a touch, and else every idle.
	sweep, idle time.Duration
	// Waits after a failure grow from firstRetry to lastRetry.
	firstRetry, lastRetry time.Duration
	lockWait, prune       time.Duration
	// transaction is the weight at which gathered batches are written.
	transaction int
}

func usualPace() pace {
	return pace{
		gather: 100 * time.Millisecond, settle: time.Second,
		sweep: time.Minute, idle: 30 * time.Minute,
		firstRetry: time.Second, lastRetry: time.Minute,
		lockWait: 30 * time.Second, prune: 24 * time.Hour,
		transaction: 2 << 20,
	}
}

func (p pace) longer(wait time.Duration) time.Duration {
	return min(max(2*wait, p.firstRetry), p.lastRetry)
}

// Run keeps history current until ctx is done, and then writes what is queued.
// A broken history never ends it.
func (k *Keeper) Run(ctx context.Context) error {
	var draining sync.WaitGroup
	draining.Go(func() { k.drain(ctx) })
	k.follow(ctx)
	draining.Wait()
	if err := k.flushAtEnd(ctx); err != nil {
		k.log.Warn("history is missing records", zap.Error(err))
	}
	return nil
}

func (k *Keeper) follow(ctx context.Context) {
	var walkAt time.Time
	var retry time.Duration
	for ctx.Err() == nil {
		walk := !time.Now().Before(walkAt)
		if err := k.tend(ctx, walk); err != nil {
			retry, walkAt = k.pace.longer(retry), time.Time{}
			_ = timing.Sleep(ctx, retry)
			continue
		}
		retry = 0
		if walk {
			walkAt = time.Now().Add(k.pace.idle)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(walkAt)):
		case <-k.wake:
			// A glance misses an old file that grows while a recent one does.
			if soon := time.Now().Add(k.pace.sweep); soon.Before(walkAt) {
				walkAt = soon
			}
			_ = timing.Sleep(ctx, k.pace.settle)
		}
	}
}

// tend is one round in the background.
func (k *Keeper) tend(ctx context.Context, walk bool) error {
	defer func() {
		if k.unreleased.Load() >= releaseAfter && ctx.Err() == nil {
			k.unreleased.Store(0)
			debug.FreeOSMemory()
		}
	}()
	_, err := k.catchUp(ctx, round{depth: Search, walk: walk})
	return err
}

// tellUnpriced names the unpriced models, if they may have changed.
func (s *stage) tellUnpriced(ctx context.Context) error {
	if s.options.Unpriced == nil || !s.newModel.Swap(false) {
		return nil
	}
	models, err := s.store.Unpriced(ctx)
	if err != nil {
		s.newModel.Store(true)
		return err
	}
	for _, model := range models {
		s.options.Unpriced(model)
	}
	return nil
}
