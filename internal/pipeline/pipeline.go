// Package pipeline is the one way in for records.
//
// It redacts each record, merges it with earlier sightings of the same fact,
// and hands what is new to the tracker, whose events it publishes. One lock
// covers all of that, so a snapshot and the feed never disagree.
package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/price"
	"github.com/agent-monitor-proxy/amp/internal/track"
)

// lostMemory is how long an instance can be missing and come back with no event repeated.
const lostMemory = 10 * time.Minute

// decodeGrace is how long a proxied instance outlives its process, for its last
// call to be decoded.
const decodeGrace = 250 * time.Millisecond

// Options configures a [Pipeline].
type Options struct {
	Bus *bus.Bus
	// HideText keeps all conversation text out of instances and events.
	HideText bool
	// Processes and Rescan help to find the instance that a report is from.
	// Rescan returns once discovery has looked for an agent type again. Both may be nil.
	Processes adapter.ProcessTable
	Rescan    func(agentType string)
	// Price is nil if no call has a price. PricesVersion changes when a price does.
	Price         track.Pricer
	PricesVersion func() string

	// Guard is nil for one that only tells of loops.
	Guard *guard.Guard

	// History is nil if nothing is stored. Privacy is as for [ForStore], and
	// Archived lists the agent types whose files History imports by itself.
	History  History
	Privacy  string
	Archived []string
}

// A Pipeline is safe for concurrent use. Records from before it was made are replays.
type Pipeline struct {
	startedAt     time.Time
	bus           *bus.Bus
	preview       previewer
	pricesVersion func() string
	guard         *guard.Guard
	history       History
	privacy       string
	archived      []string
	skips         skips
	processes     adapter.ProcessTable
	rescan        func(agentType string)

	mu         sync.Mutex
	tracker    *track.Tracker
	pricedWith string
	// spent is the published usage that the guard has yet to see.
	spent []event.Event
	// streams is by published id, and found by the id that discovery knows.
	streams, found map[string]*stream
	byOrigin       map[adapter.Origin]*stream
	// bySession lists the streams that have had each session, earliest first.
	bySession map[event.Session][]*stream
	// departed has the watched instances that were lost within lostMemory.
	departed map[string]departure
	// seed is that of every ledger, and outlived has the facts of the traces that were lost.
	seed     maphash.Seed
	outlived generations
	evidence evidence
	closed   bool
}

// New returns a pipeline with no instances.
func New(o Options) *Pipeline {
	if o.Rescan == nil {
		o.Rescan = func(string) {}
	}
	if o.Price == nil {
		o.Price = func(event.ModelCall, time.Time) (price.Cost, bool) { return 0, false }
	}
	if o.PricesVersion == nil {
		o.PricesVersion = func() string { return "" }
	}
	preview := shortPreviews
	if o.HideText {
		preview = previewer{}
	}
	preview.live = true
	now := time.Now()
	if o.Guard == nil {
		o.Guard = guard.New(guard.Options{LoopThreshold: 3})
	}
	p := &Pipeline{
		guard:         o.Guard,
		startedAt:     now,
		bus:           o.Bus,
		preview:       preview,
		streams:       map[string]*stream{},
		bySession:     map[event.Session][]*stream{},
		departed:      map[string]departure{},
		found:         map[string]*stream{},
		byOrigin:      map[adapter.Origin]*stream{},
		pricesVersion: o.PricesVersion,
		history:       o.History,
		privacy:       o.Privacy,
		archived:      o.Archived,
		processes:     o.Processes,
		rescan:        o.Rescan,
		seed:          maphash.MakeSeed(),
		outlived:      generations{limit: maxOutlived},
	}
	p.tracker = track.New(track.Options{StartedAt: now, Price: o.Price, Standing: p.standing, Publish: p.publish})
	return p
}

func (p *Pipeline) publish(e event.Event) {
	p.bus.Publish(e)
	if e.Type == event.TypeTokenUsage {
		p.spent = append(p.spent, e)
	}
}

// Found adds an instance that discovery has found, and returns the sink for
// its records. One that reports have already told of keeps its id.
func (p *Pipeline) Found(agent adapter.Identity, d adapter.Descriptor) adapter.Sink {
	project, above := history.ProjectOf(d.Project), p.launchers(agent.Type, d.PID)
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	s := cmp.Or(p.adoptable(agent.Type, d), p.launchedBy(agent.Type, func(pid int) bool { return slices.Contains(above, pid) }))
	if s == nil {
		s = p.add("", agent, d, now)
	}
	s.foundAs, s.project = d.InstanceID(agent.Type), cmp.Or(project, s.project)
	p.found[s.foundAs] = s
	s.describe(d)
	s.settle(now)
	return s
}

// add makes a stream. An instance that already has its id is lost first.
func (p *Pipeline) add(tenant string, agent adapter.Identity, d adapter.Descriptor, now time.Time) *stream {
	id := instanceID(tenant, agent.Type, d)
	if old := p.streams[id]; old != nil {
		p.remove(old, "process_exited", now)
	}
	p.tracker.Add(id, tenant, agent, d, now)
	s := &stream{pipeline: p, id: id, tenant: tenant, agent: agent.Type, pid: d.PID, ledger: newLedger(p.seed), announced: make(chan struct{})}
	s.markAnnounced = sync.OnceFunc(func() { close(s.announced) })
	s.nameless = fmt.Sprintf("%s-%d", id, cmp.Or(d.StartedAt, now).Unix())
	s.lostBefore = p.departed[id].at
	p.streams[id] = s
	if d.SessionID != "" {
		s.join(s.session(d.SessionID))
	}
	return s
}

// instanceID escapes a trace's id, which is any text that its sender likes, since
// an instance's goes into comma-separated filters and into commands to paste.
func instanceID(tenant, agentType string, d adapter.Descriptor) string {
	if namesItself(agentType) {
		d.SessionID = url.QueryEscape(d.SessionID)
	}
	if tenant == "" {
		return d.InstanceID(agentType)
	}
	return d.InstanceID(agentType) + "@" + tenant
}

// Update takes what discovery has since learned of an instance.
func (p *Pipeline) Update(id string, d adapter.Descriptor) {
	project := history.ProjectOf(d.Project)
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.found[id]; s != nil {
		s.project = cmp.Or(project, s.project)
		s.describe(d)
	}
}

// Lost publishes that an instance has exited. Its sink ignores what comes later.
func (p *Pipeline) Lost(id string) {
	p.mu.Lock()
	s := p.found[id]
	proxied := s != nil && s.reached&event.SourceProxy != 0
	p.mu.Unlock()
	if s == nil {
		return
	}
	if proxied {
		time.Sleep(decodeGrace)
	}
	s.locked(func(now time.Time) { p.remove(s, "process_exited", now) })
}

func (p *Pipeline) remove(s *stream, reason string, now time.Time) {
	lastSession := cmp.Or(p.tracker.Session(s.id), s.nameless)
	subject := s.subject()
	s.endTrails(s.session(lastSession))
	p.tracker.Remove(s.id, reason, now)
	s.close()
	if len(p.bySession[s.session(subject.Session)]) == 0 {
		p.guard.Forget(subject)
	}
	if s.isSelfReported() {
		s.ledger.bequeath(&p.outlived)
	}
	maps.DeleteFunc(p.departed, func(_ string, gone departure) bool { return now.Sub(gone.at) > lostMemory })
	if s.watched() {
		p.departed[s.id] = departure{at: now, agent: s.agent, pid: s.pid, sessions: s.sessions, origins: s.origins, lastSession: lastSession}
	}
}

// Close stops the pipeline's timers and sinks. It publishes nothing: the
// agents have not exited.
func (p *Pipeline) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, s := range p.streams {
		s.close()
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
	p.reprice()
	snapshot := p.tracker.Snapshot(time.Now())
	snapshot.Seq = p.bus.Seq()
	return snapshot
}

// Instance returns one instance by its whole id.
func (p *Pipeline) Instance(id string) (event.Instance, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reprice()
	return p.tracker.Instance(id, time.Now())
}

// reprice gives instances the cost of calls that have since got a price.
func (p *Pipeline) reprice() {
	if version := p.pricesVersion(); version != p.pricedWith {
		p.pricedWith = version
		p.tracker.Reprice()
	}
}

// Diagnose tells of the input that was skipped.
func (p *Pipeline) Diagnose() []adapter.Finding {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append(p.skips.findings(), p.evidence.findings()...)
}
