package analytics

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A sharedReply is read while its handler still writes.
type sharedReply struct {
	*httptest.ResponseRecorder
	mu sync.Mutex
}

func (r *sharedReply) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ResponseRecorder.Write(data)
}

// listen opens a stream. next returns what has come since it was last called.
func (c client) listen(ctx context.Context, query string) (next func() string, ended *bool) {
	reply, ended := &sharedReply{ResponseRecorder: httptest.NewRecorder()}, new(bool)
	go func() {
		c.server.ServeHTTP(reply, c.request(ctx, "stream?"+query))
		*ended = true
	}()
	synctest.Wait()
	return func() string {
		synctest.Wait()
		reply.mu.Lock()
		defer reply.mu.Unlock()
		defer reply.Body.Reset()
		return reply.Body.String()
	}, ended
}

func TestStreamSlidesItsWindowUntilTheKeyIsRevoked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		owner := newOwner(t)
		c := owner.project("a")
		c.report("leaving", "", ending("failure", time.Now().Add(-45*time.Second)))
		owner.report("another's", "", ending("success", time.Now()))
		next, ended := c.listen(t.Context(), "from=1m")
		tick := func() (o overview) {
			time.Sleep(streamEvery)
			check(t, json.Unmarshal([]byte(strings.TrimPrefix(next(), "event: overview\ndata: ")), &o))
			return o
		}
		equal(t, "at once", next(), ": connected\n\n")
		first := tick()
		c.report("coming", "", ending("success", time.Now()))
		second := tick()
		equal(t, "sessions and successes", []any{first.TotalSessions, first.SuccessRate, second.TotalSessions, second.SuccessRate}, []any{1, 0, 1, 100})

		check(t, c.store.RevokeTenant(t.Context(), c.tenant))
		time.Sleep(streamEvery)
		equal(t, "once revoked", next(), "")
		equal(t, "ended", *ended, true)
	})
}

func TestStreamTellsOfAFaultAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newOwner(t)
		next, _ := c.listen(t.Context(), "")
		next()
		check(t, c.keeper.Close())
		time.Sleep(2 * streamEvery)
		equal(t, "events", next(), strings.Repeat("event: error\ndata: {\"error\":\"Failed\"}\n\n", 2))
	})
}

func TestOneProjectCannotUseUpAnothersStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		owner := newOwner(t)
		greedy := owner.project("greedy")
		ctx, leave := context.WithCancel(t.Context())
		for range maxStreams {
			greedy.listen(ctx, "")
		}
		greedy.refused("stream", http.StatusTooManyRequests, "the limit")
		next, _ := owner.listen(t.Context(), "")
		equal(t, "another's", next(), ": connected\n\n")
		leave()
		synctest.Wait()
		next, _ = greedy.listen(t.Context(), "")
		equal(t, "after leaving", next(), ": connected\n\n")
	})
}

func TestStreamTellsAProxyNotToBuffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, reply := newOwner(t), httptest.NewRecorder()
		ctx, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		c.server.ServeHTTP(reply, c.request(ctx, "stream"))
		equal(t, "buffering", reply.Header().Get("X-Accel-Buffering"), "no")
	})
}
