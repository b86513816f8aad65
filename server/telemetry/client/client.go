// Package client reports a Go program's traces to amp, over the telemetry API.
// It links neither the daemon nor a database.
//
// # Delivery
//
// Recording a span only puts it in a queue, and never waits or fails. Spans
// leave in order, in batches. A batch that does not get through stays queued
// and is sent again, which amp takes without counting twice. A span is lost
// only if the queue is full, amp refuses it, or [Client.Close] gives up. Close
// tells how many were.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	defaultURL      = "http://localhost:9527"
	defaultInterval = 200 * time.Millisecond

	// The pause after a failure doubles from firstPause to longestPause.
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
	// closingTries is how often Close sends before it gives up.
	closingTries = 4
)

var errClosed = errors.New("the client is closed")

// Options configures a [Client].
type Options struct {
	// URL is amp's, by default http://localhost:9527.
	URL string
	// Key is a project's, from `amp projects create`.
	Key string
	// Interval is how long a span waits for others to join it, by default 200 ms.
	Interval time.Duration
	// Base sends the requests. It is [http.DefaultTransport] if nil.
	Base http.RoundTripper
	// OnError, if set, is told of the errors that no method returns: a failed
	// send in the background, a lost span, a failed check for a hold. It is
	// called from any goroutine, and must not block or use the client.
	OnError func(error)
}

// A Client sends traces to one amp. It is safe for concurrent use.
type Client struct {
	options Options
	// turn is held while sending, so that batches keep their order.
	turn chan struct{}
	// background ends with Close.
	background context.Context
	stop       context.CancelFunc

	mu    sync.Mutex
	queue queue
	// timer is set while a send in the background is due or under way.
	timer *time.Timer
	// failures counts the sends in a row that will be tried again.
	failures  int
	lost      int
	firstLoss error
	closed    bool
}

// New checks the options, and starts nothing. amp need not be running.
func New(options Options) (*Client, error) {
	options.URL = strings.TrimRight(cmp.Or(options.URL, defaultURL), "/")
	options.Key = strings.TrimSpace(options.Key)
	options.Interval = cmp.Or(options.Interval, defaultInterval)
	if options.Base == nil {
		options.Base = http.DefaultTransport
	}
	if options.OnError == nil {
		options.OnError = func(error) {}
	}
	switch u, err := url.Parse(options.URL); {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Host == "", strings.ContainsAny(options.URL, "?#"):
		return nil, fmt.Errorf("amp's URL is %q, and must be like %s", options.URL, defaultURL)
	case options.Key == "":
		return nil, errors.New("no key: `amp projects create NAME` makes one")
	case strings.ContainsFunc(options.Key, func(c rune) bool { return c <= ' ' || c > '~' }):
		return nil, errors.New("the key has a space, or a character that is not printable ASCII")
	case options.Interval < 0:
		return nil, fmt.Errorf("the interval %v is negative", options.Interval)
	}
	c := &Client{options: options, turn: make(chan struct{}, 1)}
	c.background, c.stop = context.WithCancel(context.Background())
	return c, nil
}

// Flush sends now what is queued. If it returns nil, amp has stored all of
// that. It tries once: what may yet get through stays queued.
func (c *Client) Flush(ctx context.Context) error {
	refusal, failure := c.flush(ctx)
	return errors.Join(refusal, failure)
}

// Close sends what is queued, and gives up when ctx is done or after four tries.
// Its error counts the spans that were lost since [New]. Later spans are dropped.
func (c *Client) Close(ctx context.Context) error {
	c.mu.Lock()
	c.closed = true
	if c.timer != nil {
		c.timer.Stop()
	}
	c.mu.Unlock()
	c.stop()

	_, failure := c.flush(ctx)
	for try := 1; failure != nil && try < closingTries && sleep(ctx, pause(try)); try++ {
		_, failure = c.flush(ctx)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if failure != nil {
		c.noteLoss(c.queue.removeThrough(c.queue.last), failure)
	}
	if c.lost > 0 {
		return fmt.Errorf("spans that did not reach amp: %d; the first: %w", c.lost, c.firstLoss)
	}
	return nil
}

// enqueue takes a span for sending, or says why not.
func (c *Client) enqueue(span queued) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	if err := c.queue.add(span); err != nil {
		return err
	}
	if c.timer == nil {
		c.timer = time.AfterFunc(c.delay(), c.sendInBackground)
	} else if c.delay() == 0 && c.timer.Stop() {
		c.timer.Reset(0)
	}
	return nil
}

// delay is the time until the next send in the background. c.mu is held.
func (c *Client) delay() time.Duration {
	switch {
	case c.failures > 0:
		return pause(c.failures)
	case len(c.queue.spans) >= maxBatchSpans:
		return 0
	default:
		return c.options.Interval
	}
}

func (c *Client) sendInBackground() {
	if err := c.Flush(c.background); err != nil && c.background.Err() == nil {
		c.options.OnError(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer = nil; len(c.queue.spans) > 0 && !c.closed {
		c.timer = time.AfterFunc(c.delay(), c.sendInBackground)
	}
}

// flush returns why amp refused spans, which are gone, and why others are still queued.
func (c *Client) flush(ctx context.Context) (refusal, failure error) {
	c.mu.Lock()
	last := c.queue.last
	c.mu.Unlock()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	for limit := maxBatchSpans; ; {
		c.mu.Lock()
		batch := c.queue.batch(limit, last)
		c.mu.Unlock()
		if len(batch) == 0 {
			return refusal, nil
		}
		err := c.ingest(ctx, batch)
		answer, refused := errors.AsType[*statusError](err)
		switch {
		case err == nil:
			c.settle(batch, nil)
			limit = min(2*limit, maxBatchSpans)
		case !refused || answer.temporary():
			c.mu.Lock()
			c.failures++
			c.mu.Unlock()
			return refusal, err
		case answer.blamesBody() && len(batch) > 1:
			// One bad span fails a whole request, and must not cost the others.
			limit = len(batch) / 2
		default:
			c.settle(batch, err)
			refusal = cmp.Or(refusal, err)
		}
	}
}

// settle takes a batch off the queue, as stored or as refused.
func (c *Client) settle(batch []queued, refusal error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures = 0
	if removed := c.queue.removeThrough(batch[len(batch)-1].number); refusal != nil {
		c.noteLoss(removed, refusal)
	}
}

// drop counts a span that never got into the queue.
func (c *Client) drop(cause error) {
	c.mu.Lock()
	c.noteLoss(1, cause)
	c.mu.Unlock()
	c.options.OnError(cause)
}

// noteLoss needs c.mu held.
func (c *Client) noteLoss(spans int, cause error) {
	if spans > 0 {
		c.lost, c.firstLoss = c.lost+spans, cmp.Or(c.firstLoss, cause)
	}
}

// pause has jitter, so that the clients of an amp that was down do not all come back at once.
func pause(failures int) time.Duration {
	full := min(firstPause<<min(failures-1, 10), longestPause)
	return full - rand.N(full/4)
}

// sleep returns false if ctx is done first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
