package server

import (
	"encoding/json"
	"sync"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A frame is an event as JSON. Its text is shared between feeds, and read-only.
type frame struct {
	seq  uint64
	text []byte
}

// A frameCache encodes each of the latest events once, for all feeds. An event
// that no feed wants is never encoded, and a feed that is further behind than
// the cache reaches pays for its own.
type frameCache [1024]struct {
	sync.Mutex
	frame
}

func (c *frameCache) encode(e event.Event) (frame, error) {
	slot := &c[e.Seq%uint64(len(c))]
	slot.Lock()
	defer slot.Unlock()
	if slot.seq == e.Seq {
		return slot.frame, nil
	}
	encoded, err := encodeFrame(e)
	if err == nil && e.Seq > slot.seq {
		slot.frame = encoded
	}
	return encoded, err
}

func encodeFrame(e event.Event) (frame, error) {
	text, err := json.Marshal(e)
	return frame{seq: e.Seq, text: text}, err
}
