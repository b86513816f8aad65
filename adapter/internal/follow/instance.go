package follow

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// An instance is what scans know of one process. They use it under the
// follower's lock, and its watcher uses only table, moved and latest.
type instance struct {
	table  adapter.ProcessTable
	moved  chan struct{}
	latest atomic.Pointer[target]

	process Process
	// told is the session that a hook of this process has named.
	told       string
	candidates []Session
	err        error
	session    Session
	// since is when it can have come to its session, or zero for its first.
	since time.Time
}

// A target is what a watcher is to follow.
type target struct {
	process Process
	session Session
	since   time.Time
}

func newInstance(host adapter.Host) *instance {
	return &instance{table: host.Processes, moved: make(chan struct{}, 1)}
}

func (in *instance) update(p Process) {
	// The first folder holds, since a process's sessions are filed under it.
	if p.Folder = cmp.Or(p.Folder, in.process.Folder); p.Folder == "" && p.PID != 0 {
		p.Folder, _ = in.table.Cwd(p.PID) // The next scan tries again.
	}
	in.process = p
}

// stated is the session that the process is known to have, if any.
func (in *instance) stated() string { return cmp.Or(in.process.Session, in.told) }

func (in *instance) candidate(id string) (Session, bool) {
	n := slices.IndexFunc(in.candidates, func(s Session) bool { return s.ID == id })
	if n < 0 {
		return Session{}, false
	}
	return in.candidates[n], true
}

func (in *instance) take(s Session) {
	if s.ID != in.session.ID {
		in.since = in.session.Modified
	}
	in.session = s
}

// publish shows the watcher what the scan has decided.
func (in *instance) publish() {
	old := in.latest.Swap(&target{in.process, in.session, in.since})
	if old != nil && (old.session.ID != in.session.ID || old.session.Path != in.session.Path) {
		select {
		case in.moved <- struct{}{}:
		default:
		}
	}
}

func (in *instance) descriptor() adapter.Descriptor {
	p := in.process
	return adapter.Descriptor{
		PID: p.PID, SessionID: cmp.Or(in.stated(), in.session.ID), StartedAt: p.StartedAt,
		Kind: p.Kind, Project: p.Folder, WatchPath: in.session.Path, Private: in,
	}
}
