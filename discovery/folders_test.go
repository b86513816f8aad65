package discovery

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

type withFolder struct {
	*fakeAdapter
	folder string
}

func (a withFolder) Folders(adapter.Host) []string { return []string{a.folder} }

func write(t *testing.T, path string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestChangeInAFolderScansItsAdapterAloneAndIsFollowedUp(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "made", "later")
	var scans, otherScans atomic.Int32
	a := &fakeAdapter{name: "a", discover: func() error { scans.Add(1); return nil }}
	other := &fakeAdapter{name: "other", discover: func() error { otherScans.Add(1); return nil }}
	_, log := start(t, Options{Interval: time.Hour, WatchFolders: true}, withFolder{a, folder}, other)
	const perChange = int32(1 + len(followUps))
	eventually(t, "the scans at the start to end", func() bool { return scans.Load() >= 1+perChange })

	before := scans.Load()
	a.list(adapter.Descriptor{PID: 1})
	write(t, filepath.Join(folder, "1.json"))
	log.await(t, "found a-1")
	eventually(t, "the follow-up scans", func() bool { return scans.Load() >= before+perChange })
	if n := otherScans.Load(); n != 1 {
		t.Errorf("the other adapter was scanned %d times, want 1", n)
	}
}

func TestBurstOfChangesIsCoalescedAndItsLastIsSeen(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	var scans atomic.Int64
	a := &fakeAdapter{name: "a", discover: func() error { scans.Add(1); return nil }}
	began := time.Now()
	s, log := start(t, Options{Interval: time.Hour, WatchFolders: true}, withFolder{a, folder})
	<-s.Scanned()
	for range 2000 {
		write(t, filepath.Join(folder, "1.json"))
	}
	a.list(adapter.Descriptor{PID: 2})
	write(t, filepath.Join(folder, "2.json"))
	log.await(t, "found a-2")
	if got, most := scans.Load(), 2+int64(time.Since(began)/minRest); got > most {
		t.Errorf("%d scans, want at most %d", got, most)
	}
}
