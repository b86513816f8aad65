package capture

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// errUnseen ends a copy of traffic that may itself have gone on.
var errUnseen = errors.New("the rest was not copied")

// A budget is memory that many copies share.
type budget struct {
	limit int64
	used  atomic.Int64
}

func (b *budget) take(n int) bool {
	if b.used.Add(int64(n)) > b.limit {
		b.give(n)
		return false
	}
	return true
}

func (b *budget) give(n int) { b.used.Add(-int64(n)) }

// A piece is a chunk of a response, or a message on a socket.
type piece struct {
	data       []byte
	at         time.Time
	fromClient bool
}

// cost includes the piece's place in a queue.
func (p piece) cost() int { return len(p.data) + 64 }

// A queue takes pieces from the traffic's path to one reader.
type queue struct {
	budget *budget
	wake   chan struct{}

	mu      sync.Mutex
	pieces  []piece
	size    int
	cause   error
	endedAt time.Time
}

func newQueue(b *budget) *queue { return &queue{budget: b, wake: make(chan struct{}, 1)} }

// put never waits. It reports false if there is no room, and ignores a piece
// that comes after the end.
func (q *queue) put(p piece) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.cause != nil {
		return true
	}
	if q.size+p.cost() > maxBacklog || !q.budget.take(p.cost()) {
		return false
	}
	q.pieces, q.size = append(q.pieces, p), q.size+p.cost()
	q.signal()
	return true
}

// end says why no more pieces come. The first cause holds.
func (q *queue) end(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.cause == nil {
		q.cause, q.endedAt = cause, time.Now()
		q.signal()
	}
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// next waits for a piece. After the last, it returns the time and cause of the end.
func (q *queue) next() (piece, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.pieces) == 0 {
		if q.cause != nil {
			return piece{at: q.endedAt}, q.cause
		}
		q.mu.Unlock()
		<-q.wake
		q.mu.Lock()
	}
	p := q.pieces[0]
	q.pieces[0] = piece{}
	q.pieces, q.size = q.pieces[1:], q.size-p.cost()
	q.budget.give(p.cost())
	return p, nil
}

// discard ends the queue and frees what it holds.
func (q *queue) discard() {
	q.end(errUnseen)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.budget.give(q.size)
	q.pieces, q.size = nil, 0
}

// A queueReader reads a queue as a body. Its piece tells when the bytes that
// were read last had arrived.
type queueReader struct {
	queue *queue
	piece
	cause error
}

func (r *queueReader) Read(p []byte) (int, error) {
	if len(r.data) == 0 {
		r.piece, r.cause = r.queue.next()
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, r.cause
}
