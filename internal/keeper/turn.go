package keeper

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// A rank says how soon some work needs the turn: the lowest first. A caller of
// Current has the rank that follows closing by its depth.
type rank int

const (
	closing rank = iota
	callerUsage
	_
	_
	background
)

// shortestTurn lets deep work advance however often it is overtaken.
const shortestTurn = 50 * time.Millisecond

var errOvertaken = errors.New("overtaken by more urgent work")

// turn is the right to import. It is handed on in the order of asking.
type turn struct {
	held    chan struct{}
	waiting [background + 1]atomic.Int32
	takenAt time.Time
}

func (t *turn) take(ctx context.Context, r rank) (release func(), err error) {
	t.waiting[r].Add(1)
	defer t.waiting[r].Add(-1)
	select {
	case t.held <- struct{}{}:
		t.takenAt = time.Now()
		return func() { <-t.held }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// overtaken tells the holder, of rank r, whether to let go and ask again.
func (t *turn) overtaken(r rank) bool {
	for sooner := range r {
		if t.waiting[sooner].Load() > 0 {
			return time.Since(t.takenAt) >= shortestTurn
		}
	}
	return false
}
