package claudecode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// An instance is a running Claude Code, as of one scan.
type instance struct {
	processes adapter.ProcessTable
	process   adapter.Process
	startedAt time.Time
	root      string
	// file is made up from the process and its transcript if it is unlisted,
	// that is, has no PID file.
	file     pidFile
	unlisted bool
	// session is the file's, unless an older version has been seen to move on.
	session string
	// transcript is empty until there is one.
	transcript string
	// folderChanged is the project folder's time at the last search in it.
	folderChanged time.Time
}

// A scan is one look at the machine.
type scan struct {
	host          adapter.Host
	roots         []string
	before, found map[int]instance

	// The rest is for Diagnose.
	stale      int
	unreadable map[string]error
	unbound    []adapter.Process
	// errs are folders that could not be listed.
	errs []error
}

// Discover implements [adapter.AgentAdapter].
func (a *Adapter) Discover(_ context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.scan(host)
	a.running = s.found
	if len(s.found) == 0 && len(s.before) == 0 {
		return nil, errors.Join(s.errs...)
	}
	var descriptors []adapter.Descriptor
	for _, pid := range slices.Sorted(maps.Keys(s.found)) {
		in := s.found[pid]
		descriptors = append(descriptors, adapter.Descriptor{
			PID: pid, SessionID: in.session, StartedAt: in.startedAt, Project: in.file.cwd,
			WatchPath: in.transcript, Terminal: event.Terminal{Tmux: in.file.tmux}, Private: in,
			NoTranscript: slices.Contains(in.process.Args, "--no-session-persistence"),
		})
	}
	return descriptors, nil
}

// scan needs a.mu.
func (a *Adapter) scan(host adapter.Host) *scan {
	s := &scan{host: host, roots: a.roots(host), before: a.running, found: map[int]instance{}, unreadable: map[string]error{}}
	for _, root := range s.roots {
		s.readRoot(root)
	}
	s.findOlder()
	return s
}

func (s *scan) readRoot(root string) {
	entries, err := os.ReadDir(sessionsFolder(root))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		// That is no proof of an exit, and no reason to ignore the other roots.
		s.errs = append(s.errs, fmt.Errorf("list PID files: %w", err))
		for pid, in := range s.before {
			if in.root == root && in.isRunning() {
				s.found[pid] = in
			}
		}
	}
	for _, entry := range entries {
		digits, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if pid, err := strconv.Atoi(digits); isJSON && err == nil && pid > 0 {
			s.readInstance(root, pid)
		}
	}
}

func (s *scan) readInstance(root string, pid int) {
	process, running := s.host.Processes.Find(pid)
	if !running {
		s.stale++
		return
	}
	in, known := s.known(process)
	path := pidFilePath(root, pid)
	file, err := readPIDFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return
	case err != nil && known && in.root == root:
		s.found[pid] = in
		return
	case err != nil:
		s.unreadable[path] = err
		return
	case !file.isOf(process):
		s.stale++
		return
	case strings.HasPrefix(file.kind, "daemon"):
		return
	}
	if !known {
		in = instance{processes: s.host.Processes, process: process, startedAt: cmp.Or(file.startedAt.Time(), process.StartedAt)}
	}
	if file.session != in.file.session {
		in.session, in.transcript = file.session, ""
	}
	// Only a change of status is worth a search through every project.
	changed := file != in.file
	in.root, in.file, in.unlisted = root, file, false
	if changed || (in.transcript == "" && file.status != "idle") {
		in.findTranscript()
	}
	s.found[pid] = in
}

// known returns what the previous scan knew of a process.
func (s *scan) known(p adapter.Process) (instance, bool) {
	in, ok := s.before[p.PID]
	return in, ok && in.process.Same(p)
}

func (in *instance) isRunning() bool {
	now, ok := in.processes.Find(in.process.PID)
	return ok && in.process.Same(now)
}

func (in *instance) findTranscript() {
	if in.transcript != "" && plainfile.Exists(in.transcript) {
		return
	}
	in.transcript = ""
	if path, found := locate(in.root, in.file.cwd, in.session); found {
		in.transcript = path
	}
}
