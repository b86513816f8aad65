package analytics

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/nest"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	streamEvery = 10 * time.Second
)

// streams counts the open ones of each tenant, so that none can use up another's.
type streams struct {
	mu   sync.Mutex
	open map[string]int
}

func (s *streams) add(tenant string, n int) (open int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[string]int{}
	}
	s.open[tenant] += n
	return s.open[tenant]
}

var errRevoked = errors.New("the project's key has been revoked")

func (a *api) stream(w http.ResponseWriter, plain *http.Request) {
	r, tenant := newRequest(plain), server.CallerOf(plain.Context()).Tenant
	r.window()
	// The daemon keeps history current by itself, and a stream is not asked for its past.
	r.query.Set("wait", "false")
	if _, err := a.open(r); err != nil {
		fail(r.Context(), w, err)
		return
	}
	defer a.streams.add(tenant, -1)
	if a.streams.add(tenant, 1) > maxStreams {
		nest.Fail(w, http.StatusTooManyRequests, fmt.Sprintf("%d streams are open already, which is the limit", maxStreams))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back until its buffer is full

	tick := time.NewTicker(streamEvery)
	defer tick.Stop()
	for text := ": connected\n\n"; send(w, []byte(text)) == nil && http.NewResponseController(w).Flush() == nil; {
		select {
		case <-r.Context().Done():
			return
		case <-tick.C:
		}
		data, err := a.nextOverview(r, tenant)
		switch {
		case errors.Is(err, errRevoked), r.Context().Err() != nil:
			return
		case err != nil:
			text = "event: error\ndata: {\"error\":\"Failed\"}\n\n"
		default:
			text = fmt.Sprintf("event: overview\ndata: %s\n\n", data)
		}
	}
}

// nextOverview reads the window anew, so that it slides.
func (a *api) nextOverview(r *request, tenant string) ([]byte, error) {
	window := r.window()
	store, err := a.open(r)
	if err != nil {
		return nil, err
	}
	if tenant != "" {
		all, err := store.Tenants(r.Context())
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(all, func(t history.Tenant) bool { return t.ID == tenant && t.Revoked }) {
			return nil, errRevoked
		}
	}
	figures, err := overviewWithTrends(r.Context(), store, window)
	if err != nil {
		return nil, err
	}
	return json.Marshal(figures)
}

// send writes one part of a long reply.
func send(w http.ResponseWriter, data []byte) error {
	_, err := httpio.Timed{ResponseWriter: w}.Write(data)
	return err
}
