package server

import (
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A snapshot of at least sharedSnapshotBytes serves every feed that opens
// within sharedSnapshotAge. Feeds go on from its Seq, so they miss nothing.
const (
	sharedSnapshotBytes = 256 << 10
	sharedSnapshotAge   = time.Second
)

// A snapshotCache spares amp a copy of a large snapshot for each of many
// clients that connect at once, as they do after a restart.
type snapshotCache struct {
	mu     sync.Mutex
	shared *frame
}

// encode returns an init event for the instances that filter covers.
func (c *snapshotCache) encode(live Live, events *bus.Bus, filter bus.Filter, d dialect) (frame, error) {
	if len(filter.Instances)+len(filter.Agents) > 0 || filter.Tenant != "" {
		return encodeSnapshot(live, filter, d)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shared != nil && canResume(events, c.shared.seq) {
		return *c.shared, nil
	}
	encoded, err := encodeSnapshot(live, filter, d)
	if err == nil && len(encoded.text) >= sharedSnapshotBytes {
		c.shared = &encoded
		time.AfterFunc(sharedSnapshotAge, c.forget)
	}
	return encoded, err
}

func (c *snapshotCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shared = nil
}

func canResume(events *bus.Bus, since uint64) bool {
	sub, err := events.Resume(since, bus.Filter{})
	if err == nil {
		sub.Close()
	}
	return err == nil
}

func encodeSnapshot(live Live, filter bus.Filter, d dialect) (frame, error) {
	snapshot := d.snapshot(shareOf(live, filter.Tenant))
	snapshot.Instances = covered(snapshot.Instances, filter)
	return encodeFrame(event.Event{Seq: snapshot.Seq, Type: event.TypeInit, Timestamp: event.MillisOf(time.Now()), Data: snapshot})
}
