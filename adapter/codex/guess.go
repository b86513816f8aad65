package codex

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// This file binds threads to processes where the system does not tell. In
// doubt a thread stays unbound, and a choice once made is kept, so that the
// lock of a killed process is never handed to another.

// oldestFirst lists the threads in the order in which they were loaded.
func (s *survey) oldestFirst() []*thread {
	return slices.SortedFunc(maps.Values(s.threads), func(a, b *thread) int {
		return cmp.Or(a.loaded.Compare(b.loaded), cmp.Compare(a.id, b.id))
	})
}

func (s *survey) where(match func(*process) bool) []*process {
	var found []*process
	for _, p := range s.processes {
		if match(p) {
			found = append(found, p)
		}
	}
	return found
}

func (s *survey) hosts(p *process) bool {
	return s.anyThread(func(t *thread) bool { return t.host == p })
}

// isClient reports whether p is a TUI that leaves its threads to the daemon.
func (s *survey) isClient(p *process) bool {
	return p.role == tui && len(p.open) == 0 && !p.refusesDaemon() && !s.hosts(p) &&
		len(s.where(func(other *process) bool { return other.role == daemon })) > 0
}

// guessHosts stands in for open files.
func (s *survey) guessHosts() {
	if len(s.where(func(p *process) bool { return p.blind })) == 0 {
		return
	}
	for _, t := range s.oldestFirst() {
		if t.host == nil {
			t.host = s.likelyHost(t)
		}
	}
}

func (s *survey) likelyHost(t *thread) *process {
	if t.header.Helper {
		if root := s.threads[t.header.Root]; root != nil {
			return root.host
		}
		return nil
	}
	fits := func(p *process) bool { return p.blind && p.mayOwn(t) && !s.isClient(p) && p.role.writes(t) }
	found := s.where(func(p *process) bool { return fits(p) && p.launched(t) && !s.hosts(p) })
	switch {
	case len(found) > 0 || !t.locked:
	case len(s.where(func(p *process) bool { return s.isClient(p) && p.launched(t) })) > 0:
		found = s.where(func(p *process) bool { return fits(p) && p.role == daemon })
	case t.header.Thread != "" && (!t.resumed() || t.seen.Sub(t.loaded) < launchTime):
		found = s.where(func(p *process) bool { return fits(p) && p.role != headless })
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// writes reports whether a process of this role can have written t's header.
func (r role) writes(t *thread) bool {
	switch source := t.header.Source; {
	case source == "" || t.resumed():
		return true
	case source == "exec":
		return r == headless
	case source == "cli":
		return r == tui
	}
	return r.serves()
}

// adoptUnlocked stands in for locks too, for old releases: a rollout that was
// made as a process started may be that process's.
func (s *survey) adoptUnlocked(roots []string, files listing, now time.Time) {
	for _, p := range s.where(func(p *process) bool { return p.blind && !p.role.serves() && !s.hosts(p) && !s.isClient(p) }) {
		for _, root := range roots {
			if !plainfile.ModTime(filepath.Join(root, locksFolder)).IsZero() {
				continue // there, a rollout without a lock is over
			}
			for _, folder := range dayFolders(root, p.StartedAt) {
				for id, paths := range files.in(folder) {
					t := &thread{id: id, root: root, loaded: idTime(id), seen: now, rollouts: paths}
					if s.threads[id] == nil && p.launched(t) {
						s.threads[id] = t
					}
				}
			}
		}
	}
}

// search looks everywhere, once, for the rollout of a resumed thread that no
// open file and no likely folder has shown.
func (s *survey) search(t *thread) {
	if t.rollouts != nil || t.searched || !t.resumed() || len(s.where(func(p *process) bool { return p.blind && p.mayOwn(t) })) == 0 {
		return
	}
	t.searched = true
	files, _ := tail.Walk(filepath.Join(t.root, sessionsFolder), func(path string) bool { return rolloutThread(path) == t.id }) // what it could read will do
	for _, file := range files {
		t.rollouts = addRollouts(t.rollouts, file.Path)
	}
}

// likelyClient returns the one TUI that a thread of the daemon can belong to.
// Nothing in Codex links the two.
func (s *survey) likelyClient(t *thread) *process {
	if t.host.role != daemon || (t.header.Originator != "" && t.header.Originator != "codex-tui" && !t.resumed()) {
		return nil
	}
	found := s.where(func(p *process) bool {
		return s.isClient(p) && p.launched(t) && !s.anyThread(func(other *thread) bool { return other.client == p })
	})
	if len(found) == 1 && s.anyThread(func(rival *thread) bool {
		return rival != t && rival.host == t.host && rival.client == nil && !rival.header.Helper && found[0].launched(rival)
	}) {
		return nil
	}
	// After /new, but only if amp saw it happen: else its TUI may be one that has exited.
	if len(found) == 0 && t.header.Thread != "" && t.seen.Sub(t.loaded) < settleTime {
		found = s.where(func(p *process) bool { return s.isClient(p) && p.mayOwn(t) })
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}
