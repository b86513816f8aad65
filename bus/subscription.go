package bus

import (
	"context"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// caughtUp stands for the next Seq of a subscription that has nothing to read.
const caughtUp = 0

// A Subscription is one reader's place in the stream. One goroutine at a time
// may read it; any may call Close and SetFilter.
type Subscription struct {
	bus  *Bus
	wake chan struct{}

	filter Filter
	// next always names an event that filter matches, so events that the
	// reader does not want can neither wake it nor make it slow.
	next uint64
	err  error
}

// Subscribe delivers the events that match f, from now on. The caller closes
// the subscription.
func (b *Bus) Subscribe(f Filter) *Subscription {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.subscribe(b.latest, f)
}

// Resume delivers the events after since that match f. It returns [ErrTooOld]
// if some are no longer kept, or if since is not a number of this bus.
func (b *Bus) Resume(since uint64, f Filter) (*Subscription, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if since > b.latest || since+1 < b.oldest() {
		return nil, ErrTooOld
	}
	return b.subscribe(since, f), nil
}

func (b *Bus) subscribe(since uint64, f Filter) *Subscription {
	s := &Subscription{bus: b, wake: make(chan struct{}, 1), filter: f.clone(), next: b.find(since+1, f)}
	b.subs[s] = struct{}{}
	return s
}

// Next waits for the next event. It returns [ErrSlow] or [ErrClosed] once the
// subscription has ended, and ctx's error, which ends nothing, if ctx is done.
func (s *Subscription) Next(ctx context.Context) (event.Event, error) {
	var one [1]event.Event
	_, err := s.Read(ctx, one[:])
	return one[0], err
}

// Read is [Subscription.Next] for a reader that works in batches: it waits for
// one event, adds those that are ready as far as they fit, and returns how
// many it put in events. With an error it returns none.
func (s *Subscription) Read(ctx context.Context, events []event.Event) (int, error) {
	for ctx.Err() == nil {
		if n, err := s.take(events); n > 0 || err != nil || len(events) == 0 {
			return n, err
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
	}
	return 0, ctx.Err()
}

func (s *Subscription) take(events []event.Event) (int, error) {
	b := s.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed && s.next == caughtUp {
		s.end(ErrClosed)
	}
	n := 0
	for ; n < len(events) && s.next != caughtUp; n++ {
		events[n] = b.at(s.next).Event
		s.next = b.find(s.next+1, s.filter)
	}
	return n, s.err
}

// SetFilter replaces the filter. No event read after it returns is outside f.
// Earlier events that the old filter passed over are not brought back.
func (s *Subscription) SetFilter(f Filter) {
	s.bus.mu.Lock()
	defer s.bus.mu.Unlock()
	s.filter = f.clone()
	if s.next != caughtUp {
		s.next = s.bus.find(s.next, f)
	}
}

// Close ends the subscription at once, with [ErrClosed]. It may be called again.
func (s *Subscription) Close() {
	s.bus.mu.Lock()
	defer s.bus.mu.Unlock()
	s.end(ErrClosed)
}

// end keeps the first reason that it is given.
func (s *Subscription) end(reason error) {
	if s.err != nil {
		return
	}
	s.err, s.next = reason, caughtUp
	delete(s.bus.subs, s)
	s.signal()
}

func (s *Subscription) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}
