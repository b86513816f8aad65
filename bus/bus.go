// Package bus fans agent events out to subscribers in one process.
//
// # Delivery
//
// Every event gets the next sequence number, and each subscriber sees the
// events it asked for in that order, once. [Bus.Publish] never waits for a
// reader. The bus keeps the latest events in one ring, and a subscription is
// only a place in it, so memory does not grow with the number of subscribers
// or with their delay. A subscriber whose next event is about to leave the
// ring is closed with [ErrSlow]: nothing is ever skipped in silence.
package bus

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// DefaultCapacity is how many events a bus keeps, and so how far a subscriber
// may fall behind.
const DefaultCapacity = 16384

var (
	// ErrSlow ends a subscription that fell further behind than the bus keeps events.
	ErrSlow = errors.New("subscriber is too slow: it fell behind the kept events")
	// ErrClosed ends a subscription that was closed, or whose bus was.
	ErrClosed = errors.New("subscription is closed")
	// ErrTooOld refuses to resume where the bus cannot rule out a gap.
	ErrTooOld = errors.New("the events after that sequence number are no longer kept")
)

// A Bus is safe for concurrent use.
type Bus struct {
	capacity uint64
	base     uint64 // one below the first event's Seq

	mu     sync.Mutex // also guards the fields of every Subscription
	ring   []entry    // grows to capacity, then wraps
	latest uint64
	kinds  map[string]kind // of each instance, from discovered to lost
	subs   map[*Subscription]struct{}
	closed bool
}

type entry struct {
	event.Event
	kind
}

// A kind is what filters know of an instance beside its id.
type kind struct{ agent, tenant string }

// An Option changes a new [Bus].
type Option func(*Bus)

// WithCapacity keeps n events, and at least one, in place of [DefaultCapacity].
func WithCapacity(n int) Option {
	return func(b *Bus) { b.capacity = uint64(max(n, 1)) }
}

// WithRandomStart counts from a random number below 2^53, in place of the time.
// It is for one of several buses behind one address, which may start in the
// same instant: a number from one is then not taken for another's.
func WithRandomStart() Option {
	return func(b *Bus) {
		b.base = 1<<52 + rand.Uint64N(1<<51)
		b.latest = b.base
	}
}

// New returns an empty bus. Its sequence numbers count up from the present
// time in Unix microseconds, so that one from an earlier run is never taken
// for one of its own.
func New(opts ...Option) *Bus {
	start := uint64(time.Now().UnixMicro())
	b := &Bus{
		capacity: DefaultCapacity,
		base:     start,
		latest:   start,
		kinds:    map[string]kind{},
		subs:     map[*Subscription]struct{}{},
	}
	for _, opt := range opts {
		opt(b)
	}
	return b
}

// Publish sets e's Seq, and its Type from its Data, delivers it and returns
// the Seq. It never waits for a subscriber. A closed bus drops the event and
// returns the latest Seq.
func (b *Bus) Publish(e event.Event) uint64 {
	if e.Data != nil {
		e.Type = e.Data.EventType()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return b.latest
	}
	b.latest++
	e.Seq = b.latest
	if uint64(len(b.ring)) < b.capacity {
		b.ring = append(b.ring, entry{})
	}
	added := b.at(e.Seq)
	*added = entry{Event: e, kind: b.kindOf(e)}

	oldest := b.oldest()
	for s := range b.subs {
		switch {
		case s.next == caughtUp:
			if s.filter.matches(added) {
				s.next = e.Seq
				s.signal()
			}
		case s.next < oldest:
			s.end(ErrSlow)
		}
	}
	return e.Seq
}

// kindOf tells the kind of e's instance, which only the instance's
// first event states.
func (b *Bus) kindOf(e event.Event) kind {
	switch data := e.Data.(type) {
	case event.InstanceDiscovered:
		b.kinds[e.InstanceID] = kind{data.Type, data.Tenant}
	case event.InstanceLost:
		defer delete(b.kinds, e.InstanceID)
	}
	return b.kinds[e.InstanceID]
}

// Seq returns the latest sequence number. Resuming from it misses nothing,
// even if nothing has been published yet.
func (b *Bus) Seq() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.latest
}

// Recent returns the latest limit kept events that match f, oldest first. A
// limit of zero returns all of them.
func (b *Bus) Recent(f Filter, limit int) []event.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	events := []event.Event{}
	for seq := b.latest; seq >= b.oldest() && (limit <= 0 || len(events) < limit); seq-- {
		if kept := b.at(seq); f.matches(kept) {
			events = append(events, kept.Event)
		}
	}
	slices.Reverse(events)
	return events
}

// Close ends publishing. Subscribers read what is left, then get [ErrClosed].
func (b *Bus) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	for s := range b.subs {
		s.signal()
	}
}

// oldest is the first Seq in the ring, or the coming one if it is empty.
func (b *Bus) oldest() uint64 { return b.latest + 1 - uint64(len(b.ring)) }

func (b *Bus) at(seq uint64) *entry { return &b.ring[(seq-b.base-1)%b.capacity] }

// find returns the first Seq from seq on that matches f, or caughtUp.
func (b *Bus) find(seq uint64, f Filter) uint64 {
	for ; seq <= b.latest; seq++ {
		if f.matches(b.at(seq)) {
			return seq
		}
	}
	return caughtUp
}
