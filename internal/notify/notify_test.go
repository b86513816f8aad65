package notify

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// start runs a notifier with these destinations, inside a synctest bubble.
func start(t *testing.T, b *bus.Bus, options Options, senders ...sender) (n *Notifier, stop func()) {
	n, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	for _, send := range senders {
		n.add("there", "Look.", send)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		equal(t, "Run", n.Run(ctx, b), nil)
	}()
	synctest.Wait()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return n, stop
}

func complete(b *bus.Bus) uint64 { return b.Publish(on("a", 0, event.Completion{})) }

func recordInto(seqs *[]uint64) sender {
	return func(_ context.Context, n notice) error {
		*seqs = append(*seqs, n.Seq)
		return nil
	}
}

func hang(ctx context.Context, _ notice) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestOffUntilConfigured(t *testing.T) {
	for _, options := range []Options{everything(), {Desktop: true}, {Webhooks: []Webhook{{URL: "http://127.0.0.1/x"}}}} {
		n, err := New(options)
		equal(t, "error", err, nil)
		equal(t, "enabled", n.Enabled(), options.Events == nil)
	}
}

func TestBadOptionsAreNamedWithoutTheURL(t *testing.T) {
	for want, options := range map[string]Options{
		`notify.events has "wait"`:   {Events: []string{"wait"}},
		"notify.quotaPercent is 101": {Events: []string{"quota"}, QuotaPercent: 101},
		"notify.quotaPercent is NaN": {Events: []string{"quota"}, QuotaPercent: math.NaN()},
		"notify.webhooks[0].url":     {Webhooks: []Webhook{{URL: "hooks.test/SECRET"}}},
		"notify.webhooks[1].url":     {Webhooks: []Webhook{{URL: "https://hooks.test"}, {URL: "https://hooks.test/SECRET%zz"}}},
		"notify.webhooks[0].format":  {Webhooks: []Webhook{{Format: "https://hooks.test/SECRET"}}},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("New = %v, want %q and no secret", err, want)
		}
	}
}

func TestASlowDestinationDelaysNoOtherAndLosesItsOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var published, quick, slow []uint64
		b, release, began := bus.New(), make(chan struct{}), time.Now()
		complete(b) // before Run, and so not told
		n, _ := start(t, b, everything(), func(ctx context.Context, n notice) error {
			<-release
			return recordInto(&slow)(ctx, n)
		}, recordInto(&quick))
		for range 1 + 3 + queueSize {
			published = append(published, complete(b))
			synctest.Wait()
		}
		equal(t, "the quick one's", quick, published)
		equal(t, "delay", time.Since(began), 0)
		close(release)
		synctest.Wait()
		equal(t, "the slow one's", slow, append(published[:1:1], published[4:]...))
		findings := n.Diagnose()
		equal(t, "finding", findings[0].Message, "there: 65 sent, 3 dropped from a full queue")
		equal(t, "problems", []bool{findings[0].Problem, findings[1].Problem}, []bool{true, false})
	})
}

func TestRetriesAreBoundedAndBackOff(t *testing.T) {
	failure := errors.New("no")
	for name, c := range map[string]struct {
		err     error
		seconds []float64
	}{
		"passing":              {passingError{error: failure}, []float64{0, 1, 3, 7, 15}},
		"Retry-After":          {passingError{failure, 3 * time.Second}, []float64{0, 3, 6, 10, 18}},
		"too long Retry-After": {passingError{failure, time.Hour}, []float64{0}},
		"lasting":              {failure, []float64{0}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var seconds []float64
			b, began := bus.New(), time.Now()
			n, _ := start(t, b, everything(), func(context.Context, notice) error {
				if time.Since(began) >= 2*time.Hour {
					return nil
				}
				seconds = append(seconds, time.Since(began).Seconds())
				return c.err
			})
			complete(b)
			time.Sleep(2 * time.Hour)
			equal(t, "problem", n.Diagnose()[0].Problem, true)
			equal(t, "finding", n.Diagnose()[0].Message, "there: 0 sent, 1 failed; the last try failed: no")
			equal(t, name, seconds, c.seconds)
			complete(b)
			synctest.Wait()
			equal(t, "problem after a delivery", n.Diagnose()[0].Problem, false)
		})
	}
}

func TestASubscriptionThatFallsBehindResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var published, got []uint64
		b, release, options := bus.New(bus.WithCapacity(4)), make(chan struct{}), everything()
		options.Instance = func(string) (event.Instance, bool) {
			<-release
			return event.Instance{}, false
		}
		n, _ := start(t, b, options, recordInto(&got))
		for range 10 {
			published = append(published, complete(b))
			synctest.Wait()
		}
		close(release)
		synctest.Wait()
		published = append(published, complete(b))
		synctest.Wait()
		equal(t, "told", got, append(published[:1:1], published[6:]...))
		equal(t, "the gap is a problem", n.Diagnose()[1].Problem, true)
	})
}

func TestStoppingSendsWhatIsLeftButDoesNotWaitLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []uint64
		b, began := bus.New(), time.Now()
		_, stop := start(t, b, everything(), hang, recordInto(&got))
		want := []uint64{complete(b), complete(b)}
		stop()
		equal(t, "told", got, want)
		equal(t, "time to stop", time.Since(began), shutdownGrace)
	})
}

func TestAHungDesktopIsCalledOnceAndShowsInDiagnose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, d, calls, release := bus.New(), newDesktop("linux"), make(chan string, 2), make(chan struct{})
		defer close(release)
		d.show = func(title, _ string, _ any) error {
			calls <- title
			<-release
			return nil
		}
		n, _ := start(t, b, everything(), d.send)
		complete(b)
		complete(b)
		time.Sleep(time.Minute)
		equal(t, "title", <-calls, "a has finished")
		equal(t, "further calls", len(calls), 0)
		equal(t, "finding", n.Diagnose()[0].Message, "there: 0 sent, 2 failed; the last try failed: the notification service does not answer")
	})
}

func TestTextStaysTextOnTheDesktop(t *testing.T) {
	const text = "-u <b>&\\074 $(date) `n ]]>"
	for system, want := range map[string][2]string{
		"linux":   {" " + text, " -u &lt;b&gt;&amp;&#92;074 $(date) `n ]]&gt;"},
		"darwin":  {text, text},
		"windows": {`-u <b>&\074 ＄(date) ｀n ]]＞`, `-u <b>&\074 ＄(date) ｀n ]]＞`},
	} {
		d, failure := newDesktop(system), errors.New("no service")
		d.show = func(title, body string, _ any) error {
			equal(t, system, [2]string{title, body}, want)
			return failure
		}
		equal(t, "the failure is passed on", errors.Is(d.send(t.Context(), notice{Title: text, Message: text}), failure), true)
	}
}
