package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func newDir(t *testing.T) Dir { return Dir(filepath.Join(t.TempDir(), "data")) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSecondDaemonIsToldOfTheFirst(t *testing.T) {
	dir := newDir(t)
	unlock, err := dir.Lock()
	must(t, err)
	must(t, dir.Announce(Daemon{PID: 4242, Addr: "127.0.0.1:1"}))

	_, err = dir.Lock()
	if !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), "(pid 4242) on 127.0.0.1:1") {
		t.Errorf("second Lock: %v", err)
	}
	unlock()
	if _, running := dir.Running(); running || dir.Locked() {
		t.Error("the daemon is still there after unlock")
	}
}

func TestNoteOfAKilledDaemonIsNotBelieved(t *testing.T) {
	dir := newDir(t)
	must(t, dir.create())
	must(t, dir.Announce(Daemon{PID: 4242}))
	if _, running := dir.Running(); running {
		t.Error("running with no lock")
	}
	unlock, err := dir.Lock()
	must(t, err)
	defer unlock()
	if _, running := dir.Running(); running {
		t.Error("the old note passes for the new daemon's")
	}
}

func TestLookingDoesNotKeepADaemonOut(t *testing.T) {
	dir := newDir(t)
	var looker sync.WaitGroup
	looker.Go(func() {
		for range 2000 {
			dir.Locked()
		}
	})
	defer looker.Wait()
	for range 200 {
		unlock, err := dir.Lock()
		must(t, err)
		unlock()
	}
}

func TestFirstCallersAgreeOnOneToken(t *testing.T) {
	dir := newDir(t)
	tokens := make([]string, 8)
	var callers sync.WaitGroup
	for i := range tokens {
		callers.Go(func() { tokens[i], _ = dir.Token() })
	}
	callers.Wait()
	if distinct := slices.Compact(tokens); len(distinct) != 1 || len(distinct[0]) < 26 {
		t.Errorf("tokens = %q", distinct)
	}
}

func TestTokenSavedByAnEditorReadsClean(t *testing.T) {
	dir := Dir(t.TempDir())
	must(t, os.WriteFile(dir.path(tokenFile), []byte("\ufeffmine\r\n\r\n"), 0o600))
	if token, err := dir.Token(); token != "mine" {
		t.Errorf("Token() = %q, %v", token, err)
	}
}

func TestFilesAreOwnerOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := newDir(t)
	unlock, err := dir.Lock()
	must(t, err)
	defer unlock()
	must(t, dir.Announce(Daemon{}))
	_, err = dir.Token()
	must(t, err)
	log, err := dir.OpenLog()
	must(t, err)
	must(t, log.Close())

	for _, name := range []string{".", lockFile, daemonFile, logFile, tokenFile, tokenLockFile} {
		info, err := os.Stat(dir.path(name))
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}
