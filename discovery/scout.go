package discovery

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// After a scan a scout rests for restFactor times as long as the scan took,
// within these bounds, so that a burst of changes makes few scans.
const (
	restFactor = 10
	minRest    = 20 * time.Millisecond
	maxRest    = 250 * time.Millisecond
)

// A change in a folder is followed up by scans with these gaps between them: the
// process that made it may be about to exec, or to open what it has created.
var followUps = [...]time.Duration{50 * time.Millisecond, 250 * time.Millisecond, time.Second}

// A scout is the scan loop of one adapter.
type scout struct {
	scanner  *Scanner
	adapter  adapter.AgentAdapter
	identity adapter.Identity
	log      *zap.Logger

	ticks   chan time.Time
	wake    chan struct{}      // an instance's process has exited, or its id is free again
	asked   chan chan struct{} // closes what it is sent after the next scan
	scanned chan struct{}

	discovering, diagnosing turnstile

	// Only run's goroutine uses these.
	folders   *tail.Watch
	instances map[string]*instance
	watchers  sync.WaitGroup

	mu      sync.Mutex
	latest  survey
	watches faults
}

// A survey is the outcome of one scan.
type survey struct {
	found   []adapter.Descriptor
	folders []string
	// refused tells why descriptors were left out of found.
	refused []string
	err     error
}

func newScout(s *Scanner, a adapter.AgentAdapter) *scout {
	identity := a.Identity()
	return &scout{
		scanner:     s,
		adapter:     a,
		identity:    identity,
		log:         s.opts.Log.With(zap.String("adapter", identity.Type)),
		ticks:       make(chan time.Time, 1),
		wake:        make(chan struct{}, 1),
		asked:       make(chan chan struct{}),
		scanned:     make(chan struct{}),
		discovering: make(turnstile, 1),
		diagnosing:  make(turnstile, 1),
		instances:   map[string]*instance{},
	}
}

func (sc *scout) run(ctx context.Context, start time.Time) {
	defer sc.watchers.Wait()
	var changes <-chan struct{}
	if _, names := sc.adapter.(adapter.FolderNamer); names && sc.scanner.opts.WatchFolders {
		sc.folders = sc.scanner.notifier.Watch()
		defer sc.folders.Close()
		changes = sc.folders.C
	}
	// The first scan names the folders, and adding them counts as a change. So
	// a second scan sees whatever happened before they were watched.
	sc.scan(ctx, start)
	close(sc.scanned)

	var followUp <-chan time.Time
	var pending []time.Duration
	var rested time.Time
	for {
		var calledAt time.Time
		var asked []chan struct{}
		select {
		case <-ctx.Done():
			return
		case calledAt = <-sc.ticks:
		case <-sc.wake:
			calledAt = time.Now()
		case done := <-sc.asked:
			asked = append(sc.takeAsked(), done)
			calledAt = time.Now()
		case <-changes:
			calledAt, followUp, pending = time.Now(), nil, followUps[:]
			if system := sc.scanner.system; system != nil {
				system.doubt()
			}
		case calledAt = <-followUp:
			followUp = nil
		}
		if followUp == nil && len(pending) > 0 {
			followUp, pending = time.After(pending[0]), pending[1:]
		}
		// Resting here and not after the scan spares an idle daemon a wake-up.
		if rest := time.Until(rested); rest > 0 {
			_ = timing.Sleep(ctx, rest)
		}
		began := time.Now()
		sc.scan(ctx, calledAt)
		for _, done := range asked {
			close(done)
		}
		rested = time.Now().Add(min(max(restFactor*time.Since(began), minRest), maxRest))
	}
}

// scan brings the instances into line with the machine as it was no earlier
// than calledAt.
func (sc *scout) scan(ctx context.Context, calledAt time.Time) {
	result := sc.survey(ctx, calledAt)
	if ctx.Err() != nil {
		return
	}
	sc.remember(result)
	if sc.folders != nil && (result.err == nil || result.folders != nil) {
		sc.folders.Set(result.folders...)
	}
	if result.err == nil {
		sc.reconcile(ctx, result.found)
	}
}

// survey asks the adapter what is running, and changes nothing.
func (sc *scout) survey(ctx context.Context, calledAt time.Time) survey {
	host := sc.scanner.opts.Host
	result, err := ask(ctx, sc.discovering, sc.log, func(ctx context.Context) (result survey, err error) {
		if namer, ok := sc.adapter.(adapter.FolderNamer); ok && sc.scanner.opts.WatchFolders {
			result.folders = namer.Folders(host)
		}
		if system := sc.scanner.system; system != nil {
			if err := system.refresh(calledAt); err != nil {
				return result, err
			}
		}
		found, err := sc.adapter.Discover(ctx, host)
		result.found, result.refused = sift(sc.identity.Type, found)
		return result, err
	})
	result.err = err
	return result
}

// sift keeps the descriptors that have an id of their own, and says why it
// refused the others.
func sift(agentType string, all []adapter.Descriptor) (kept []adapter.Descriptor, refused []string) {
	seen := make(map[string]bool, len(all))
	for _, d := range all {
		switch id := d.InstanceID(agentType); {
		case d.PID < 0:
			refused = append(refused, fmt.Sprintf("an instance has the PID %d", d.PID))
		case d.SessionID == "" && d.PID == 0:
			refused = append(refused, "an instance has neither a PID nor a session id")
		case d.SessionID == "" && d.ByID:
			refused = append(refused, fmt.Sprintf("process %d is to be named by its session id, and has none", d.PID))
		case seen[id]:
			refused = append(refused, id+" is listed more than once")
		default:
			seen[id] = true
			kept = append(kept, d)
		}
	}
	return kept, refused
}

// remember keeps a survey for Diagnose, and logs a failure once rather than at
// every scan.
func (sc *scout) remember(result survey) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if result.err != nil && (sc.latest.err == nil || sc.latest.err.Error() != result.err.Error()) {
		sc.log.Warn("scan failed", zap.Error(result.err))
	}
	sc.latest = result
}

func (sc *scout) reconcile(ctx context.Context, found []adapter.Descriptor) {
	listed := make(map[string]adapter.Descriptor, len(found))
	for _, d := range found {
		listed[d.InstanceID(sc.identity.Type)] = d
	}
	for id, in := range sc.instances {
		d, running := listed[id]
		switch {
		case in.lost.Load():
			delete(sc.instances, id)
		case in.exited():
		case running && in.is(d):
			in.update(d)
		default:
			in.exit()
		}
	}
	// An id whose last holder is still draining is taken at the scan that its
	// end calls for, so that Lost comes before Found.
	for _, d := range found {
		if id := d.InstanceID(sc.identity.Type); sc.instances[id] == nil {
			sc.instances[id] = startInstance(ctx, sc, id, d)
		}
	}
}
