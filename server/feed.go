package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// batchSize is how many waiting events a feed sends in one write. No event
// ever waits for a batch to fill.
const batchSize = 64

// What a client is told when the server ends its feed.
const (
	reasonSlow     = "too slow: reconnect for a fresh snapshot"
	reasonShutdown = "amp is shutting down"
)

// A feed is one client's events, whatever carries them. One goroutine reads it.
type feed struct {
	server *Server
	query  query
	sub    *bus.Subscription
	// start is the Seq that the feed's events follow.
	start uint64
	// init is the snapshot, until it has been read.
	init []frame

	events [batchSize]event.Event
	frames [batchSize]frame
}

// openFeed subscribes as q asks, or answers why it cannot. The caller closes the feed.
func (s *Server) openFeed(w http.ResponseWriter, q query) (*feed, bool) {
	f := &feed{server: s, query: q}
	if err := f.subscribe(q); err != nil {
		s.fail(w, "open feed", err)
		return nil, false
	}
	select {
	case s.feeds <- struct{}{}:
		return f, true
	default:
		f.sub.Close()
		w.Header().Set("Retry-After", "5")
		writeError(w, http.StatusServiceUnavailable, fmt.Sprintf("Too many subscribers: the limit is %d", maxFeeds))
		return nil, false
	}
}

// subscribe starts after q.since, or from now if q wants no snapshot. Where
// neither holds, or the place is too old, it starts with a snapshot.
func (f *feed) subscribe(q query) (err error) {
	events := f.server.opts.Bus
	if q.resume || !q.init {
		if f.start = q.since; !q.resume {
			f.start = events.Seq()
		}
		if f.sub, err = events.Resume(f.start, q.filter); !errors.Is(err, bus.ErrTooOld) {
			return err
		}
	}

	first, err := q.audience.snapshots.encode(f.server.opts.Live, events, q.filter, q.audience)
	if err != nil {
		return fmt.Errorf("encode snapshot: %w", err)
	}
	f.start, f.init = first.seq, []frame{first}
	if f.sub, err = events.Resume(f.start, q.filter); err != nil {
		return fmt.Errorf("follow snapshot: %w", err)
	}
	return nil
}

// next waits for at least one event, for which its dialect may have no frame.
// The slice is valid until the next call.
func (f *feed) next(ctx context.Context) ([]frame, error) {
	if init := f.init; init != nil {
		f.init = nil
		return init, nil
	}
	n, err := f.sub.Read(ctx, f.events[:])
	frames := f.frames[:0]
	for _, e := range f.events[:n] {
		var err error
		if frames, err = f.query.appendFrames(frames, e); err != nil {
			// Ending the feed would only bring its client back to this event.
			f.server.log.Error("event left out of a feed", zap.Uint64("seq", e.Seq), zap.Error(err))
		}
	}
	return frames, err
}

// pump passes frames to send until that fails, the subscription ends or ctx is done.
func (f *feed) pump(ctx context.Context, send func([]frame) error) error {
	for {
		frames, err := f.next(ctx)
		if err != nil {
			return err
		}
		if err := send(frames); err != nil {
			return err
		}
	}
}

func (f *feed) close() {
	f.sub.Close()
	<-f.server.feeds
}

// logDrop tells the owner of a client that lost its feed by not keeping up.
func (s *Server) logDrop(r *http.Request, err error) {
	s.log.Warn("subscriber dropped", zap.String("client", r.RemoteAddr), zap.Error(err))
}
