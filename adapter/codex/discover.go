package codex

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// An instance is how Discover keeps Watch told of what to follow.
type instance struct {
	table   adapter.ProcessTable
	host    adapter.Process
	role    role
	started time.Time
	// moved is signalled when the target has changed.
	moved chan struct{}
	// busy is true while Watch sees a turn running.
	busy atomic.Bool

	mu     sync.Mutex
	target target
}

// A target is an instance's current thread.
type target struct {
	thread, root, project string
	loaded                time.Time
	rollouts              []string
	// subagents are those that are loaded, including any that no tool call started.
	subagents []string
}

func (i *instance) current() target {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.target
}

func (i *instance) aim(next target) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if next.thread != i.target.thread || !slices.Equal(next.rollouts, i.target.rollouts) || !slices.Equal(next.subagents, i.target.subagents) {
		select {
		case i.moved <- struct{}{}:
		default:
		}
	}
	i.target = next
}

// Discover lists each process that hosts its own thread, and each thread of an
// app server. Subagents are part of their root.
func (a *Adapter) Discover(ctx context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.discover(ctx, host)
}

func (a *Adapter) discover(ctx context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	s := &a.survey
	if err := s.update(ctx, a.roots(host), host.Processes); err != nil {
		return nil, err
	}
	known, shown := s.instances, map[*instance]*thread{}
	s.instances = map[string]*instance{}
	for _, t := range s.oldestFirst() { // so that a TUI ends up with its newest
		if !s.alive(t.host) || !s.isRoot(t, known) {
			continue
		}
		name, started := strconv.Itoa(t.host.PID), t.host.StartedAt
		if t.host.role.serves() {
			if s.deserted(t, known[t.id]) {
				continue
			}
			name, started = t.id, timing.Latest(t.loaded, t.left, started)
		} else if t.host.role == headless && s.instances[name] != nil {
			continue
		}
		i := known[name]
		if i == nil || !i.host.Same(t.host.Process) {
			i = &instance{table: host.Processes, host: t.host.Process, role: t.host.role, started: started, moved: make(chan struct{}, 1)}
		}
		s.instances[name], shown[i], t.shown = i, t, true
	}
	// A process outlives its lock when it exits or moves to another thread.
	for name, i := range known {
		if p := s.processes[i.host.PID]; p != nil && !i.role.serves() && s.instances[name] == nil && i.host.Same(p.Process) {
			s.instances[name] = i
		}
	}
	return s.descriptors(shown), nil
}

// isRoot tells a person's thread from a subagent. Until its rollout says, a
// thread that appears while its host is at work may be either.
func (s *survey) isRoot(t *thread, instances map[string]*instance) bool {
	if t.header.Thread != "" {
		return !t.header.Helper
	}
	patience := settleTime
	for _, i := range instances {
		if i.host.PID == t.host.PID && i.busy.Load() {
			patience = launchTime // a subagent starts its MCP servers first
		}
	}
	return t.shown || time.Since(t.loaded) > patience || s.likelyClient(t) != nil || !s.anyThread(func(other *thread) bool {
		return other != t && other.host == t.host && other.written().After(t.loaded.Add(-settleTime))
	})
}

// written is when the thread's rollout last grew.
func (t *thread) written() time.Time {
	if len(t.rollouts) == 0 {
		return time.Time{}
	}
	return plainfile.ModTime(t.rollouts[len(t.rollouts)-1])
}

// deserted reports whether the TUI of a daemon's thread has exited and left
// no turn running. The daemon itself takes a minute to unload the thread, and
// in that time another TUI may go on with it.
func (s *survey) deserted(t *thread, i *instance) bool {
	switch {
	case t.client == nil:
		t.client = s.likelyClient(t)
	case s.alive(t.client):
	case i != nil && i.busy.Load():
	case i != nil:
		t.left = time.Now()
		return true
	case t.written().After(t.left):
		t.client = nil
	default:
		return true
	}
	return false
}

// descriptors aims each instance at its thread, and describes it.
func (s *survey) descriptors(shown map[*instance]*thread) []adapter.Descriptor {
	var found []adapter.Descriptor
	for _, i := range s.instances {
		t := shown[i]
		if t != nil {
			i.aim(s.targetOf(t))
		}
		at := i.current()
		d := adapter.Descriptor{PID: i.host.PID, SessionID: at.thread, StartedAt: i.started, Project: at.project, Private: i}
		if len(at.rollouts) > 0 {
			d.WatchPath = at.rollouts[len(at.rollouts)-1]
		}
		if i.role.serves() {
			d.PID, d.ByID = 0, true
			if s.alive(t.client) {
				d.PID = t.client.PID
			}
		}
		if i.role == server {
			d.Kind = event.App
		}
		found = append(found, d)
	}
	slices.SortFunc(found, func(a, b adapter.Descriptor) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.SessionID, b.SessionID))
	})
	return found
}

func (s *survey) targetOf(t *thread) target {
	at := target{thread: t.id, root: t.root, project: t.header.Project, loaded: t.loaded, rollouts: t.rollouts}
	if t.client != nil {
		at.project = cmp.Or(at.project, t.client.cwd)
	} else if !t.host.role.serves() { // a server's own folder is its first client's
		at.project = cmp.Or(at.project, t.host.cwd)
	}
	for _, other := range s.threads {
		if other != t && other.header.Root == t.id && other.host == t.host {
			at.subagents = append(at.subagents, other.id)
		}
	}
	slices.Sort(at.subagents)
	return at
}
