package client

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// bubble runs a test on a pretend clock.
func bubble(t *testing.T, test func(t *testing.T, c *Client, amp *fakeAmp)) {
	synctest.Test(t, func(t *testing.T) {
		c, amp := newClient(t)
		test(t, c, amp)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestClientLinksOnlyTheStandardLibraryAndAmpsVocabulary(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.Name}}{{end}}").Output()
	equal(t, "go list", err, nil)
	equal(t, "packages", strings.Join(strings.Fields(string(out)), " "), "event adapter client")
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, options := range map[string]Options{
		`"localhost:9527"`:    {URL: "localhost:9527", Key: "k"},
		`"http://host?a=b"`:   {URL: "http://host?a=b", Key: "k"},
		"amp projects create": {Key: " \n"},
		"printable":           {Key: "al_1\r\nHost: elsewhere"},
		"negative":            {Key: "k", Interval: -1},
	} {
		_, err := New(options)
		fails(t, err, want)
	}
}

func TestSpansWaitOneIntervalAndAFullBatchDoesNot(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		trace := c.Trace(TraceOptions{})
		trace.Step("a")
		pass(defaultInterval - 1)
		trace.Step("b")
		equal(t, "before the interval", amp.names(), "")
		pass(1)
		equal(t, "after it", amp.names(), "a b")

		for range maxBatchSpans {
			trace.Step("c")
		}
		pass(0)
		equal(t, "spans", len(amp.spans()), 2+maxBatchSpans)
		pass(time.Hour)
		amp.with(func() { equal(t, "requests", amp.tries, 2) })
	})
}

func TestSpansOutlastAnOutageInOrder(t *testing.T) {
	// A 200 that is not amp's has stored nothing.
	for _, status := range []int{down, silent, http.StatusOK, http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
			amp.answerWith(status)
			trace := c.Trace(TraceOptions{})
			trace.Step("a")
			pass(10 * time.Minute)
			trace.Step("b")
			amp.with(func() {
				if amp.tries < 10 || amp.tries > 40 || len(amp.errors) < amp.tries-1 {
					t.Errorf("status %d: %d tries and %d errors in ten minutes", status, amp.tries, len(amp.errors))
				}
			})
			amp.answerWith(0)
			pass(requestTimeout + longestPause)
			equal(t, fmt.Sprint("after status ", status), amp.names(), "a b")
			equal(t, "Close", c.Close(t.Context()), nil)
		})
	}
}

func TestABadSpanCostsOnlyItself(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		trace := c.Trace(TraceOptions{})
		for name := range strings.FieldsSeq("a b bad c d bad e") {
			trace.Step(name)
		}
		fails(t, c.Flush(t.Context()), "400", "a bad span")
		equal(t, "stored", strings.ReplaceAll(amp.names(), " |", ""), "a b c d e")
		fails(t, c.Close(t.Context()), "amp: 2;", "a bad span")
	})
}

func TestAWrongKeyOrARedirectIsNotTriedAgain(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusTemporaryRedirect} {
		bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
			amp.answerWith(status)
			c.Trace(TraceOptions{}).Step("a").End(nil)
			pass(time.Hour)
			fails(t, c.Close(t.Context()), "amp: 2;", fmt.Sprint(status, ": not now"))
			amp.with(func() { equal(t, "requests", amp.tries, 1) })
		})
	}
}

func TestPastTheQueuesLimitsSpansAreDroppedAndCounted(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		amp.answerWith(down)
		trace, began := c.Trace(TraceOptions{}), time.Now()
		trace.Step(strings.Repeat("x", maxBatchBytes))
		for range maxQueueSpans + 2 {
			trace.Step("a")
		}
		equal(t, "time spent waiting", time.Since(began), 0)
		amp.answerWith(0)
		fails(t, c.Close(t.Context()), "amp: 3;", "the limit is 4 MiB")
		equal(t, "stored", len(amp.spans()), maxQueueSpans)
	})
}

func TestQueueAndBatchAreBoundedInBytes(t *testing.T) {
	var q queue
	megabyte := queued{span: make([]byte, 1<<20)}
	for range maxQueueBytes >> 20 {
		equal(t, "add", q.add(megabyte), nil)
	}
	equal(t, "one more", q.add(megabyte), errQueueFull)
	equal(t, "spans in a batch", len(q.batch(maxBatchSpans, q.last)), maxBatchBytes>>20)
	equal(t, "removed", q.removeThrough(1), 1)
	equal(t, "add after that", q.add(megabyte), nil)
}

func TestCloseSendsWhatIsQueuedAndDropsWhatComesLater(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		amp.answerWith(silent)
		trace := c.Trace(TraceOptions{})
		trace.Step("a")
		pass(time.Second)
		amp.answerWith(0)
		trace.End(nil)
		began := time.Now()
		equal(t, "Close", c.Close(t.Context()), nil)
		equal(t, "time spent on the send that hung", time.Since(began), 0)
		trace.Step("late")
		pass(time.Hour)
		equal(t, "stored", amp.names(), "a trace.success")
		fails(t, c.Close(t.Context()), "amp: 1;", "closed")
	})
}

func TestCloseGivesUp(t *testing.T) {
	for status, limit := range map[int]time.Duration{down: 2 * time.Second, silent: 5 * time.Second} {
		bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
			amp.answerWith(status)
			c.Trace(TraceOptions{}).End(nil)
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			began := time.Now()
			fails(t, c.Close(ctx), "amp: 1;")
			equal(t, "within the limit", time.Since(began) <= limit, true)
		})
	}
}

func TestConcurrentTracesKeepTheirOrderAndTheirOwnDescription(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		const traces, steps = 8, 100
		var agents sync.WaitGroup
		for n := range traces {
			agents.Go(func() {
				trace := c.Trace(TraceOptions{ID: fmt.Sprint(n), Task: fmt.Sprint(n)})
				for step := range steps {
					trace.Step(fmt.Sprint(step))
					time.Sleep(time.Duration(n) * time.Millisecond)
				}
			})
		}
		agents.Wait()
		equal(t, "Close", c.Close(t.Context()), nil)
		next, described := map[any]int{}, 0
		for _, batch := range amp.batches() {
			if batch.SessionMeta != nil {
				described++
			}
			for _, s := range batch.Spans {
				equal(t, "step", s["name"], any(fmt.Sprint(next[s["traceId"]])))
				next[s["traceId"]]++
				if batch.SessionMeta != nil {
					equal(t, "the batch's task", batch.SessionMeta["task"], s["traceId"])
				}
			}
		}
		equal(t, "descriptions", described, traces)
		equal(t, "spans", len(amp.spans()), traces*steps)
	})
}
