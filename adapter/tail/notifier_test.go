package tail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

const patience = 20 * time.Second

// eventsOnly never polls, so a test that uses it passes by events alone.
func eventsOnly() *Notifier { return &Notifier{system: system{safety: time.Hour, poll: time.Hour}} }

func ignoreWatch(*fsnotify.Watcher, string) error { return nil }

// followWatched reads path after each hint for the watched paths, which are
// path itself by default. It returns once the first hint has been handled.
func followWatched(t testing.TB, n *Notifier, path string, watched ...string) <-chan string {
	if watched == nil {
		watched = []string{path}
	}
	watch, log, lines := n.Watch(watched...), NewLog(path, newEcho), make(chan string, 100)
	read := func() {
		out := &sink{}
		_ = log.Read(out) // The path may be no file for a time.
		for _, line := range out.lines() {
			lines <- line
		}
	}
	<-watch.C
	read()
	var running sync.WaitGroup
	running.Go(func() {
		for done := t.Context().Done(); ; read() {
			select {
			case <-done:
				return
			case <-watch.C:
			}
		}
	})
	t.Cleanup(func() { running.Wait(); watch.Close() })
	return lines
}

func awaitLine(t testing.TB, lines <-chan string, want string) {
	t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case line := <-lines:
			if line == want {
				return
			}
		case <-timeout:
			t.Fatalf("no hint led to the line %q", want)
		}
	}
}

// wantFollowed appends more than once, since the hint for an earlier change
// can still cover the first line.
func wantFollowed(t *testing.T, lines <-chan string, path string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	for range 5 {
		line := time.Now().String()
		add(t, path, line+"\n")
		awaitLine(t, lines, line)
	}
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestPathsMayAppearLaterAndBeMadeAgain(t *testing.T) {
	for name, watched := range map[string]func(string) string{"file": filepath.Clean, "folder": filepath.Dir} {
		t.Run(name, func(t *testing.T) {
			n, root := eventsOnly(), t.TempDir()
			path := root + "/a/b/c/log"
			lines := followWatched(t, n, path, watched(path))
			for range 10 {
				wantFollowed(t, lines, path)
				must(t, os.RemoveAll(root+"/a"))
			}
			wantFollowed(t, lines, path)
			await(t, "nothing is polled", func() bool { return n.Polling() == nil })
		})
	}
}

func TestReplacedAndRotatedFilesAreFollowed(t *testing.T) {
	for name, alsoWatched := range map[string]func(string) string{"alone": filepath.Clean, "with its folder": filepath.Dir} {
		t.Run(name, func(t *testing.T) {
			n, path := eventsOnly(), tempPath(t)
			write(t, path, "")
			defer n.Watch(alsoWatched(path)).Close()
			lines := followWatched(t, n, path)
			for range 10 {
				write(t, path+".new", "")
				must(t, os.Rename(path+".new", path))
				wantFollowed(t, lines, path)
				must(t, os.Rename(path, path+".old"))
				wantFollowed(t, lines, path)
				must(t, os.Remove(path))
				wantFollowed(t, lines, path)
			}
		})
	}
}

func TestSymlinksAreFollowed(t *testing.T) {
	n, root := eventsOnly(), t.TempDir()
	symlink(t, "loop", root+"/loop")
	symlink(t, "first/log", root+"/file")
	symlink(t, root+"/first", root+"/folder")
	byFile := followWatched(t, n, root+"/file", root+"/file", root+"/loop")
	byFolder := followWatched(t, n, root+"/folder/log", root+"/folder")
	throughFolder := followWatched(t, n, root+"/folder/log")
	for _, lines := range []<-chan string{byFile, byFolder, throughFolder} {
		wantFollowed(t, lines, root+"/first/log")
	}

	symlink(t, "second/log", root+"/new")
	must(t, os.Rename(root+"/new", root+"/file"))
	wantFollowed(t, byFile, root+"/second/log")
}

func TestSafetyPollFollowsARenamedParent(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/a/b/log", "")
	lines := followWatched(t, &Notifier{system: system{safety: 10 * time.Millisecond}}, root+"/a/b/log")
	must(t, os.Rename(root+"/a", root+"/moved"))
	wantFollowed(t, lines, root+"/a/b/log")
}

func TestFailedWatchIsPolledAndReported(t *testing.T) {
	for want, s := range map[syscall.Errno]system{
		syscall.ENOSPC: {add: func(*fsnotify.Watcher, string) error { return syscall.ENOSPC }},
		syscall.EMFILE: {open: func() (*fsnotify.Watcher, error) { return nil, syscall.EMFILE }},
	} {
		s.safety, s.poll = time.Hour, time.Millisecond
		n, path := &Notifier{system: s}, tempPath(t)
		wantFollowed(t, followWatched(t, n, path), path)
		wantFollowed(t, followWatched(t, n, path, filepath.Dir(path)), path)
		if err := n.Polling(); !errors.Is(err, want) {
			t.Errorf("Polling = %v, want %v", err, want)
		}
	}
}

func TestFailedWatchIsTriedAgain(t *testing.T) {
	var mended atomic.Bool
	n := &Notifier{system: system{safety: time.Millisecond, add: func(w *fsnotify.Watcher, path string) error {
		if !mended.Load() {
			return syscall.ENOSPC
		}
		return w.Add(path)
	}}}
	defer n.Watch(t.TempDir()).Close()
	await(t, "the path is polled", func() bool { return n.Polling() != nil })
	mended.Store(true)
	await(t, "the path is watched", func() bool { return n.Polling() == nil })
}

func TestPathMadeAgainWhileItsWatchIsAddedIsWatched(t *testing.T) {
	n, path, vanished := eventsOnly(), tempPath(t), false
	n.system.add = func(w *fsnotify.Watcher, path string) error {
		if !vanished {
			vanished = true
			return os.ErrNotExist
		}
		return w.Add(path)
	}
	write(t, path, "")
	wantFollowed(t, followWatched(t, n, path), path)
}

func TestSilentWatchIsPolledAndReported(t *testing.T) {
	n, path := &Notifier{system: system{add: ignoreWatch, safety: 10 * time.Millisecond, poll: time.Millisecond}}, tempPath(t)
	// The file is the oldest of many, like a resumed session.
	write(t, path, "")
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	for i := range 2 * recentEntries {
		write(t, fmt.Sprint(path, i), "")
	}
	lines := followWatched(t, n, path, filepath.Dir(path))
	write(t, path+".new", "")
	await(t, "the silence is reported", func() bool { return n.Polling() != nil })
	if err := n.Polling(); !strings.Contains(err.Error(), "no event") {
		t.Errorf("Polling = %v", err)
	}
	wantFollowed(t, lines, path)
}

func TestNothingIsHintedWithoutAChange(t *testing.T) {
	n, path, witness := &Notifier{system: system{safety: time.Millisecond}}, tempPath(t), tempPath(t)
	watch := n.Watch(path)
	defer watch.Close()
	<-watch.C
	watch.Set(path)
	watch.Set("", path, path)
	write(t, path+".sibling", "")
	wantFollowed(t, followWatched(t, n, witness), witness) // Events arrive in order.
	if len(watch.C) > 0 {
		t.Error("a hint came")
	}
	watch.Set(path, witness)
	if len(watch.C) == 0 {
		t.Error("no hint came for an added path")
	}
}

func TestWatchesShareOneWatcherAndReleaseIt(t *testing.T) {
	var opened []*fsnotify.Watcher
	n, root := eventsOnly(), t.TempDir()
	n.system.open = func() (*fsnotify.Watcher, error) {
		w, err := fsnotify.NewWatcher()
		opened = append(opened, w)
		return w, err
	}
	var watches []*Watch
	for i := range 200 {
		path := fmt.Sprint(root, "/", i)
		write(t, path, "")
		watches = append(watches, n.Watch(root, path))
	}
	for _, w := range watches[1:] {
		w.Close()
		w.Close()
	}
	watches[0].Set(root)
	if len(opened) != 1 || len(opened[0].WatchList()) != 1 {
		t.Errorf("%d watchers, the first on %v, want one on one path", len(opened), opened[0].WatchList())
	}
	watches[0].Close()
	if err := opened[0].Add(root); !errors.Is(err, fsnotify.ErrClosed) {
		t.Errorf("Add = %v, want a closed watcher", err)
	}
	wantFollowed(t, followWatched(t, n, root+"/0"), root+"/0")
}

func TestHugeFolderIsLeftToPollingWithKqueue(t *testing.T) {
	n, folder := &Notifier{system: system{add: addIfSmall}}, t.TempDir()
	for i := range kqueueEntries + 1 {
		write(t, fmt.Sprint(folder, "/", i), "")
	}
	defer n.Watch(t.TempDir()).Close()
	must(t, n.Polling())
	defer n.Watch(folder).Close()
	if err := n.Polling(); err == nil || !strings.Contains(err.Error(), "descriptor") {
		t.Errorf("Polling = %v", err)
	}
}
