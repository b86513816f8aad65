package client

import (
	"encoding/json"
	"fmt"
)

const (
	maxQueueSpans = 10_000
	maxQueueBytes = 32 << 20
	maxBatchSpans = 200
	// maxBatchBytes limits one span too.
	maxBatchBytes = 4 << 20
)

var errQueueFull = fmt.Errorf("the queue is full, at %d spans or %d MiB", maxQueueSpans, maxQueueBytes>>20)

// A queued span is encoded already, so the program may change what it was made from.
type queued struct {
	// number counts from 1, in the order of arrival.
	number uint64
	trace  string
	span   json.RawMessage
	// meta describes the trace, and comes with its first span.
	meta json.RawMessage
}

func (s queued) size() int { return len(s.span) + len(s.meta) }

// A queue holds spans until amp has answered for them.
type queue struct {
	spans []queued
	bytes int
	// last is the number of the latest span.
	last uint64
}

func (q *queue) add(s queued) error {
	if s.size() > maxBatchBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d MiB", s.size(), maxBatchBytes>>20)
	}
	if len(q.spans) >= maxQueueSpans || q.bytes+s.size() > maxQueueBytes {
		return errQueueFull
	}
	q.last++
	s.number = q.last
	q.spans, q.bytes = append(q.spans, s), q.bytes+s.size()
	return nil
}

// batch copies the oldest spans that can share a request, up to the one numbered
// last. A request has one sessionMeta, so one that has it keeps to its trace.
func (q *queue) batch(limit int, last uint64) []queued {
	var batch []queued
	bytes := 0
	for i, s := range q.spans[:min(limit, len(q.spans))] {
		first := q.spans[0]
		apart := i > 0 && (s.meta != nil || first.meta != nil && s.trace != first.trace)
		if bytes += s.size(); apart || s.number > last || bytes > maxBatchBytes {
			break
		}
		batch = append(batch, s)
	}
	return batch
}

// removeThrough removes the spans up to a number, and returns how many they were.
func (q *queue) removeThrough(number uint64) (removed int) {
	for ; len(q.spans) > 0 && q.spans[0].number <= number; removed++ {
		q.bytes -= q.spans[0].size()
		q.spans[0] = queued{}
		q.spans = q.spans[1:]
	}
	return removed
}
