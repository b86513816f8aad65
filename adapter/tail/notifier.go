package tail

import (
	"maps"
	"slices"
	"sync"
)

// A Notifier tells when files and folders may have changed. All its watches
// share one watcher of the operating system, which the first opens and the
// last closes. The zero value is ready, and it is safe for concurrent use.
//
// The system's events are passed on at once. Since they can be lost, every
// path is also looked at every 5 seconds. A path that cannot be watched, or
// that changed without an event, is looked at four times a second.
type Notifier struct {
	system system

	mu      sync.Mutex
	hub     *hub
	watches int
}

// A Watch is one caller's interest in some paths. It is safe for concurrent use.
type Watch struct {
	// C receives when something may have changed since it last did. It is
	// never closed.
	C <-chan struct{}

	hint     chan struct{}
	notifier *Notifier

	mu      sync.Mutex
	hub     *hub // nil once closed
	paths   []string
	targets map[string]*target
}

// Watch watches files, and the direct entries of folders. None need exist
// yet. The caller must close the watch.
func (n *Notifier) Watch(paths ...string) *Watch {
	hint := make(chan struct{}, 1)
	w := &Watch{C: hint, hint: hint, notifier: n, hub: n.acquire(), targets: map[string]*target{}}
	w.Set(paths...)
	return w
}

// Polling tells why some path is only polled, or returns nil if none is.
func (n *Notifier) Polling() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hub == nil {
		return nil
	}
	return n.hub.polling()
}

func (n *Notifier) acquire() *hub {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.watches++; n.hub == nil {
		n.hub = startHub(n.system.withDefaults())
	}
	return n.hub
}

func (n *Notifier) release() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.watches--; n.watches == 0 {
		n.hub.stop()
		n.hub = nil
	}
}

// Set replaces the paths, leaving out empty ones. It is cheap if they are
// unchanged. C receives if one was added, so that what was written before the
// watch began is not missed.
func (w *Watch) Set(paths ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hub == nil || slices.Equal(paths, w.paths) {
		return
	}
	w.paths = slices.Clone(paths)
	dropped := maps.Clone(w.targets)
	added := false
	for _, path := range paths {
		delete(dropped, path)
		if path != "" && w.targets[path] == nil {
			w.targets[path] = w.hub.add(path, w.hint)
			added = true
		}
	}
	for path, t := range dropped {
		w.hub.remove(t, w.hint)
		delete(w.targets, path)
	}
	if added {
		signal(w.hint)
	}
}

// Close ends the watch. It may be called more than once.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hub == nil {
		return
	}
	for _, t := range w.targets {
		w.hub.remove(t, w.hint)
	}
	w.hub, w.targets = nil, nil
	w.notifier.release()
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
