package discovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

func TestInstancesAreFoundUpdatedAndLostAfterDraining(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &fakeAdapter{name: "a", watch: func(ctx context.Context, d adapter.Descriptor, out adapter.Sink) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			out.Emit(event.Record{})
			return nil
		}}
		a.list(adapter.Descriptor{PID: 1}, adapter.Descriptor{SessionID: "s"})
		s, log := start(t, Options{}, a)
		<-s.Scanned()
		log.want(t, "found a-1", "found a-s")

		a.list(adapter.Descriptor{PID: 1, Private: "not a change"}, adapter.Descriptor{SessionID: "s", ByID: true, PID: 2})
		nextScan()
		log.want(t, "update a-s")

		a.list(adapter.Descriptor{SessionID: "s", ByID: true, PID: 2})
		nextScan()
		nextScan()
		log.want(t, "emit a-1", "lost a-1")
	})
}

func TestStoppingDrainsWatchersAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &fakeAdapter{name: "a", watch: func(ctx context.Context, _ adapter.Descriptor, out adapter.Sink) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			out.Emit(event.Record{})
			return ctx.Err()
		}}
		a.list(adapter.Descriptor{PID: 1})
		log := &journal{}
		s := New(Options{Adapters: []adapter.AgentAdapter{a}, Tracker: log})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := s.Run(ctx); err != nil {
			t.Fatal(err)
		}
		log.want(t, "found a-1", "emit a-1")
		wantProblems(t, s)
		if err := s.Run(ctx); err == nil {
			t.Error("a second Run succeeded")
		}
	})
}

func TestReusedNameIsLostThenFoundWithoutHoldingUpOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &fakeAdapter{name: "a", watch: func(ctx context.Context, _ adapter.Descriptor, _ adapter.Sink) error {
			<-ctx.Done()
			time.Sleep(2 * time.Second)
			return nil
		}}
		a.list(adapter.Descriptor{PID: 1})
		s, log := start(t, Options{}, a)
		<-s.Scanned()
		a.list(adapter.Descriptor{PID: 1, StartedAt: time.Unix(100, 0)})
		nextScan()
		log.want(t, "found a-1")

		a.list(adapter.Descriptor{PID: 1, StartedAt: time.Unix(200, 0)}, adapter.Descriptor{PID: 2})
		nextScan()
		log.want(t, "found a-2")
		time.Sleep(2*time.Second + maxRest)
		log.want(t, "lost a-1", "found a-1")
	})
}

func TestFaultyDiscoverChangesNothingAndCostsOnlyItself(t *testing.T) {
	for problem, fault := range map[string]func(release <-chan struct{}) error{
		"disk on fire":        func(<-chan struct{}) error { return errors.New("disk on fire") },
		"panic: boom":         func(<-chan struct{}) error { panic("boom") },
		"no answer within 5s": func(release <-chan struct{}) error { <-release; return nil },
	} {
		t.Run(problem, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var broken atomic.Bool
				var inside atomic.Int32
				release := make(chan struct{})
				bad, good := &fakeAdapter{name: "bad"}, &fakeAdapter{name: "good"}
				bad.discover = func() error {
					defer inside.Add(-1)
					if inside.Add(1) > 1 {
						t.Error("Discover was called while an earlier call hung")
					}
					if broken.Load() {
						return fault(release)
					}
					return nil
				}
				bad.list(adapter.Descriptor{PID: 1})
				s, log := start(t, Options{}, bad, good)
				<-s.Scanned()
				log.want(t, "found bad-1")

				broken.Store(true)
				bad.list()
				good.list(adapter.Descriptor{PID: 2})
				nextScan()
				log.want(t, "found good-2")
				time.Sleep(time.Minute)
				log.want(t)
				wantProblems(t, s, "bad: cannot look for instances: "+problem)

				broken.Store(false)
				close(release)
				nextScan()
				nextScan()
				log.want(t, "lost bad-1")
				wantProblems(t, s)
			})
		})
	}
}

func TestFailedListingOfProcessesChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := newFakeKernel()
		a := &fakeAdapter{name: "a"}
		a.list(adapter.Descriptor{SessionID: "s"})
		s, log := start(t, Options{Host: adapter.Host{Processes: newTable(k)}}, a)
		<-s.Scanned()
		k.fail(errors.New("too many open files"))
		a.list()
		nextScan()
		log.want(t, "found a-s")
		wantProblems(t, s, "discovery: list processes: too many open files", "a: cannot look for instances: list processes")
	})
}

func TestFailedWatchIsRestartedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := make(chan time.Duration, 100)
		began := time.Now()
		a := &fakeAdapter{name: "a", watch: func(ctx context.Context, _ adapter.Descriptor, out adapter.Sink) error {
			if ctx.Err() != nil {
				out.Emit(event.Record{})
				return nil
			}
			if calls <- time.Since(began); time.Since(began) == 0 {
				panic("boom")
			}
			return errors.New("unreadable")
		}}
		a.list(adapter.Descriptor{PID: 1})
		s, log := start(t, Options{}, a)
		time.Sleep(2 * time.Minute)
		for _, ms := range []int64{0, 100, 300, 700, 1500, 3100, 6300, 12700, 25500, 51100, 81100, 111100} {
			if got := <-calls; got.Milliseconds() != ms {
				t.Fatalf("Watch was called after %v, want %d ms", got, ms)
			}
		}
		wantProblems(t, s, "a: watching failed 12 times, last for a-1")

		a.list()
		nextScan()
		log.want(t, "found a-1", "emit a-1", "lost a-1")
	})
}

func TestWatchThatNeverReturnsIsCutOffAndLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		a := &fakeAdapter{name: "a", watch: func(_ context.Context, _ adapter.Descriptor, out adapter.Sink) error {
			<-release
			out.Emit(event.Record{})
			return nil
		}}
		a.list(adapter.Descriptor{PID: 1})
		s, log := start(t, Options{}, a)
		<-s.Scanned()
		a.list()
		time.Sleep(time.Minute)
		close(release)
		synctest.Wait()
		log.want(t, "found a-1", "lost a-1")
		wantProblems(t, s, "told to stop: no answer")
	})
}

func TestDescriptorsWithoutAnIDOfTheirOwnAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &fakeAdapter{name: "a"}
		a.list(adapter.Descriptor{}, adapter.Descriptor{PID: 1}, adapter.Descriptor{PID: 1}, adapter.Descriptor{PID: 1},
			adapter.Descriptor{PID: 2, ByID: true}, adapter.Descriptor{PID: -3})
		s, log := start(t, Options{}, a)
		<-s.Scanned()
		log.want(t, "found a-1")
		wantProblems(t, s, "a-1 is listed more than once", "neither a PID nor a session id", "the PID -3", "process 2 is to be named")
	})
}

func TestProjectComesFromTheProcessOnlyWhereEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machine := sim.NewMachine(t.TempDir())
		machine.Spawn(adapter.Process{PID: 1}, "/cwd")
		machine.Spawn(adapter.Process{PID: 2}, "/cwd")
		a := &fakeAdapter{name: "a"}
		a.list(adapter.Descriptor{PID: 1}, adapter.Descriptor{PID: 2, Project: "/stated"})
		s, log := start(t, Options{Host: machine.Host()}, a)
		<-s.Scanned()
		nextScan()
		log.want(t, "found a-1", "found a-2")
		if filled, stated := log.descriptor("a-1").Project, log.descriptor("a-2").Project; filled != "/cwd" || stated != "/stated" {
			t.Errorf("projects = %q and %q", filled, stated)
		}
		if got := s.Resources(t.Context(), []int{1}); len(got) != 0 {
			t.Errorf("Resources of a pretend table = %v", got)
		}
	})
}

type diagnosing struct {
	*fakeAdapter
	diagnose func() []adapter.Finding
}

func (d diagnosing) Diagnose(context.Context, adapter.Host) []adapter.Finding { return d.diagnose() }

func TestDiagnoseWorksWithoutRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		good := &fakeAdapter{name: "good"}
		good.list(adapter.Descriptor{PID: 1})
		s := New(Options{WatchFolders: true, Adapters: []adapter.AgentAdapter{
			diagnosing{good, func() []adapter.Finding { return []adapter.Finding{problem("no session", "")} }},
			diagnosing{&fakeAdapter{name: "wild"}, func() []adapter.Finding { panic("boom") }},
			diagnosing{&fakeAdapter{name: "stuck"}, func() []adapter.Finding { <-release; return nil }},
		}})
		wantProblems(t, s, "good: no session", "wild: cannot diagnose: panic: boom", "stuck: cannot diagnose: no answer")
		if first := s.Diagnose(t.Context())[0]; first != (adapter.Finding{Subject: "good", Message: "1 instance running"}) {
			t.Errorf("first finding = %+v", first)
		}
	})
}

// nextScan lets one interval pass on a test's fake clock, and its scan end.
func nextScan() {
	time.Sleep(defaultInterval)
	synctest.Wait()
}

func start(t *testing.T, opts Options, adapters ...adapter.AgentAdapter) (*Scanner, *journal) {
	log := &journal{}
	opts.Adapters, opts.Tracker = adapters, log
	s := New(opts)
	done := make(chan error)
	go func() { done <- s.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	return s, log
}

// wantProblems wants one problem for each part, in order, that contains it.
func wantProblems(t *testing.T, s *Scanner, parts ...string) {
	t.Helper()
	var got []string
	for _, f := range s.Diagnose(t.Context()) {
		if f.Problem {
			got = append(got, fmt.Sprintf("%s: %s", f.Subject, f.Message))
		}
	}
	if !slices.EqualFunc(got, parts, strings.Contains) {
		t.Errorf("problems = %q, want %q", got, parts)
	}
}

type fakeAdapter struct {
	name     string
	discover func() error
	watch    func(context.Context, adapter.Descriptor, adapter.Sink) error

	mu      sync.Mutex
	running []adapter.Descriptor
}

func (a *fakeAdapter) list(running ...adapter.Descriptor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running = running
}

func (a *fakeAdapter) Identity() adapter.Identity { return adapter.Identity{Type: a.name} }

func (a *fakeAdapter) Discover(context.Context, adapter.Host) ([]adapter.Descriptor, error) {
	if a.discover != nil {
		if err := a.discover(); err != nil {
			return nil, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.running, nil
}

func (a *fakeAdapter) Watch(ctx context.Context, d adapter.Descriptor, out adapter.Sink) error {
	if a.watch != nil {
		return a.watch(ctx, d, out)
	}
	<-ctx.Done()
	return nil
}
