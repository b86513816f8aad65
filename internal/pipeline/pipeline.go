// Package pipeline is the one way in for records.
//
// It redacts each record, merges it with earlier sightings of the same fact,
// and hands what is new to the tracker, whose events it publishes. One lock
// covers all of that, so a snapshot and the feed never disagree.
package pipeline

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/track"
)

// lostMemory is how long an instance can be missing and come back with no event repeated.
const lostMemory = 10 * time.Minute

// Options configures a [Pipeline].
type Options struct {
	Bus *bus.Bus
	// HideText keeps all conversation text out of instances and events.
	HideText bool
}

// A Pipeline is safe for concurrent use. Records from before it was made are replays.
type Pipeline struct {
	bus     *bus.Bus
	preview previewer
	skips   skips

	mu      sync.Mutex
	tracker *track.Tracker
	streams map[string]*stream
	// bySession lists the streams that have had each session, earliest first.
	bySession map[event.Session][]*stream
	// lostAt is when each instance of the last lostMemory was lost.
	lostAt map[string]time.Time
	closed bool
}

// New returns a pipeline with no instances.
func New(o Options) *Pipeline {
	return &Pipeline{
		bus:       o.Bus,
		preview:   previewer{hideText: o.HideText},
		tracker:   track.New(time.Now(), func(e event.Event) { o.Bus.Publish(e) }),
		streams:   map[string]*stream{},
		bySession: map[event.Session][]*stream{},
		lostAt:    map[string]time.Time{},
	}
}

// Found adds an instance, and returns the sink for its records. An instance
// that already has its id is lost first.
func (p *Pipeline) Found(agent adapter.Identity, d adapter.Descriptor) adapter.Sink {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	id := p.tracker.Add(agent, d, now)
	p.drop(id)
	s := &stream{pipeline: p, id: id, agent: agent.Type, ledger: newLedger(), lostBefore: p.lostAt[id], announced: make(chan struct{})}
	s.markAnnounced = sync.OnceFunc(func() { close(s.announced) })
	p.streams[id] = s
	s.settle(now)
	return s
}

// Update takes what discovery has since learned of an instance.
func (p *Pipeline) Update(id string, d adapter.Descriptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tracker.Describe(id, d)
}

// Lost publishes that an instance has exited. Its sink ignores what comes later.
func (p *Pipeline) Lost(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.tracker.Remove(id, now)
	p.drop(id)
	maps.DeleteFunc(p.lostAt, func(_ string, at time.Time) bool { return now.Sub(at) > lostMemory })
	p.lostAt[id] = now.Truncate(time.Millisecond)
}

func (p *Pipeline) drop(id string) {
	if s := p.streams[id]; s != nil {
		s.close()
		delete(p.streams, id)
	}
}

// Close stops the pipeline's timers and sinks. It publishes nothing: the
// agents have not exited.
func (p *Pipeline) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for id := range p.streams {
		p.drop(id)
	}
}

// AwaitAnnounced returns when every instance found so far is announced or
// lost, or ctx is done.
func (p *Pipeline) AwaitAnnounced(ctx context.Context) {
	p.mu.Lock()
	streams := slices.Collect(maps.Values(p.streams))
	p.mu.Unlock()
	for _, s := range streams {
		select {
		case <-s.announced:
		case <-ctx.Done():
		}
	}
}

// Snapshot returns every instance, and the number of the last event that it reflects.
func (p *Pipeline) Snapshot() event.Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	snapshot := p.tracker.Snapshot()
	snapshot.Seq = p.bus.Seq()
	return snapshot
}

// Instance returns one instance by its whole id.
func (p *Pipeline) Instance(id string) (event.Instance, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tracker.Instance(id)
}

// Diagnose tells of the input that was skipped.
func (p *Pipeline) Diagnose() []adapter.Finding { return p.skips.findings() }
