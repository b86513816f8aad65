package keeper

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// A step of the search index takes this many records.
	urgentIndexStep     = 8000
	backgroundIndexStep = 250
)

// A round brings history up to date once.
type round struct {
	depth Depth
	// walk lists all files, and not only the recent ones of touched agents.
	walk bool
	// urgent is true if somebody waits.
	urgent bool
}

// A stage is one turn of a round, at one depth.
type stage struct {
	*Keeper
	store  *history.Store
	depth  Depth
	rank   rank
	rested time.Time
	// skipFiles leaves the reading to the round's next stage.
	skipFiles bool
}

func (k *Keeper) catchUp(ctx context.Context, r round) (store *history.Store, err error) {
	for depth := Usage; depth <= r.depth; {
		store, err = k.takeTurn(ctx, r, depth)
		switch {
		case err == nil:
			depth++
		case !errors.Is(err, errOvertaken):
			return nil, err
		}
	}
	return store, nil
}

func (k *Keeper) takeTurn(ctx context.Context, r round, depth Depth) (*history.Store, error) {
	// A wait for another process happens outside the turn, so that it holds up nobody.
	if _, err := k.open(ctx); err != nil {
		return nil, err
	}
	s := stage{Keeper: k, depth: depth, rank: background}
	if r.urgent {
		s.rank = callerUsage + rank(depth)
		// A caller who waits for all records gains nothing by having their usage first.
		s.skipFiles = depth == Usage && r.depth > Usage
	}
	release, err := k.turn.take(ctx, s.rank)
	if err != nil {
		return nil, err
	}
	defer release()
	if s.store, err = k.open(ctx); err != nil {
		return nil, err
	}
	s.rested = time.Now()
	defer k.health.setProgress(Progress{})
	return s.store, k.note(ctx, importing+step(depth), s.run(ctx, r.walk))
}

func (s *stage) run(ctx context.Context, walk bool) error {
	fresh := s.loadedFrom != s.store
	if s.depth == Usage || fresh {
		if err := s.prepare(ctx, fresh, walk || fresh); err != nil {
			return err
		}
	}
	if s.depth == Search {
		return s.index(ctx)
	}
	if s.skipFiles {
		return nil
	}
	defer s.countUnread()
	if err := s.importFiles(ctx); err != nil || s.rank != background {
		return err
	}
	return s.tellUnpriced(ctx)
}

// prepare does what comes before any reading. Pruning is part of it, so that
// what is too old is never imported.
func (s *stage) prepare(ctx context.Context, fresh, walk bool) error {
	if fresh {
		if err := s.loadCheckpoints(ctx); err != nil {
			return err
		}
		s.pricedWith, s.prunedAt = "", time.Time{}
	}
	for _, a := range s.archives {
		if err := s.look(ctx, a, walk); err != nil {
			return err
		}
	}
	s.loadedFrom = s.store
	if err := s.prune(ctx); err != nil {
		return err
	}
	return s.reprice(ctx)
}

func (s *stage) prune(ctx context.Context) error {
	now := time.Now().Round(0) // by the wall clock, which goes on while a laptop sleeps
	if s.options.Retention <= 0 || now.Sub(s.prunedAt).Abs() < s.pace.prune {
		return nil
	}
	if _, err := s.store.Prune(ctx, history.PruneQuery{Before: now.Add(-s.options.Retention)}); err != nil {
		return fmt.Errorf("apply history.retention: %w", err)
	}
	s.prunedAt = now
	return nil
}

func (s *stage) reprice(ctx context.Context) error {
	// A book whose files are faulty is still usable, and Diagnose tells of them.
	_, err := s.options.Prices.Reload()
	_ = s.note(ctx, pricing, err)

	version := s.options.Prices.Version()
	if version == s.pricedWith {
		return nil
	}
	if err := s.store.Reprice(ctx); err != nil {
		return err
	}
	s.pricedWith = version
	s.newModel.Store(true)
	return nil
}

func (s *stage) index(ctx context.Context) error {
	limit := urgentIndexStep
	if s.rank == background {
		limit = backgroundIndexStep
	}
	for {
		if s.rank == background && s.commits.callers.Load() > 0 {
			return nil // A sender waits for the writer. Its write asks for another round.
		}
		if left, err := s.store.Index(ctx, limit); err != nil || !left {
			return err
		}
		s.health.setProgress(Progress{Importing: true, Depth: Search.String()})
		s.unreleased.Add(int64(limit) * recordWeight)
		if err := s.yield(ctx); err != nil {
			return err
		}
	}
}

// yield is called between pieces of work, and fails if no more is to be done
// in this turn. The background, which has one worker, rests here for a third
// of the time that it worked.
func (s *stage) yield(ctx context.Context) error {
	if s.turn.overtaken(s.rank) {
		return errOvertaken
	}
	if s.rank == background {
		if worked := time.Since(s.rested); worked >= 10*time.Millisecond {
			_ = timing.Sleep(ctx, min(worked/3, shortestTurn))
			s.rested = time.Now()
		}
	}
	return ctx.Err()
}
