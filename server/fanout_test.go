package server

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

type countingPayload struct{ encoded *atomic.Int32 }

func (countingPayload) EventType() event.Type { return event.TypeMessage }

func (p countingPayload) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, `{"contentPreview":"encoding %d"}`, p.encoded.Add(1)), nil
}

func TestEventIsEncodedOnceForAllSubscribers(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		first, second, next := f.dial(t, "/"), f.dial(t, "/"), f.stream(t, "/api/events")
		readEvent(t, first)
		readEvent(t, second)
		next()
		f.bus.Publish(event.Event{Data: countingPayload{new(atomic.Int32)}})
		for _, text := range []string{readText(t, first), readText(t, second), next()} {
			contains(t, text, `"encoding 1"`)
		}
	})
}

func TestLaggingFeedNeitherReadsNorEvictsANewerFrame(t *testing.T) {
	var cache frameCache
	payload, newer := countingPayload{new(atomic.Int32)}, uint64(1+len(cache))
	for _, step := range []struct{ seq, encoding uint64 }{{newer, 1}, {1, 2}, {newer, 1}} {
		got, err := cache.encode(event.Event{Seq: step.seq, Data: payload}, own{})
		must(t, err)
		contains(t, string(got[0].text), fmt.Sprint("encoding ", step.encoding))
	}
}

// BenchmarkFanOut is the time for one event to reach every WebSocket client
// over loopback, the clients' own work included. A burst of one is the
// baseline, in which no two events can share a write.
func BenchmarkFanOut(b *testing.B) {
	for _, c := range []struct{ clients, burst int }{{1, 1}, {100, 1}, {100, 32}} {
		b.Run(fmt.Sprintf("clients=%d/burst=%d", c.clients, c.burst), func(b *testing.B) {
			f := newFixture(Options{}).serveTCP(b)
			var unread sync.WaitGroup
			for range c.clients {
				conn := f.dial(b, "/")
				readEvent(b, conn)
				go func() {
					for {
						_, message, err := conn.Reader(context.Background())
						if err != nil {
							return
						}
						_, _ = io.Copy(io.Discard, message) // a failure ends the next read too
						unread.Done()
					}
				}()
			}
			text := strings.Repeat("x", 200)
			for sent := 1; b.Loop(); sent++ {
				unread.Add(c.clients)
				if f.say("a-1", text); sent%c.burst == 0 {
					unread.Wait()
				}
			}
			unread.Wait()
		})
	}
}
