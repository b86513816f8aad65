package otlpexport

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	// holdTerm is how long the others wait for an exporter that has died. It
	// outlasts a request by enough for clocks that differ by some seconds.
	holdTerm = time.Minute
	// silence is how long a session may stand still before its unfinished spans go as they are.
	silence       = time.Hour
	maxBatchSpans = 512
	maxBackoff    = time.Minute
	maxRetryAfter = time.Hour
	// writeGrace is how long the last writes may take once the exporter is stopped.
	writeGrace = 3 * time.Second
)

var errNotHolder = errors.New("another amp runs the export")

// Options configure [New].
type Options struct {
	Endpoint Endpoint
	Text     Text
	// Interval is the time between rounds, and how long a record must have stood unchanged.
	Interval time.Duration
	// MaxAge, unless zero, leaves out the spans that ended longer ago.
	MaxAge time.Duration
	// Store returns history, once it has what the agents' files hold.
	Store func(context.Context) (*history.Store, error)
	Log   *zap.Logger
}

// An Exporter sends each finished span of a history once. Of several on one
// history, one sends at a time. A request that got no answer is repeated, with the same ids.
type Exporter struct {
	Options
	client *http.Client
	holder string
	now    func() time.Time

	// queue is nil until this exporter has held it.
	queue *history.ExportQueue
	// settled is the change number that was the latest a round ago.
	settled  int64
	forgotAt time.Time

	mu     sync.Mutex
	status Status
}

// New starts nothing.
func New(o Options) *Exporter {
	return &Exporter{Options: o, holder: rand.Text(), now: time.Now, client: &http.Client{
		Timeout:   sendTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
		// A redirect would take the headers' keys elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Run exports until ctx is done. No failure ends it.
func (e *Exporter) Run(ctx context.Context) error {
	defer e.stop(ctx)
	for wait := e.Interval; ; {
		err := e.round(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Being stopped is no failure.
		}
		if err != nil && e.Status().Failure == nil {
			e.Log.Warn("spans cannot be exported, and wait in history", zap.Stringer("to", e.Endpoint), zap.Error(err))
		}
		e.note(func(s *Status) { s.Failure = err })
		wait = e.pause(wait, err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

func (e *Exporter) pause(last time.Duration, err error) time.Duration {
	if err == nil {
		return e.Interval
	}
	wait := max(e.Interval, min(2*last, maxBackoff))
	if refusal, ok := errors.AsType[*refusalError](err); ok {
		wait = max(wait, min(refusal.retryAfter, maxRetryAfter))
	}
	return wait
}

func (e *Exporter) stop(ctx context.Context) {
	e.client.CloseIdleConnections()
	if e.queue != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeGrace)
		defer cancel()
		_ = e.queue.Release(ctx, e.holder) // The hold lapses anyway.
	}
}

// round sends what had been stored a round ago, and has not changed since.
func (e *Exporter) round(ctx context.Context) error {
	store, err := e.Store(ctx)
	if err != nil {
		return err
	}
	queue := store.ExportQueue()
	backlog, err := queue.Backlog(ctx, e.now())
	if err != nil {
		return err
	}
	settled := max(backlog.Followed, min(e.settled, backlog.Latest))
	if e.settled = backlog.Latest; settled == backlog.Followed && backlog.Due == 0 {
		return nil
	}
	e.queue = &queue
	if err := e.drain(ctx, settled); !errors.Is(err, errNotHolder) {
		return err
	}
	return nil
}

func (e *Exporter) hold(ctx context.Context) error {
	held, err := e.queue.Hold(ctx, e.holder, e.now(), holdTerm)
	if err == nil && !held {
		return errNotHolder
	}
	return err
}

func (e *Exporter) drain(ctx context.Context, settled int64) error {
	if err := e.hold(ctx); err != nil {
		return err
	}
	if err := e.queue.Follow(ctx, settled); err != nil {
		return err
	}
	if e.now().Sub(e.forgotAt) > 24*time.Hour {
		if err := e.queue.ForgetPruned(ctx); err != nil {
			return err
		}
		e.forgotAt = e.now()
	}
	for {
		session, err := e.queue.Next(ctx, e.now())
		if session == nil || err != nil {
			return err
		}
		if err := e.exportSession(ctx, session, settled); err != nil {
			return err
		}
	}
}

func (e *Exporter) exportSession(ctx context.Context, s *history.QueuedSession, settled int64) error {
	waitsSince, err := e.sendTurns(ctx, s, settled)
	// These are about the spans themselves, so other sessions may fare better.
	if refusedWith(err, http.StatusBadRequest) || refusedWith(err, http.StatusRequestEntityTooLarge) {
		e.note(func(status *Status) {
			status.Refusal, status.refusedAt = fmt.Errorf("session %s: %w", s.UUID, err), e.now()
		})
		waitsSince, err = new(event.Millis), nil
	}
	if err = cmp.Or(err, e.hold(ctx)); err != nil {
		return err
	}
	if waitsSince != nil {
		return e.queue.Postpone(ctx, s, *waitsSince, e.now().Add(silence))
	}
	return e.queue.Finish(ctx, s)
}

// sendTurns returns the start of the first turn that has spans left to send, if one has.
func (e *Exporter) sendTurns(ctx context.Context, s *history.QueuedSession, settled int64) (waitsSince *event.Millis, err error) {
	var ready []*span
	for t, err := range turns(s.Session, e.queue.Records(ctx, s), e.Text) {
		if err != nil {
			return nil, err
		}
		spans, err := e.unsent(ctx, s.Session, t.spans())
		if err != nil {
			return nil, err
		}
		for _, span := range spans {
			if span.record.Change <= settled && (span.finished || s.Silent) {
				ready = append(ready, span)
			} else if waitsSince == nil {
				waitsSince = new(event.MillisOf(t.records[0].Start))
			}
		}
		for ; len(ready) >= maxBatchSpans; ready = ready[maxBatchSpans:] {
			if err := e.send(ctx, s.Session, ready[:maxBatchSpans]); err != nil {
				return nil, err
			}
		}
	}
	return waitsSince, e.send(ctx, s.Session, ready)
}

func (e *Exporter) unsent(ctx context.Context, session history.Session, spans []*span) ([]*span, error) {
	spans = slices.DeleteFunc(spans, func(s *span) bool { return e.MaxAge > 0 && e.now().Sub(s.end) > e.MaxAge })
	keys := make([]int64, len(spans))
	for i, s := range spans {
		keys[i] = s.key(session)
	}
	sent, err := e.queue.Sent(ctx, keys)
	return slices.DeleteFunc(spans, func(s *span) bool { return sent[s.key(session)] }), err
}

// send halves a batch that is too large.
func (e *Exporter) send(ctx context.Context, session history.Session, spans []*span) error {
	if len(spans) == 0 {
		return nil
	}
	if err := e.hold(ctx); err != nil {
		return err
	}
	// A stop leaves time to hear the answer and note it, or the batch would go again.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(writeGrace, cancel) })()

	rejected, err := e.post(lasting, encode(session, spans))
	if half := len(spans) / 2; half > 0 && refusedWith(err, http.StatusRequestEntityTooLarge) {
		if err := e.send(ctx, session, spans[:half]); err != nil {
			return err
		}
		return e.send(ctx, session, spans[half:])
	} else if err != nil {
		return err
	}
	rejected = min(rejected, int64(len(spans)))
	e.note(func(s *Status) { s.Sent, s.Rejected = s.Sent+int64(len(spans))-rejected, s.Rejected+rejected })
	sent := make(map[int64]event.Millis, len(spans))
	for _, s := range spans {
		sent[s.key(session)] = event.MillisOf(s.end)
	}
	return e.queue.Mark(lasting, sent)
}
