package notify

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	queueSize    = 64
	maxTries     = 5
	tryTimeout   = 10 * time.Second
	firstBackoff = time.Second
	// longestWait is the most that a Retry-After may ask for.
	longestWait = 5 * time.Minute
)

// A sender makes one try. Its errors are shown, so they hold no secret.
type sender func(context.Context, notice) error

// A passingError is a failure that is worth another try, though not before wait.
type passingError struct {
	error
	wait time.Duration
}

// A destination delivers notices in order, one at a time.
type destination struct {
	name, advice string
	send         sender
	log          *zap.Logger
	queue        chan notice

	mu                    sync.Mutex
	sent, failed, dropped int
	// failure is the latest try's.
	failure error
}

// enqueue never blocks: a full queue loses its oldest. It has a single caller.
func (d *destination) enqueue(n notice) {
	for {
		select {
		case d.queue <- n:
			return
		default:
		}
		select {
		case <-d.queue:
			d.mu.Lock()
			d.dropped++
			d.mu.Unlock()
		default:
		}
	}
}

// run returns when the queue is closed and empty. Nothing is retried once
// stopping is closed.
func (d *destination) run(ctx context.Context, stopping <-chan struct{}) {
	for n := range d.queue {
		err := d.deliver(ctx, stopping, n)
		d.mu.Lock()
		if err == nil {
			d.sent++
		} else {
			d.failed++
		}
		d.mu.Unlock()
		if err != nil {
			d.log.Warn("a notification was not delivered", zap.String("to", d.name), zap.String("event", n.Kind), zap.Error(err))
		}
	}
}

func (d *destination) deliver(ctx context.Context, stopping <-chan struct{}, n notice) error {
	for try := 1; ; try++ {
		err := d.try(ctx, n)
		var passing passingError
		if !errors.As(err, &passing) || try == maxTries || passing.wait > longestWait {
			return err
		}
		select {
		case <-time.After(max(firstBackoff<<(try-1), passing.wait)):
		case <-stopping:
			return err
		}
	}
}

func (d *destination) try(ctx context.Context, n notice) error {
	if ctx.Err() != nil {
		return errors.New("amp is stopping")
	}
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	err := d.send(ctx, n)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failure = err
	return err
}

// diagnose finds a problem while the latest try has failed, and once the queue has overflowed.
func (d *destination) diagnose() adapter.Finding {
	d.mu.Lock()
	defer d.mu.Unlock()
	finding := adapter.Finding{Subject: subject, Message: fmt.Sprintf("%s: %d sent", d.name, d.sent)}
	if d.failed > 0 {
		finding.Message += fmt.Sprintf(", %d failed", d.failed)
	}
	if d.dropped > 0 {
		finding.Message += fmt.Sprintf(", %d dropped from a full queue", d.dropped)
	}
	if d.failure != nil {
		finding.Message += fmt.Sprintf("; the last try failed: %v", d.failure)
	}
	if d.failure != nil || d.dropped > 0 {
		finding.Problem, finding.Advice = true, d.advice
	}
	return finding
}
