package history

import "sync"

// Changed returns a channel that is closed once a later change may have been
// committed, by this store or by another on the same database. A follower takes
// the channel first, then reads what is new, and then waits. It is only a hint:
// it can be closed for nothing, and a follower also looks now and then unasked.
func (s *Store) Changed() <-chan struct{} {
	next := s.changed.next()
	if s.postgres != nil {
		s.postgres.start(s.changed.wake)
	}
	return next
}

// A broadcast wakes all who wait for it.
type broadcast struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

func (b *broadcast) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}
