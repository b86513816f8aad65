package server

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// stream opens an SSE feed, and returns a function that reads one block of it.
func (f *fixture) stream(t *testing.T, target string, headers ...string) func() string {
	reply := f.request(t, target, headers...)
	equal(t, "content type", reply.Header.Get("Content-Type"), "text/event-stream")
	equal(t, "caching", reply.Header.Get("Cache-Control"), "no-cache")
	equal(t, "a proxy's buffering", reply.Header.Get("X-Accel-Buffering"), "no")
	lines := bufio.NewReader(reply.Body)
	return func() (block string) {
		t.Helper()
		for !strings.HasSuffix(block, "\n\n") {
			line, err := lines.ReadString('\n')
			must(t, err)
			block += line
		}
		return block
	}
}

func TestSSEEventIsAnIDLineAndOneDataLine(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		next := f.stream(t, "/api/events")
		equal(t, "opening", next(), fmt.Sprintf(": connected\nid: %d\n\n", f.bus.Seq()))
		seq := f.say("a-1", "two\n\ndata: lines")
		equal(t, "event", next(), fmt.Sprintf("id: %[1]d\ndata: "+`{"seq":%[1]d,"type":"message","instanceId":"a-1","timestamp":0,`+
			`"data":{"role":"assistant","contentPreview":"two\n\ndata: lines","timestamp":0}}`+"\n\n", seq))
	})
}

func TestSSEResumesOrSendsASnapshot(t *testing.T) {
	inBubble(t, 2, func(t *testing.T, f *fixture) {
		one, two, three := f.say("a-1", "one"), f.say("a-1", "two"), f.say("a-1", "three")
		snapshot := fmt.Sprintf(`{"seq":%d,"type":"init"`, three)
		for _, c := range []struct{ query, lastID, want string }{
			{"init=true", "", snapshot},
			{fmt.Sprint("since=", one), "", `"two"`},
			{fmt.Sprint("init=true&since=", one), fmt.Sprint(two), `"three"`},
			{"", fmt.Sprint(one - 1), snapshot},
		} {
			next := f.stream(t, "/api/events?"+c.query, "Last-Event-ID: "+c.lastID)
			next()
			contains(t, next(), c.want)
		}
	})
}

func TestQuietSSEFeedHasHeartbeats(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		next, start := f.stream(t, "/api/events"), time.Now()
		next()
		for range 20 {
			equal(t, "block", next(), ": heartbeat\n\n")
		}
		equal(t, "time taken", time.Since(start), 20*heartbeatEvery)
	})
}

func TestInstanceEventsAreAFeedForAClientThatAcceptsOne(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		f.start("alpha-1", "beta-2")
		next := f.stream(t, "/api/instances/al/events", "Accept: text/event-stream")
		next()
		f.say("beta-2", "other")
		f.say("alpha-1", "mine")
		contains(t, next(), `"mine"`)
	})
}

func TestSSEClientIsToldWhyItsFeedEnds(t *testing.T) {
	for _, reason := range []string{reasonSlow, reasonShutdown} {
		inBubble(t, 4, func(t *testing.T, f *fixture) {
			body := f.request(t, "/api/events").Body
			if reason == reasonShutdown {
				go f.stop()
			} else {
				for range 10 {
					f.say("a-1", "hello")
					synctest.Wait()
				}
			}
			text, err := io.ReadAll(body)
			must(t, err)
			contains(t, string(text), ": closed: "+reason+"\n\n")
		})
	}
}
