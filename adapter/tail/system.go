package tail

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	safetyInterval = 5 * time.Second
	pollInterval   = 250 * time.Millisecond
	// kqueueEntries is the size of the largest folder that is watched with
	// kqueue, which holds a descriptor for each entry.
	kqueueEntries = 64
)

// system is what a [Notifier] needs of the operating system.
type system struct {
	open func() (*fsnotify.Watcher, error)
	add  func(w *fsnotify.Watcher, path string) error
	// safety is the interval for all paths, and poll for those without events.
	safety, poll time.Duration
}

func (s system) withDefaults() system {
	if s.open == nil {
		s.open = fsnotify.NewWatcher
	}
	if s.add == nil {
		s.add = addIfSmall
		if runtime.GOOS == "linux" || runtime.GOOS == "windows" {
			s.add = (*fsnotify.Watcher).Add
		}
	}
	s.safety, s.poll = cmp.Or(s.safety, safetyInterval), cmp.Or(s.poll, pollInterval)
	return s
}

func addIfSmall(w *fsnotify.Watcher, path string) error {
	if entries, _ := os.ReadDir(path); len(entries) > kqueueEntries {
		return fmt.Errorf("the folder has over %d entries, and each would hold a descriptor", kqueueEntries)
	}
	return w.Add(path)
}
