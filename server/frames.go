package server

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A frame is an event as JSON. Its text is shared between feeds, and read-only.
type frame struct {
	seq  uint64
	kind event.Type
	text []byte
}

// A frameCache encodes each of the latest events once, for all feeds of one
// dialect. An event that no feed wants is never encoded, and a feed that is
// further behind than the cache reaches pays for its own.
type frameCache [1024]struct {
	sync.Mutex
	seq    uint64
	frames []frame
}

func (c *frameCache) encode(e event.Event, d dialect) ([]frame, error) {
	slot := &c[e.Seq%uint64(len(c))]
	slot.Lock()
	defer slot.Unlock()
	if slot.seq == e.Seq {
		return slot.frames, nil
	}
	var frames []frame
	for _, worded := range d.events(e) {
		encoded, err := encodeFrame(worded)
		if err != nil {
			return nil, err
		}
		frames = append(frames, encoded)
	}
	if e.Seq > slot.seq {
		slot.seq, slot.frames = e.Seq, frames
	}
	return frames, nil
}

func encodeFrame(e event.Event) (frame, error) {
	text, err := json.Marshal(e)
	return frame{seq: e.Seq, kind: e.Type, text: text}, err
}

// appendFrames appends what q's client gets for e. Of several frames only the
// last has e's Seq, so that a client that is cut off among them resumes before e.
func (q query) appendFrames(frames []frame, e event.Event) ([]frame, error) {
	worded, err := q.audience.frames.encode(e, q.audience)
	first := len(frames)
	for _, f := range worded {
		if len(q.types) == 0 || slices.Contains(q.types, f.kind) {
			frames = append(frames, f)
		}
	}
	for n := first; n < len(frames)-1; n++ {
		frames[n] = frames[n].backdated()
	}
	return frames, err
}

// backdated returns f with the Seq before its own, which is the first number in its text.
func (f frame) backdated() frame {
	f.text = bytes.Replace(f.text, strconv.AppendUint(nil, f.seq, 10), strconv.AppendUint(nil, f.seq-1, 10), 1)
	f.seq--
	return f
}
