package tail

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// recentEntries is how many of a folder's newest files a poll looks at. The
// rest are seen when the folder's list changes and, where events fail, at
// each safety poll.
const recentEntries = 8

// keep polls, and moves the watches of targets that have moved, until the hub stops.
func (h *hub) keep() {
	safety := time.NewTicker(h.safety)
	defer safety.Stop()
	var poll <-chan time.Time
	for {
		select {
		case <-h.done:
			return
		case <-h.wake:
			for _, t := range h.selectTargets(func(t *target) bool { return t.moved }) {
				h.rearm(t)
			}
		case <-poll:
			poll = nil
			for _, t := range h.selectTargets((*target).isPolled) {
				h.look(t, false)
			}
		case <-safety.C:
			for _, t := range h.selectTargets(func(*target) bool { return true }) {
				h.look(t, true)
			}
		}
		if poll == nil && len(h.selectTargets((*target).isPolled)) > 0 {
			poll = time.After(h.poll)
		}
	}
}

func (t *target) isPolled() bool { return t.failure != nil || t.hearing != sound }

func (h *hub) selectTargets(want func(*target) bool) []*target {
	h.mu.Lock()
	defer h.mu.Unlock()
	var selected []*target
	for _, t := range h.targets {
		if want(t) {
			selected = append(selected, t)
		}
	}
	return selected
}

// rearm moves a target's watches, and hints at what was written meanwhile.
func (h *hub) rearm(t *target) {
	h.arming.Lock()
	defer h.arming.Unlock()
	if h.targets[t.path] != t {
		return
	}
	h.mu.Lock()
	t.moved = false
	h.mu.Unlock()
	h.arm(t)
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.failure == nil {
		t.heard = true
		t.notify()
	}
}

// look compares a target with its last snapshot. A safety poll also tries a
// failed watch again.
func (h *hub) look(t *target, safety bool) {
	h.mu.Lock()
	heard, polled, failed := t.heard, t.isPolled(), t.failure != nil
	t.heard = false
	if t.hearing == doubted {
		t.hearing = deaf
	}
	h.mu.Unlock()

	before := t.last
	t.last = takeSnapshot(t.path, before, safety && polled)
	replaced := t.last.self.ID != before.self.ID
	if replaced || (safety && failed) {
		h.rearm(t)
	}
	if t.last.self == before.self && slices.Equal(t.last.recent, before.recent) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	t.notify()
	if !heard && !t.heard && !failed && t.hearing == sound {
		t.hearing = doubted
	}
}

// A snapshot is a path as a poll saw it. It is zero for a missing one.
type snapshot struct {
	self   stamp
	recent []namedStamp
}

type namedStamp struct {
	path string
	stamp
}

func takeSnapshot(path string, before snapshot, relist bool) snapshot {
	info, err := os.Stat(path)
	if err != nil {
		return snapshot{}
	}
	now := snapshot{self: stampOf(info)}
	switch {
	case !info.IsDir():
	case relist || now.self != before.self:
		now.recent = newestFiles(path)
	default:
		for _, file := range before.recent {
			if info, err := os.Lstat(file.path); err == nil {
				now.recent = append(now.recent, namedStamp{file.path, stampOf(info)})
			}
		}
		sortNewestFirst(now.recent)
	}
	return now
}

func newestFiles(folder string) []namedStamp {
	entries, _ := os.ReadDir(folder) // A folder that cannot be listed still has its own stamp.
	var files []namedStamp
	for _, entry := range slices.DeleteFunc(entries, fs.DirEntry.IsDir) {
		if info, err := entry.Info(); err == nil {
			files = append(files, namedStamp{filepath.Join(folder, entry.Name()), stampOf(info)})
		}
	}
	sortNewestFirst(files)
	return slices.Clone(files[:min(len(files), recentEntries)])
}

func sortNewestFirst(files []namedStamp) {
	slices.SortFunc(files, func(a, b namedStamp) int {
		return cmp.Or(cmp.Compare(b.Modified, a.Modified), cmp.Compare(a.path, b.path))
	})
}
