package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func readText(t testing.TB, conn *websocket.Conn) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	kind, text, err := conn.Read(ctx)
	must(t, err)
	equal(t, "kind of frame", kind, websocket.MessageText)
	return string(text)
}

func readEvent(t testing.TB, conn *websocket.Conn) (e event.Event) {
	t.Helper()
	must(t, json.Unmarshal([]byte(readText(t, conn)), &e))
	return e
}

func readUntilClosed(conn *websocket.Conn) (reason websocket.CloseError) {
	for {
		if _, _, err := conn.Read(context.Background()); err != nil {
			errors.As(err, &reason)
			return reason
		}
	}
}

func command(t *testing.T, conn *websocket.Conn, text string) {
	t.Helper()
	must(t, conn.Write(t.Context(), websocket.MessageText, []byte(text)))
	synctest.Wait()
}

func TestSnapshotAndFeedHaveNoGapOrRepeat(t *testing.T) {
	const total = 3000
	f := newFixture(Options{}).serveTCP(t)
	var publishing sync.WaitGroup
	var conns []*websocket.Conn
	for i := range 10 {
		publishing.Go(func() {
			for range total / 10 {
				f.say("alpha-1", "hello")
			}
		})
		conns = append(conns, f.dial(t, []string{"/", "/ws"}[i%2]))
	}
	publishing.Wait()
	for _, conn := range conns {
		first := readEvent(t, conn)
		seq := first.Seq
		for seen := first.Data.(event.Snapshot).Summary.TotalMessages; seen < total; seen++ {
			seq++
			equal(t, "seq", readEvent(t, conn).Seq, seq)
		}
		equal(t, "last seq", seq, f.bus.Seq())
	}
}

func TestFiltersNarrowTheSnapshotAndTheFeed(t *testing.T) {
	for _, query := range []string{"instance=alpha-1,gone-3&type=instance_lost", "agent=alpha&type=error&type=instance_lost"} {
		inBubble(t, 100, func(t *testing.T, f *fixture) {
			f.start("alpha-1", "beta-2")
			conn := f.dial(t, "/?"+query)
			equal(t, "snapshot", ids(readEvent(t, conn).Data.(event.Snapshot).Instances), []string{"alpha-1"})
			f.say("alpha-1", "wrong type")
			f.lose("beta-2")
			want := f.lose("alpha-1")
			equal(t, query, readEvent(t, conn).Seq, want)
		})
	}
}

func TestResumeReplaysOrFallsBackToASnapshot(t *testing.T) {
	inBubble(t, 2, func(t *testing.T, f *fixture) {
		one, two, three := f.say("a-1", "one"), f.say("a-1", "two"), f.say("a-1", "three")
		equal(t, "resumed at", readEvent(t, f.dial(t, fmt.Sprint("/?since=", one))).Seq, two)
		for _, since := range []uint64{0, one - 1, three + 1} {
			first := readEvent(t, f.dial(t, fmt.Sprint("/?since=", since)))
			equal(t, "first event", fmt.Sprint(first.Type, first.Seq), fmt.Sprint(event.TypeInit, three))
		}
	})
}

func TestSubscribeCommandNarrowsTheFeed(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		conn := f.dial(t, "/")
		readEvent(t, conn)
		for _, id := range []string{"a-1", "a-1", "c-3"} {
			command(t, conn, fmt.Sprintf(`{"type":"subscribe","instanceId":%q}`, id))
		}
		first, _, second := f.say("a-1", "yes"), f.say("b-2", "no"), f.say("c-3", "yes")
		equal(t, "seqs", []uint64{readEvent(t, conn).Seq, readEvent(t, conn).Seq}, []uint64{first, second})
	})
}

func TestBadCommandsLeaveTheFeedOpenAndWhole(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		conn := f.dial(t, "/")
		readEvent(t, conn)
		for _, ignored := range []string{`42`, `{"type":"dance","instanceId":"b-2"}`, `{"type":"subscribe"}`, `{"type":"subscribe","instanceId":7}`} {
			command(t, conn, ignored)
		}
		command(t, conn, "{not json")
		equal(t, "reply", readText(t, conn), `{"error":"Invalid JSON"}`)
		want := f.say("a-1", "still here")
		equal(t, "seq", readEvent(t, conn).Seq, want)
	})
}

func TestCommandsAreLimited(t *testing.T) {
	f := newFixture(Options{}).serveTCP(t)
	conn := f.dial(t, "/")
	readEvent(t, conn)
	for i := range maxFilterValues + 1 {
		must(t, conn.Write(t.Context(), websocket.MessageText, fmt.Appendf(nil, `{"type":"subscribe","instanceId":"a-%d"}`, i)))
	}
	contains(t, readText(t, conn), "Too many subscriptions")
	must(t, conn.Write(t.Context(), websocket.MessageText, make([]byte, maxCommandBytes+1)))
	equal(t, "close code", readUntilClosed(conn).Code, websocket.StatusMessageTooBig)
}

func TestEventLargerThanABatchArrivesWhole(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		conn := f.dial(t, "/")
		readEvent(t, conn)
		texts := []string{"short", strings.Repeat("é\n", 2*maxBatchBytes), "short again"}
		for _, text := range texts {
			f.say("a-1", text)
		}
		for _, text := range texts {
			equal(t, "text", readEvent(t, conn).Data.(event.Message).ContentPreview, text)
		}
	})
}

func TestEventThatCannotBeEncodedCostsOnlyItself(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		conn := f.dial(t, "/")
		readEvent(t, conn)
		f.bus.Publish(event.Event{Data: event.Quota{Windows: []event.QuotaWindow{{UsedPercent: math.NaN()}}}})
		want := f.say("a-1", "next")
		equal(t, "seq", readEvent(t, conn).Seq, want)
		equal(t, "logged", f.logs.FilterMessage("event left out of a feed").Len(), 1)
	})
}

func TestSlowClientIsClosedWithAReasonAndOthersLoseNothing(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, f *fixture) {
		slow, quick := f.dial(t, "/"), f.dial(t, "/")
		readEvent(t, quick)
		for range 10 {
			want := f.say("a-1", "hello")
			equal(t, "seq", readEvent(t, quick).Seq, want)
		}
		equal(t, "close", readUntilClosed(slow), websocket.CloseError{Code: websocket.StatusTryAgainLater, Reason: reasonSlow})
	})
}

func TestStuckClientsAreDroppedAtTheWriteDeadline(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		f.dial(t, "/")
		f.request(t, "/api/events")
		f.say("a-1", "never read")
		time.Sleep(writeTimeout - time.Millisecond)
		equal(t, "feeds before the deadline", len(f.feeds), 2)
		time.Sleep(time.Second)
		equal(t, "feeds after it", len(f.feeds), 0)
		equal(t, "logged", f.logs.FilterMessage("subscriber dropped").Len(), 2)
	})
}

func TestQuietClientStaysOnlyIfItAnswersPings(t *testing.T) {
	for _, answers := range []bool{true, false} {
		inBubble(t, 100, func(t *testing.T, f *fixture) {
			conn, _, err := websocket.Dial(t.Context(), "ws://localhost", &websocket.DialOptions{
				HTTPClient:     f.client,
				OnPingReceived: func(context.Context, []byte) bool { return answers },
			})
			must(t, err)
			closed := make(chan websocket.CloseError)
			go func() { closed <- readUntilClosed(conn) }()
			time.Sleep(10*time.Minute + time.Second)
			f.bus.Close()
			want := websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: "no answer to a ping"}
			if answers {
				want = websocket.CloseError{Code: websocket.StatusGoingAway, Reason: reasonShutdown}
			}
			equal(t, "close", <-closed, want)
			_ = conn.CloseNow()
		})
	}
}

func TestShutdownSendsACloseFrameAndOutlastsStuckClients(t *testing.T) {
	f := newFixture(Options{}).serve(t, net.IPv6loopback)
	reading := f.dial(t, "/")
	readEvent(t, reading)
	f.dial(t, "/")
	f.request(t, "/api/events?init=true")
	closed := make(chan websocket.CloseError)
	go func() { closed <- readUntilClosed(reading) }()
	f.stop()
	equal(t, "close", <-closed, websocket.CloseError{Code: websocket.StatusGoingAway, Reason: reasonShutdown})
	equal(t, "open feeds", len(f.feeds), 0)
}

func TestSubscribersAreLimitedAndALeaverFreesItsPlace(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		for range maxFeeds - 1 {
			f.feeds <- struct{}{}
		}
		last := f.dial(t, "/")
		readEvent(t, last)
		equal(t, "SSE", f.request(t, "/api/events").StatusCode, http.StatusServiceUnavailable)
		equal(t, "WebSocket", f.request(t, "/ws", upgrade...).StatusCode, http.StatusServiceUnavailable)
		must(t, last.Close(websocket.StatusNormalClosure, ""))
		synctest.Wait()
		equal(t, "after one left", f.request(t, "/api/events").StatusCode, http.StatusOK)
	})
}
