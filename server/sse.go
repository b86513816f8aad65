package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
)

const eventStream = "text/event-stream"

func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	if q, ok := s.readQuery(w, r); ok {
		s.serveSSE(w, r, q)
	}
}

func (s *Server) serveSSE(w http.ResponseWriter, r *http.Request, q query) {
	f, ok := s.openFeed(w, q)
	if !ok {
		return
	}
	defer f.close()
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back until its buffer is full

	out := sseWriter{w, http.NewResponseController(w)}
	switch err := out.stream(r.Context(), f); {
	case errors.Is(err, bus.ErrSlow):
		s.logDrop(r, err)
		_ = out.print(": closed: " + reasonSlow + "\n\n")
	case errors.Is(err, os.ErrDeadlineExceeded):
		s.logDrop(r, err)
	case isRevoked(r.Context()):
		_ = out.print(": closed: " + ReasonRevoked + "\n\n")
	default: // a client that has left by itself reads nothing more
		_ = out.print(": closed: " + reasonShutdown + "\n\n")
	}
}

type sseWriter struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

func (out sseWriter) stream(ctx context.Context, f *feed) error {
	opening := ": connected\n\n"
	if f.init == nil {
		// An id with no data is no event, but it lets an EventSource that is
		// cut off before its first one resume from here.
		opening = fmt.Sprintf(": connected\nid: %d\n\n", f.start)
	}
	err := out.print(opening)
	for err == nil {
		beat, cancel := context.WithTimeout(ctx, heartbeatEvery)
		err = f.pump(beat, out.send)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			err = out.print(": heartbeat\n\n")
		}
	}
	return err
}

// send writes no "event:" line, which would hide the event from onmessage.
func (out sseWriter) send(frames []frame) error {
	out.extendDeadline()
	for _, f := range frames {
		if _, err := fmt.Fprintf(out.w, "id: %d\ndata: %s\n\n", f.seq, f.text); err != nil {
			return err
		}
	}
	return out.control.Flush()
}

func (out sseWriter) print(text string) error {
	out.extendDeadline()
	if _, err := fmt.Fprint(out.w, text); err != nil {
		return err
	}
	return out.control.Flush()
}

// extendDeadline leaves it to the write to report a connection that has failed.
func (out sseWriter) extendDeadline() {
	_ = out.control.SetWriteDeadline(time.Now().Add(writeTimeout))
}
