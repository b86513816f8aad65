package discovery

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
)

var errNoAnswer = fmt.Errorf("no answer within %v", patience)

// contain calls an adapter's code, and turns a panic into an error.
func contain(log *zap.Logger, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Debug("adapter panicked", zap.Any("cause", cause), zap.Stack("stack"))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return call()
}

// A turnstile lets one call into an adapter at a time, so that an adapter that
// hangs holds one goroutine however often it is asked.
type turnstile chan struct{}

// ask returns what call does, or an error if it panics or outlasts [patience].
func ask[T any](ctx context.Context, gate turnstile, log *zap.Logger, call func(context.Context) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	var none T
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	select {
	case gate <- struct{}{}:
	case <-deadline.C:
		return none, errNoAnswer
	case <-ctx.Done():
		return none, ctx.Err()
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, 1)
	go func() {
		var a answer
		a.err = contain(log, func() (err error) {
			a.value, err = call(ctx)
			return err
		})
		<-gate
		answers <- a
	}()
	// No case for ctx: a call that heeds it ends at once, and is waited for.
	select {
	case a := <-answers:
		return a.value, a.err
	case <-deadline.C:
		return none, errNoAnswer
	}
}
