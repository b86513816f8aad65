package copilotcli

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// settled is how long after a change a lock may still be due, and how long a
	// session must be silent for its process to be taken to another one.
	settled = 10 * time.Second
	// searchEvery paces the search for locks while nothing points to a new one.
	searchEvery = 30 * time.Second
)

// An agent is Copilot CLI as a [follow.Follower] sees it. Only a process that has
// locked a session is an instance, which leaves out launchers, subcommands and
// other programs called copilot.
type agent struct {
	options Options

	mu      sync.Mutex
	holders map[int]*holder
	// due has the new folders in which a process without a lock may make one.
	due []string
}

// A holder is a process with the sessions that it has locked.
type holder struct {
	process  adapter.Process
	folders  []string
	searched time.Time
	fault    error
	// session is the one that amp follows, or the last one once its lock has gone.
	session follow.Session
	// newest is when the latest of its locks was made.
	newest time.Time
}

func candidates(table adapter.ProcessTable) []adapter.Process {
	native := slices.DeleteFunc(table.Named("copilot", "MainThread"), func(p adapter.Process) bool {
		return p.Name != "copilot" && (len(p.Args) == 0 || filepath.Base(p.Args[0]) != "copilot")
	})
	// Earlier releases did the work in Node.
	return append(native, follow.Scripts(table, func(script string) bool {
		return path.Base(script) == "copilot" || strings.Contains(script, "/@github/copilot/")
	})...)
}

func (a *agent) Processes(host adapter.Host) (found []follow.Process) {
	processes := candidates(host.Processes)
	a.mu.Lock()
	defer a.mu.Unlock()
	before := a.holders
	a.holders, a.due = nil, nil
	for _, p := range processes {
		h := before[p.PID]
		if h == nil || !h.process.StartedAt.Equal(p.StartedAt) {
			h = &holder{process: p}
		}
		if h.session.ID == "" && slices.ContainsFunc(processes, func(child adapter.Process) bool { return isWorkerOf(p, child) }) {
			continue
		}
		if a.holders == nil {
			a.holders = map[int]*holder{}
		}
		a.holders[p.PID] = h
		if due := h.look(a.options.roots(host)); h.session.ID == "" {
			a.due = append(a.due, due...)
			continue
		}
		instance := follow.Process{Process: p, Session: h.session.ID}
		if follow.HasFlag(p.Args, "--acp", "--headless", "--server") {
			instance.Kind = event.App
		}
		found = append(found, instance)
	}
	return found
}

// isWorkerOf spares a launcher the search for locks.
func isWorkerOf(launcher, child adapter.Process) bool {
	return child.PPID == launcher.PID && child.StartedAt.Sub(launcher.StartedAt) < settled
}

// look finds the holder's session, and returns the folders that have just changed.
func (h *holder) look(roots []string) (due []string) {
	stirred := h.process.StartedAt
	for _, sign := range slices.Concat(follow.Under(roots, sessionsName), follow.Under(roots, "open-sessions-state.json")) {
		stirred = timing.Latest(stirred, plainfile.ModTime(sign))
	}
	lost := slices.ContainsFunc(h.folders, func(folder string) bool { return h.lockedAt(folder).IsZero() })
	if lost || h.searched.Before(stirred.Add(settled)) || time.Since(h.searched) > searchEvery {
		due = h.search(roots)
	}
	h.choose()
	return due
}

func (h *holder) search(roots []string) (due []string) {
	h.folders, h.searched, h.fault = nil, time.Now(), nil
	for _, sessions := range follow.Under(roots, sessionsName) {
		entries, err := follow.Entries(sessions)
		if err != nil {
			h.fault = err
		}
		for _, entry := range entries {
			if h.predates(entry.ModTime()) {
				break // Making a lock changes its folder.
			}
			if folder := filepath.Join(sessions, entry.Name()); !h.lockedAt(folder).IsZero() {
				h.folders = append(h.folders, folder)
			} else if time.Since(entry.ModTime()) < settled {
				due = append(due, folder)
			}
		}
	}
	return due
}

func (h *holder) predates(t time.Time) bool {
	return t.Before(h.process.StartedAt.Add(-follow.StartError))
}

// lockedAt is zero without a lock, and for one left by a killed process with the same PID.
func (h *holder) lockedAt(folder string) time.Time {
	if at := plainfile.ModTime(filepath.Join(folder, fmt.Sprintf("inuse.%d.lock", h.process.PID))); !h.predates(at) {
		return at
	}
	return time.Time{}
}

// choose picks the session that was used last, since /new and /fork keep the old
// one locked. It leaves one that is at work only for one that has just been opened.
func (h *holder) choose() {
	var best, current, opened follow.Session
	known := h.newest
	for _, folder := range h.folders {
		s := follow.Session{ID: filepath.Base(folder), Path: filepath.Join(folder, eventsName), Created: h.lockedAt(folder)}
		s.Modified = timing.Latest(s.Created, plainfile.ModTime(s.Path))
		if s.Modified.After(best.Modified) {
			best = s
		}
		if s.ID == h.session.ID {
			current = s
		}
		if s.Created.After(h.newest) {
			opened, h.newest = s, s.Created
		}
	}
	switch {
	case opened.ID != "" && !known.IsZero():
		h.session = opened
	case current.Modified.After(h.session.Modified), current.Modified.After(current.Created) && time.Since(current.Modified) < settled:
		h.session = current
	case best.Modified.After(h.session.Modified):
		h.session = best
	}
}

func (a *agent) Sessions(_ context.Context, _ adapter.Host, p follow.Process) ([]follow.Session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if h := a.holders[p.PID]; h != nil && h.session.ID == p.Session {
		return []follow.Session{h.session}, nil
	}
	return nil, nil
}

func (*agent) Open(s follow.Session) follow.Reader {
	return &follow.Logs{List: func() (files, folders []string) { return []string{s.Path}, nil }, NewParser: newParser}
}

func (a *agent) dueFolders() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.due)
}

func (a *agent) findings() (findings []adapter.Finding) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for pid, h := range a.holders {
		if h.fault != nil {
			findings = append(findings, adapter.Finding{Problem: true, Message: fmt.Sprintf("cannot look for the lock of process %d: %v", pid, h.fault)})
		} else if h.session.ID == "" {
			findings = append(findings, adapter.Finding{
				Message: fmt.Sprintf("process %d has locked no session", pid),
				Advice:  "If it is Copilot CLI with another COPILOT_HOME, add that folder to this adapter's roots.",
			})
		}
	}
	slices.SortFunc(findings, func(a, b adapter.Finding) int { return strings.Compare(a.Message, b.Message) })
	return findings
}
