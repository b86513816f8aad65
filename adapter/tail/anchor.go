package tail

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// maxLinks is the longest chain of symlinks that is watched.
const maxLinks = 8

// armPasses bounds the tries to watch a path that keeps changing.
const armPasses = 16

// An anchor is an existing file or folder whose events tell of a target.
type anchor struct {
	// path is free of symlinks, since the system keeps one name for each file.
	path string
	// entry is the one name in the folder that matters, or empty for all.
	entry string
}

// A spot is one watch of the system.
type spot struct {
	id        uint64 // guarded by arming
	listeners map[listener]bool
}

type listener struct {
	target *target
	entry  string
}

// anchorsOf finds the path itself or, while it is missing, the nearest folder
// above it. A symlink needs its own folder too, to see it point elsewhere.
func anchorsOf(path, entry string, links int) []anchor {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if destination, err := os.Readlink(path); err == nil {
		anchors := anchorsOf(parent, name, links)
		if len(anchors) == 0 || links == maxLinks {
			return anchors
		}
		if !filepath.IsAbs(destination) {
			destination = filepath.Join(anchors[0].path, destination)
		}
		return append(anchorsOf(destination, entry, links+1), anchors...)
	}
	if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return []anchor{{resolved, entry}}
		}
	}
	if parent == path {
		return nil
	}
	return anchorsOf(parent, name, links)
}

// arm points the system's watches at where t is now. The caller holds arming.
//
// A path can come, go or be made again while its watches move, and send no
// event. So arm repeats until a pass has found all in place and moved nothing.
func (h *hub) arm(t *target) {
	var err error
	settled := false
	for pass := 0; pass < armPasses && !settled; pass++ {
		before := t.anchors
		err = h.setAnchors(t, anchorsOf(t.path, "", 0))
		settled = !errors.Is(err, fs.ErrNotExist) &&
			(before == nil || slices.Equal(before, t.anchors)) &&
			slices.Equal(t.anchors, anchorsOf(t.path, "", 0))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	t.failure = err
	if !settled && err == nil {
		t.moved = true
		signal(h.wake)
	}
}

// setAnchors adds the new watches before it drops the old, to leave no gap.
func (h *hub) setAnchors(t *target, anchors []anchor) error {
	var failure error
	for _, a := range anchors {
		failure = cmp.Or(failure, h.attach(t, a))
	}
	for _, a := range t.anchors {
		if !slices.Contains(anchors, a) {
			h.detach(t, a)
		}
	}
	t.anchors = anchors
	return failure
}

func (h *hub) attach(t *target, a anchor) error {
	h.mu.Lock()
	s := h.spots[a.path]
	if s == nil {
		s = &spot{listeners: map[listener]bool{}}
		h.spots[a.path] = s
	}
	s.listeners[listener{t, a.entry}] = true
	h.mu.Unlock()

	err := h.watchSpot(s, a.path)
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("watch %s: the limit fs.inotify.max_user_watches is reached: %w", a.path, err)
	}
	if err != nil {
		return fmt.Errorf("watch %s: %w", a.path, err)
	}
	return nil
}

func (h *hub) watchSpot(s *spot, path string) error {
	if h.watcher == nil {
		watcher, err := h.open()
		if err != nil {
			return err
		}
		h.watcher = watcher
		h.running.Go(func() { h.relay(watcher) })
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if id := fileID(info); id != s.id {
		s.id = id
		_ = h.watcher.Remove(path) // The system may have dropped it already.
	}
	return h.system.add(h.watcher, path)
}

func (h *hub) detach(t *target, a anchor) {
	h.mu.Lock()
	s := h.spots[a.path]
	if s != nil {
		delete(s.listeners, listener{t, a.entry})
	}
	unused := s != nil && len(s.listeners) == 0
	if unused {
		delete(h.spots, a.path)
	}
	h.mu.Unlock()
	if unused && h.watcher != nil {
		_ = h.watcher.Remove(a.path) // The system may have dropped it already.
	}
}
