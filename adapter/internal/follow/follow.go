// Package follow is Discover and Watch for an agent whose process has one session
// at a time. An adapter describes its agent as an [Agent], and embeds a [Follower].
//
// # Binding
//
// Most agents do not say which session a process has. It is then told by folder
// and time: a session that changes after a process has started in its folder is
// that process's. The agent's own word, or a hook's, outranks this.
package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// An Agent is what a [Follower] must know of one agent. It is used from several
// goroutines at once.
type Agent interface {
	// Processes lists one process for each instance: no launcher, server or
	// helper. It runs at every scan.
	Processes(host adapter.Host) []Process
	// Sessions lists the root sessions that p may have: the one that it names,
	// or else those of its folder. It may leave out any that has not changed
	// since p started, give or take [StartError]. It runs at every scan.
	Sessions(ctx context.Context, host adapter.Host, p Process) ([]Session, error)
	// Open returns a reader that is at the start of a session.
	Open(s Session) Reader
}

// A Process is one running instance.
type Process struct {
	// Process has no PID for a conversation in a program that hosts many. Its
	// Session then names the instance.
	adapter.Process
	// Folder is where it works. If empty, it is the process's working directory.
	Folder string
	// Session is the id of its session, where the agent says so.
	Session string
	Kind    event.AgentKind
	// ToolParent is the process that starts its commands, if it does not itself.
	ToolParent int
}

// A Session is one root conversation on disk.
type Session struct {
	ID string
	// Path is its file or database, which need not exist yet.
	Path string
	// Modified is when the agent last wrote to it.
	Created, Modified time.Time
}

// A Follower finds and watches the instances of an [Agent]. It has the Discover
// and Watch of an [adapter.AgentAdapter], and is an [adapter.SessionBinder].
type Follower struct {
	agent    Agent
	notifier tail.Notifier

	mu        sync.Mutex
	instances map[name]*instance
	binder    binder
}

// A name tells an instance from any other, past or present.
type name struct {
	pid     int
	started int64
	session string
}

func nameOf(p Process) name {
	if p.PID == 0 {
		return name{session: p.Session}
	}
	return name{pid: p.PID, started: p.StartedAt.UnixNano()}
}

// New returns a follower that has looked at nothing yet.
func New(agent Agent) *Follower { return &Follower{agent: agent} }

// Discover implements [adapter.AgentAdapter]. A process whose sessions cannot be
// listed keeps the one that it has, and [Follower.Findings] says why.
func (f *Follower) Discover(ctx context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	processes := f.agent.Processes(host)
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(processes)+len(f.instances) == 0 {
		return nil, nil
	}

	running := map[name]*instance{}
	for _, p := range processes {
		in := cmp.Or(f.instances[nameOf(p)], newInstance(host))
		in.update(p)
		running[nameOf(p)] = in
	}
	// One that has just exited is bound a last time, since some agents write
	// their first line as they leave.
	all := maps.Clone(running)
	maps.Copy(all, f.instances)
	instances := slices.SortedFunc(maps.Values(all), byStart)
	for _, in := range instances {
		in.candidates, in.err = f.agent.Sessions(ctx, host, in.process)
	}
	f.binder.bind(instances)
	f.instances = running

	var found []adapter.Descriptor
	for _, in := range instances {
		in.publish()
		if running[nameOf(in.process)] != nil {
			found = append(found, in.descriptor())
		} else {
			f.binder.retire(in.session.ID, time.Now().Add(StartError))
		}
	}
	return found, ctx.Err()
}

func byStart(a, b *instance) int {
	p, q := a.process, b.process
	return cmp.Or(p.StartedAt.Compare(q.StartedAt), cmp.Compare(p.StartTicks, q.StartTicks), cmp.Compare(p.PID, q.PID), cmp.Compare(p.Session, q.Session))
}

// Watch implements [adapter.AgentAdapter].
func (f *Follower) Watch(ctx context.Context, d adapter.Descriptor, out adapter.Sink) error {
	in, ok := d.Private.(*instance)
	if !ok {
		return errors.New("watch: the descriptor is not from Discover")
	}
	changes := f.notifier.Watch()
	defer changes.Close()
	return (&watcher{agent: f.agent, instance: in, out: out}).run(ctx, changes)
}

// BindSession implements [adapter.SessionBinder].
func (f *Follower) BindSession(pid int, sessionID string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, in := range f.instances {
		if in.process.PID == pid {
			in.told = sessionID
		}
	}
}

// Running lists the processes of the latest scan, for an [adapter.FolderNamer]
// to name the folders in which their sessions are due.
func (f *Follower) Running() []Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	var processes []Process
	for _, in := range slices.SortedFunc(maps.Values(f.instances), byStart) {
		processes = append(processes, in.process)
	}
	return processes
}

// Findings is the lines of an [adapter.Diagnoser] for an agent with these roots.
func (f *Follower) Findings(roots []string) []adapter.Finding {
	var findings []adapter.Finding
	for _, root := range roots {
		findings = append(findings, describeRoot(root))
	}
	if err := f.notifier.Polling(); err != nil {
		findings = append(findings, adapter.Finding{Problem: true, Message: fmt.Sprintf("some files are only polled: %v", err)})
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, in := range slices.SortedFunc(maps.Values(f.instances), byStart) {
		if in.err != nil {
			findings = append(findings, adapter.Finding{Problem: true, Message: fmt.Sprintf("cannot list the sessions of process %d: %v", in.process.PID, in.err)})
		} else if in.session.ID == "" {
			findings = append(findings, adapter.Finding{
				Message: fmt.Sprintf("process %d has written no session yet", in.process.PID),
				Advice:  "If it has had a prompt, it may keep its files elsewhere: add that folder to this adapter's roots.",
			})
		}
	}
	return findings
}
