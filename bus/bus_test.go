package bus

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func say(b *Bus, instance string) uint64 {
	return b.Publish(event.Event{InstanceID: instance, Data: event.Message{}})
}

// expect reads s to its end.
func expect(t *testing.T, s *Subscription, wantErr error, want ...uint64) {
	t.Helper()
	var got []uint64
	for {
		e, err := s.Next(t.Context())
		if err != nil {
			if !errors.Is(err, wantErr) || !slices.Equal(got, want) {
				t.Errorf("read %v, then %v; want %v, then %v", got, err, want, wantErr)
			}
			return
		}
		got = append(got, e.Seq)
	}
}

func TestEverySubscriberSeesEveryEventInOneOrder(t *testing.T) {
	b := New()
	want := make([]uint64, 2000)
	for i := range want {
		want[i] = b.Seq() + uint64(i) + 1
	}
	var readers, publishers sync.WaitGroup
	for range 4 {
		s := b.Subscribe(Filter{})
		readers.Go(func() { expect(t, s, ErrClosed, want...) })
	}
	for range 4 {
		publishers.Go(func() {
			for range len(want) / 4 {
				say(b, "a")
			}
		})
	}
	publishers.Wait()
	b.Close()
	readers.Wait()
}

func TestSlowSubscriberIsClosedWithoutBlockingPublish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(WithCapacity(2))
		slow := b.Subscribe(Filter{})
		say(b, "a")
		justInTime := b.Subscribe(Filter{})
		second, third := say(b, "a"), say(b, "a")
		b.Close()
		expect(t, slow, ErrSlow)
		expect(t, justInTime, ErrClosed, second, third)
	})
}

func TestUnwantedEventsNeitherWakeASubscriberNorMakeItSlow(t *testing.T) {
	b := New(WithCapacity(2))
	s := b.Subscribe(Filter{Instances: []string{"wanted"}})
	for range 100 {
		say(b, "other")
	}
	if len(s.wake) != 0 {
		t.Error("the subscriber was woken")
	}
	wanted := say(b, "wanted")
	say(b, "other")
	b.Close()
	expect(t, s, ErrClosed, wanted)
}

func TestMemoryIsFlatWithAStuckSubscriber(t *testing.T) {
	b := New(WithCapacity(8))
	b.Subscribe(Filter{})
	var found, lost event.Payload = event.InstanceDiscovered{}, event.InstanceLost{}
	allocs := testing.AllocsPerRun(1000, func() {
		b.Publish(event.Event{InstanceID: "a", Data: found})
		b.Publish(event.Event{InstanceID: "a", Data: lost})
	})
	if allocs != 0 || len(b.ring) != 8 || len(b.subs) != 0 || len(b.kinds) != 0 {
		t.Errorf("%v allocations a round; kept %d events, %d subscribers, %d agents", allocs, len(b.ring), len(b.subs), len(b.kinds))
	}
}

func TestAgentFilterFollowsAnInstanceFromFirstEventToLast(t *testing.T) {
	b := New()
	s := b.Subscribe(Filter{Agents: []string{"pet"}})
	var want []uint64
	for _, agent := range []string{"pet-app", "pet"} {
		id := agent + "-1"
		want = []uint64{
			b.Publish(event.Event{InstanceID: id, Data: event.InstanceDiscovered{Instance: event.Instance{Type: agent}}}),
			say(b, id),
			b.Publish(event.Event{InstanceID: id, Data: event.InstanceLost{}}),
		}
	}
	b.Close()
	expect(t, s, ErrClosed, want...)
}

func TestResumeHasNoGapOrIsRefused(t *testing.T) {
	b := New(WithCapacity(2))
	one, two, three := say(b, "a"), say(b, "a"), say(b, "a")
	b.Close()
	for since, want := range map[uint64][]uint64{one: {two, three}, two: {three}, three: nil} {
		s, err := b.Resume(since, Filter{})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, s, ErrClosed, want...)
	}
	for _, since := range []uint64{0, one - 1, three + 1, ^uint64(0)} {
		if _, err := b.Resume(since, Filter{}); !errors.Is(err, ErrTooOld) {
			t.Errorf("Resume(%d) = %v, want %v", since, err, ErrTooOld)
		}
	}
}

func TestSeqFromBeforeARestartIsTooOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := say(New(), "a")
		time.Sleep(time.Millisecond)
		b := New()
		say(b, "a")
		if _, err := b.Resume(old, Filter{}); !errors.Is(err, ErrTooOld) || b.Seq() <= old {
			t.Errorf("Resume(%d) = %v at Seq %d, want %v at a higher Seq", old, err, b.Seq(), ErrTooOld)
		}
	})
}

func TestRecentIsTheLatestMatchesOldestFirst(t *testing.T) {
	b := New(WithCapacity(4))
	_, two, _, four, five := say(b, "a"), say(b, "a"), say(b, "b"), say(b, "a"), say(b, "a")
	for limit, want := range map[int][]uint64{0: {two, four, five}, 2: {four, five}} {
		got := b.Recent(Filter{Instances: []string{"a"}, Types: []event.Type{event.TypeMessage}}, limit)
		if !slices.EqualFunc(got, want, func(e event.Event, seq uint64) bool { return e.Seq == seq }) {
			t.Errorf("Recent(%d) = %v, want %v", limit, got, want)
		}
	}
}

func TestSetFilterAppliesToUnreadEvents(t *testing.T) {
	b := New()
	s := b.Subscribe(Filter{})
	_, wanted := say(b, "a"), say(b, "b")
	s.SetFilter(Filter{Instances: []string{"b"}})
	say(b, "a")
	b.Close()
	say(b, "b") // dropped
	expect(t, s, ErrClosed, wanted)
}

func TestTimeoutEndsOnlyTheWaitAndCloseWakesTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New()
		s := b.Subscribe(Filter{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := s.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Next = %v, want a timeout", err)
		}
		time.AfterFunc(time.Second, s.Close)
		expect(t, s, ErrClosed, say(b, "a"))
	})
}

func TestOnUnsubscribesWhenItsLoopOrContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New()
		ctx, cancel := context.WithCancel(t.Context())
		left, cancelled := On[event.Payload](t.Context(), b, Filter{}), On[event.Error](ctx, b, Filter{})
		On[event.Message](ctx, b, Filter{}) // never ranged over
		say(b, "a")
		for range left {
			break
		}
		time.AfterFunc(time.Second, cancel)
		var errs []error
		for _, err := range cancelled {
			errs = append(errs, err)
		}
		synctest.Wait()
		if len(b.subs) != 0 || !slices.Equal(errs, []error{context.Canceled}) {
			t.Errorf("%d subscribers are left, after %v", len(b.subs), errs)
		}
	})
}
