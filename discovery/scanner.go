// Package discovery finds running agents, and starts and stops their watchers.
//
// # When it scans
//
// Each adapter is asked for its instances at every interval, at once when one
// of its folders changes, and on Linux at once when an instance's process exits.
//
// # Faults
//
// A failed scan changes nothing, since it is no proof that an agent has exited.
// Each adapter has a loop of its own, so one that fails, panics or hangs costs
// only its own instances. [Scanner.Diagnose] tells of it.
package discovery

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

const (
	defaultInterval = 5 * time.Second
	// patience is how long anything waits for an adapter that does not answer.
	patience = 5 * time.Second
)

// A Tracker is told of instances as they come and go. The calls for one
// instance id come in order; those for different ids may overlap.
type Tracker interface {
	// Found reports a new instance, and returns the sink for its Watch.
	Found(id adapter.Identity, d adapter.Descriptor) adapter.Sink
	// Update reports a change of PID, Project, WatchPath or Terminal.
	Update(instanceID string, d adapter.Descriptor)
	// Lost reports an exit, after the last use of the instance's sink. It is
	// not called for instances that are still running when amp stops.
	Lost(instanceID string)
}

// Options is what a [Scanner] works with.
type Options struct {
	Adapters []adapter.AgentAdapter
	Host     adapter.Host
	// Tracker is needed only by [Scanner.Run].
	Tracker Tracker
	// Interval is the time between scans that nothing has called for. The
	// default is five seconds.
	Interval time.Duration
	// WatchFolders scans at once when a folder of an [adapter.FolderNamer] changes.
	WatchFolders bool
	// Log may be nil.
	Log *zap.Logger
}

// A Scanner keeps one watcher running for each instance of each adapter. Its
// methods are safe for concurrent use.
type Scanner struct {
	opts Options
	// system is nil unless the host's process table is that of [SystemHost].
	system   *table
	notifier tail.Notifier
	scouts   []*scout
	started  atomic.Bool
	scanned  chan struct{}
}

// New returns a Scanner. It starts nothing.
func New(opts Options) *Scanner {
	if opts.Interval <= 0 {
		opts.Interval = defaultInterval
	}
	if opts.Log == nil {
		opts.Log = zap.NewNop()
	}
	s := &Scanner{opts: opts, scanned: make(chan struct{})}
	s.system, _ = opts.Host.Processes.(*table)
	for _, a := range opts.Adapters {
		s.scouts = append(s.scouts, newScout(s, a))
	}
	return s
}

// Run scans until ctx is done, and returns when every watcher has drained. An
// adapter that ignores its context is left behind after five seconds, and can
// then no longer reach the Tracker. Run may be called once.
func (s *Scanner) Run(ctx context.Context) error {
	if s.opts.Tracker == nil {
		return errors.New("start discovery: Options.Tracker is nil")
	}
	if s.started.Swap(true) {
		return errors.New("start discovery: Run was called before")
	}
	var running sync.WaitGroup
	defer running.Wait()
	start := time.Now()
	for _, sc := range s.scouts {
		running.Go(func() { sc.run(ctx, start) })
	}
	running.Go(func() {
		for _, sc := range s.scouts {
			<-sc.scanned
		}
		close(s.scanned)
	})

	// One ticker for all, so that they share one reading of the process table.
	ticker := time.NewTicker(s.opts.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticker.C:
			for _, sc := range s.scouts {
				offer(sc.ticks, now)
			}
		}
	}
}

// Scanned is closed once the Tracker has been told what the first scan found.
// A scan that fails or times out counts too.
func (s *Scanner) Scanned() <-chan struct{} { return s.scanned }

// offer sends v unless c is full.
func offer[T any](c chan<- T, v T) {
	select {
	case c <- v:
	default:
	}
}
