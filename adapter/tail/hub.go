package tail

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// A hub is a running [Notifier]. One goroutine relays the system's events, and
// another, in poll.go, polls and moves watches.
//
// The lock order is arming, then mu. Adding or removing a system watch can
// wait until pending events are taken, so it is never done under mu, and the
// relay never takes arming.
type hub struct {
	system
	wake    chan struct{}
	done    chan struct{}
	running sync.WaitGroup

	arming  sync.Mutex
	watcher *fsnotify.Watcher // nil until it could be opened

	mu      sync.Mutex
	targets map[string]*target
	spots   map[string]*spot
}

// A target is one path that somebody watches.
type target struct {
	path string
	// anchors is guarded by arming.
	anchors []anchor
	// last belongs to the polling goroutine.
	last snapshot

	// The rest is guarded by mu.
	hints []chan struct{}
	// failure is why the system does not watch the path.
	failure error
	// moved asks for the anchors to be found again.
	moved bool
	// heard is whether an event has come since the last poll.
	heard   bool
	hearing hearing
}

// hearing is how well a target's events arrive.
type hearing int

const (
	sound hearing = iota
	// doubted has changed with no event, which may still be on its way.
	doubted
	deaf
)

func (t *target) notify() {
	for _, hint := range t.hints {
		signal(hint)
	}
}

func startHub(s system) *hub {
	h := &hub{
		system:  s,
		wake:    make(chan struct{}, 1),
		done:    make(chan struct{}),
		targets: map[string]*target{},
		spots:   map[string]*spot{},
	}
	h.running.Go(h.keep)
	return h
}

// stop is called once every target has been removed.
func (h *hub) stop() {
	close(h.done)
	h.arming.Lock()
	if h.watcher != nil {
		_ = h.watcher.Close()
	}
	h.arming.Unlock()
	h.running.Wait()
}

func (h *hub) add(path string, hint chan struct{}) *target {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	h.arming.Lock()
	defer h.arming.Unlock()
	t := h.targets[path]
	if t == nil {
		t = &target{path: path}
		h.arm(t)
		t.last = takeSnapshot(path, snapshot{}, true)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.targets[path] = t
	t.hints = append(t.hints, hint)
	if t.moved || t.failure != nil {
		signal(h.wake)
	}
	return t
}

func (h *hub) remove(t *target, hint chan struct{}) {
	h.arming.Lock()
	defer h.arming.Unlock()
	h.mu.Lock()
	i := slices.Index(t.hints, hint)
	t.hints = slices.Delete(t.hints, i, i+1)
	unwanted := len(t.hints) == 0
	if unwanted {
		delete(h.targets, t.path)
	}
	h.mu.Unlock()
	if unwanted {
		_ = h.setAnchors(t, nil) // Only a new anchor can fail.
	}
}

func (h *hub) polling() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(h.targets)) {
		switch t := h.targets[path]; {
		case t.failure != nil:
			return t.failure
		case t.hearing == deaf:
			return fmt.Errorf("watch %s: it changed, and the system sent no event", path)
		}
	}
	return nil
}

// relay passes events on until the watcher is closed.
func (h *hub) relay(watcher *fsnotify.Watcher) {
	for {
		select {
		case e, open := <-watcher.Events:
			if !open {
				return
			}
			h.dispatch(e)
		case _, open := <-watcher.Errors:
			if !open {
				return
			}
			h.eventsLost()
		}
	}
}

func (h *hub) dispatch(e fsnotify.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.spots[e.Name]; s != nil {
		for l := range s.listeners {
			h.hear(l.target, e.Op != fsnotify.Write)
		}
	}
	if s := h.spots[filepath.Dir(e.Name)]; s != nil {
		name := filepath.Base(e.Name)
		for l := range s.listeners {
			if l.entry == "" || l.entry == name {
				h.hear(l.target, l.entry != "")
			}
		}
	}
}

// eventsLost handles an overflow of the system's queue, and any other error.
func (h *hub) eventsLost() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.targets {
		h.hear(t, true)
	}
}

func (h *hub) hear(t *target, moved bool) {
	t.heard, t.hearing = true, sound
	t.notify()
	if moved {
		t.moved = true
		signal(h.wake)
	}
}
