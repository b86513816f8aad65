package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// settleTime is how long a new lock may go without a holder, a new
	// subagent without a rollout, or a new rollout without its first line.
	settleTime = 2 * time.Second
	// A lock's file appears just before its descriptor does, and a short exec
	// is over by the next scan, so Discover waits a moment for the holder.
	holderTries = 5
	holderPause = 10 * time.Millisecond
	// reloadTime is how long a thread with a TUI may go without its lock.
	reloadTime = 500 * time.Millisecond
	// reprobeTime is how often a process without a lock is looked at, since an
	// old release resumes a thread without changing any folder.
	reprobeTime = 10 * time.Second
)

// A thread is a conversation that some process may have loaded.
type thread struct {
	id, root string
	// loaded is when its host made or resumed it, and seen when amp noticed.
	loaded, seen time.Time
	locked       bool
	// released is when its lock was found gone.
	released time.Time
	rollouts []string
	header   header
	host     *process
	// searched is true once all of the sessions folder was searched for it.
	searched bool
	// shown is true once it has been taken for a root.
	shown bool

	// client is the TUI that a thread of the daemon seems to belong to, and
	// left is when that TUI was found gone.
	client *process
	left   time.Time
}

func (t *thread) resumed() bool { return t.loaded.Sub(idTime(t.id)) > settleTime }

// A survey is what discovery knows of the machine. Keeping it current costs a
// few stat calls, and more only after one of them shows a change.
type survey struct {
	names     []string
	processes map[int]*process
	threads   map[string]*thread
	folders   map[string]time.Time
	instances map[string]*instance
	// last is the time of the previous update.
	last time.Time
}

func (s *survey) update(ctx context.Context, roots []string, table adapter.ProcessTable) error {
	if s.threads == nil {
		*s = survey{names: processNames(), threads: map[string]*thread{}}
	}
	now := time.Now()
	changed := s.readProcesses(table)
	if len(s.processes) == 0 {
		s.last = now
		maps.DeleteFunc(s.threads, func(_ string, t *thread) bool { return !t.locked })
		return nil
	}
	newLocks, err := s.readLocks(roots, now)
	if err != nil {
		return err
	}
	changed = s.readFolders(roots) || newLocks || changed

	for try := range holderTries {
		for _, p := range s.processes {
			if changed || s.worthProbing(p, now) {
				s.probe(p, roots, table, now)
				changed = changed || s.anyThread(func(t *thread) bool { return !t.locked && t.seen.Equal(now) })
			}
		}
		if !newLocks || !s.awaitsHolder(now) || ctx.Err() != nil {
			break
		}
		time.Sleep(holderPause * time.Duration(try+1))
	}
	s.readRollouts(roots, changed, now)
	s.guessHosts()
	s.last = now
	return nil
}

// readProcesses reports whether a process has started.
func (s *survey) readProcesses(table adapter.ProcessTable) (started bool) {
	rows := table.Named(s.names...)
	current := make(map[int]*process, len(rows))
	for _, row := range rows {
		if p := s.processes[row.PID]; p != nil && p.StartedAt.Equal(row.StartedAt) && slices.Equal(p.Args, row.Args) {
			current[row.PID] = p
			continue
		}
		// Between fork and exec, a tool looks like the Codex that starts it.
		forked := slices.ContainsFunc(rows, func(parent adapter.Process) bool {
			return parent.PID == row.PPID && slices.Equal(parent.Args, row.Args)
		})
		if role := roleOf(row.Args); role != helper && !forked {
			cwd, _ := table.Cwd(row.PID) // unknown is no evidence either way
			current[row.PID], started = &process{Process: row, role: role, cwd: cwd}, true
		}
	}
	s.processes = current
	return started
}

func (s *survey) alive(p *process) bool { return p != nil && s.processes[p.PID] == p }

// readLocks lists the locks without opening them, and reports whether any is new.
func (s *survey) readLocks(roots []string, now time.Time) (added bool, err error) {
	present := map[string]bool{}
	for _, root := range roots {
		entries, err := os.ReadDir(filepath.Join(root, locksFolder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) {
			return false, fmt.Errorf("list thread locks: %w", err)
		}
		for _, entry := range entries {
			id := lockThread(entry.Name())
			info, err := entry.Info()
			if id == "" || err != nil || present[id] {
				continue
			}
			present[id] = true
			old := s.threads[id]
			if old != nil && old.locked && old.loaded.Equal(info.ModTime()) {
				continue
			}
			t := &thread{id: id, root: root, loaded: info.ModTime(), seen: now, locked: true}
			if old != nil && s.alive(old.client) {
				t.client, t.host = old.client, old.host
			}
			s.threads[id], added = t, true
		}
	}
	maps.DeleteFunc(s.threads, func(id string, t *thread) bool {
		if !t.locked || present[id] {
			return !t.locked && !s.alive(t.host)
		}
		// Editing an earlier prompt drops the lock for a moment.
		t.released = cmp.Or(t.released, now)
		return !s.alive(t.client) || now.Sub(t.released) > reloadTime
	})
	return added, nil
}

// readFolders reports whether a rollout has appeared where one is expected.
func (s *survey) readFolders(roots []string) bool {
	folders := map[string]time.Time{}
	for _, root := range roots {
		times := []time.Time{time.Now()}
		for _, t := range s.threads {
			if t.root == root && t.rollouts == nil && s.alive(t.host) {
				times = append(times, idTime(t.id))
			}
		}
		for _, folder := range dayFolders(root, times...) {
			folders[folder] = plainfile.ModTime(folder)
		}
	}
	changed := !maps.EqualFunc(folders, s.folders, time.Time.Equal)
	s.folders = folders
	return changed
}

func (s *survey) anyThread(match func(*thread) bool) bool {
	for _, t := range s.threads {
		if match(t) {
			return true
		}
	}
	return false
}

func (s *survey) awaitsHolder(now time.Time) bool {
	for _, p := range s.processes {
		if p.blind {
			return false
		}
	}
	return s.anyThread(func(t *thread) bool { return t.host == nil && now.Sub(t.loaded).Abs() < settleTime })
}

func (s *survey) worthProbing(p *process, now time.Time) bool {
	// A lock without a holder is stale, until a process takes it over.
	if s.anyThread(func(t *thread) bool {
		return t.host == nil && p.probed.Sub(t.seen) < settleTime && t.seen.Sub(t.loaded) < launchTime
	}) {
		return true
	}
	if s.anyThread(func(t *thread) bool { return t.host == p && t.locked || t.client == p }) {
		return false
	}
	return !s.hosts(p) && !p.role.serves() && now.Sub(p.StartedAt) < launchTime || now.Sub(p.probed) > reprobeTime
}

// probe makes p the host of the threads whose files it has open.
func (s *survey) probe(p *process, roots []string, table adapter.ProcessTable, now time.Time) {
	if p.blind {
		return
	}
	// A thread with no lock to date it was loaded some time after the last look.
	earliest := timing.Latest(p.StartedAt, p.probed)
	paths, err := table.OpenFiles(p.PID)
	p.probed, p.blind = now, errors.Is(err, errors.ErrUnsupported)
	if err != nil {
		return // it has just exited, or is another user's
	}
	before := p.open
	p.open = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return rolloutThread(path) == "" && (lockThread(path) == "" || filepath.Base(filepath.Dir(path)) != locksFolder)
	})
	held := map[*thread]bool{}
	p.locks = p.locks || p.role == daemon || slices.ContainsFunc(p.open, func(path string) bool { return lockThread(path) != "" })
	for _, path := range p.open {
		id := cmp.Or(lockThread(path), rolloutThread(path))
		// The resume picker opens old rollouts too, but neither keeps nor writes them.
		if s.threads[id] == nil && !p.locks && rootOf(path, roots) != "" &&
			(slices.Contains(before, path) || plainfile.ModTime(path).After(p.StartedAt.Add(-startError))) {
			s.threads[id] = &thread{id: id, root: rootOf(path, roots), loaded: earliest, seen: now}
		}
		t := s.threads[id]
		if t == nil {
			continue
		}
		if lockThread(path) != "" || (!t.locked && (t.host == p || !s.alive(t.host))) {
			t.host, held[t] = p, true
		}
		if rolloutThread(path) != "" {
			t.rollouts = addRollouts(t.rollouts, path)
		}
	}
	for _, t := range s.threads {
		if t.host == p && !held[t] && !s.alive(t.client) {
			t.host = nil
		}
	}
}

// readRollouts finds the threads' files, and reads whose they are.
func (s *survey) readRollouts(roots []string, changed bool, now time.Time) {
	files := listing{}
	if changed {
		s.adoptUnlocked(roots, files, now)
	}
	for _, t := range s.threads {
		if changed || (t.rollouts == nil && s.last.Sub(t.seen) < settleTime) {
			t.rollouts = addRollouts(t.rollouts, files.find(t.root, t.id)...)
			s.search(t)
		}
		if t.header.Thread == "" && t.rollouts != nil && (changed || s.alive(t.host)) {
			t.header = readHeader(t.rollouts[0])
		}
	}
}
