package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// The wait before a failed Watch is called again doubles from minBackoff to
// maxBackoff, and starts afresh after a Watch that lasted longer than that.
const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 30 * time.Second
)

var errExited = errors.New("the instance has exited")

// An instance is one running agent and its watcher.
type instance struct {
	scout *scout
	id    string
	// life ends with errExited when the agent exits, and otherwise when amp stops.
	life   context.Context
	end    context.CancelCauseFunc
	latest atomic.Pointer[adapter.Descriptor]
	// lost is set once the Tracker has been told, which frees the id.
	lost atomic.Bool

	// Only the scout's goroutine uses these.
	startedAt time.Time
	process   boundProcess
}

// boundProcess is what is read, once, of an instance's process.
type boundProcess struct {
	pid      int
	cwd, tty string
	release  context.CancelFunc
}

func startInstance(ctx context.Context, sc *scout, id string, d adapter.Descriptor) *instance {
	in := &instance{scout: sc, id: id, startedAt: d.StartedAt}
	in.life, in.end = context.WithCancelCause(ctx)
	d = in.complete(d)
	in.latest.Store(&d)
	out := &valve{sink: sc.scanner.opts.Tracker.Found(sc.identity, d)}
	sc.watchers.Go(func() { in.run(out) })
	return in
}

// is reports whether d, which has the same id, is the same instance. An unknown
// start is no sign of another.
func (in *instance) is(d adapter.Descriptor) bool {
	return in.startedAt.IsZero() || d.StartedAt.IsZero() || in.startedAt.Equal(d.StartedAt)
}

func (in *instance) exit() { in.end(errExited) }

func (in *instance) exited() bool { return errors.Is(context.Cause(in.life), errExited) }

func (in *instance) update(d adapter.Descriptor) {
	if in.startedAt.IsZero() {
		in.startedAt = d.StartedAt
	}
	d = in.complete(d)
	old := in.latest.Swap(&d)
	if d.PID != old.PID || d.Project != old.Project || d.WatchPath != old.WatchPath || d.Terminal != old.Terminal {
		in.scout.scanner.opts.Tracker.Update(in.id, d)
	}
}

// complete fills in what the adapter left empty.
func (in *instance) complete(d adapter.Descriptor) adapter.Descriptor {
	if d.PID != in.process.pid {
		in.bind(d.PID)
	}
	d.Kind = cmp.Or(d.Kind, event.CLI)
	d.Project = cmp.Or(d.Project, in.process.cwd)
	d.Terminal.TTY = cmp.Or(d.Terminal.TTY, in.process.tty)
	return d
}

// bind makes pid the instance's process, whose exit calls for a scan.
func (in *instance) bind(pid int) {
	if in.process.release != nil {
		in.process.release()
	}
	in.process = boundProcess{pid: pid}
	sc := in.scout
	processes := sc.scanner.opts.Host.Processes
	if pid == 0 || processes == nil {
		return
	}
	if cwd, err := processes.Cwd(pid); err == nil {
		in.process.cwd = cwd
	}
	if sc.scanner.system == nil {
		return
	}
	in.process.tty = terminalOf(pid)
	bound, release := context.WithCancel(in.life)
	in.process.release = release
	sc.watchers.Go(func() {
		if awaitExit(bound, pid) {
			offer(sc.wake, struct{}{})
		}
	})
}

// run watches the instance for all its life, lets the watcher drain, and then
// reports the exit.
func (in *instance) run(out *valve) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		in.watch(out)
	}()
	<-in.life.Done()
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	select {
	case <-drained:
	case <-deadline.C:
		in.fault(fmt.Errorf("told to stop: %w", errNoAnswer))
	}
	out.shut()
	if in.exited() {
		in.scout.scanner.opts.Tracker.Lost(in.id)
		in.lost.Store(true)
		offer(in.scout.wake, struct{}{})
	}
}

// watch calls Watch until it ends well. If the instance's life ends between two
// calls there is a last one, for what the agent wrote before it exited.
func (in *instance) watch(out adapter.Sink) {
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		err := contain(in.scout.log, func() error { return in.scout.adapter.Watch(in.life, *in.latest.Load(), out) })
		over := in.life.Err() != nil
		if err == nil || over && (errors.Is(err, in.life.Err()) || errors.Is(err, errExited)) {
			return
		}
		in.fault(err)
		if over {
			return
		}
		if time.Since(began) > maxBackoff {
			backoff = minBackoff
		}
		_ = timing.Sleep(in.life, backoff)
	}
}

func (in *instance) fault(err error) {
	sc := in.scout
	sc.log.Warn("watch failed", zap.String("instance", in.id), zap.Error(err))
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.watches = faults{count: sc.watches.count + 1, instance: in.id, at: time.Now(), err: err}
}

// faults counts an adapter's failed watchers, and keeps the latest.
type faults struct {
	count    int
	instance string
	at       time.Time
	err      error
}

// A valve is a sink that can be shut, so that nothing reaches the Tracker after
// Lost even from a Watch that never returns.
type valve struct {
	mu   sync.RWMutex
	sink adapter.Sink // nil when shut
}

func (v *valve) Emit(records ...event.Record) { v.pass(func(s adapter.Sink) { s.Emit(records...) }) }

func (v *valve) CaughtUp() { v.pass(adapter.Sink.CaughtUp) }

func (v *valve) Skip(path string, err error) { v.pass(func(s adapter.Sink) { s.Skip(path, err) }) }

func (v *valve) pass(call func(adapter.Sink)) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.sink != nil {
		call(v.sink)
	}
}

func (v *valve) shut() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.sink = nil
}
