package keeper

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestAFullDiskFailsReportsAndLosesNothing(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "1")
	k := newKeeper(t, options)
	full := failWrites(k)
	run(t, k)
	awaitRequests(t, k, 1)

	full.Store(true)
	l.add(t, "a", "2")
	k.Touch("lines")
	for range 2 { // by the file alone, and then by the queue too
		if _, err := k.Current(t.Context(), Usage); !errors.Is(err, errDiskFull) {
			t.Fatalf("Current: %v, want the full disk", err)
		}
		wantProblem(t, k, "disk is full")
		k.Keep([]event.Record{call("3")})
	}
	full.Store(false)
	awaitRequests(t, k, 3)
	eventually(t, "the problem is gone", func() bool { return problems(t, k) == "" })
}

func TestAnUnusableDatabaseIsLeftAloneUntilItIsMovedAside(t *testing.T) {
	spoilers := map[error]func(t *testing.T, dir string){
		history.ErrDamaged: func(t *testing.T, dir string) {
			must(t, os.WriteFile(filepath.Join(dir, databaseFile), bytes.Repeat([]byte("junk"), 2000), 0o600))
		},
		history.ErrNewerSchema: func(t *testing.T, dir string) {
			k := newKeeper(t, Options{Dir: dir})
			wantRequests(t, k, Usage, 0)
			must(t, k.Close())
			db, err := sql.Open("sqlite", filepath.Join(dir, databaseFile))
			must(t, err)
			_, err = db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
			must(t, errors.Join(err, db.Close()))
		},
	}
	for cause, spoil := range spoilers {
		t.Run(cause.Error(), func(t *testing.T) {
			l, options := newLines(t)
			l.add(t, "a", "1")
			spoil(t, options.Dir)
			path := filepath.Join(options.Dir, databaseFile)
			before, err := os.ReadFile(path)
			must(t, err)

			k := newKeeper(t, options)
			wantProblem(t, k, cause.Error())
			run(t, k)
			k.Keep([]event.Record{call("2")})
			if _, err := k.Current(t.Context(), Usage); !errors.Is(err, cause) || !strings.Contains(err.Error(), advise(cause)) {
				t.Fatalf("Current: %v, want %v and advice", err, cause)
			}

			k.database.mu.Lock() // Windows moves no file that is open
			err = os.Rename(path, path+".aside")
			k.database.mu.Unlock()
			must(t, err)
			awaitRequests(t, k, 2)
			if after, err := os.ReadFile(path + ".aside"); err != nil || !bytes.Equal(before, after) {
				t.Fatalf("the file was changed (%v)", err)
			}
		})
	}
}

func TestAnOpenDatabaseThatIsRemovedIsRebuilt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	l, options := newLines(t)
	l.add(t, "a", "1")
	k := newKeeper(t, options)
	wantRequests(t, k, Records, 1)
	must(t, os.Remove(k.database.path()))
	wantRequests(t, k, Records, 1)
	l.wantRead(t, "records 1", "records 1")
}

func TestHistoryHasOneWriterAndADaemonWaitsItsTurn(t *testing.T) {
	l, options := newLines(t)
	command, daemon := newKeeper(t, options), newKeeper(t, options)
	wantRequests(t, command, Usage, 0)
	daemon.pace.lockWait = lockPoll
	if _, err := daemon.Current(t.Context(), Usage); !errors.Is(err, errBusy) {
		t.Fatalf("Current: %v, want %v", err, errBusy)
	}
	wantProblem(t, daemon, lockFile)
	l.add(t, "a", "1")
	run(t, daemon)
	must(t, command.Close())
	awaitRequests(t, daemon, 1)
	if _, err := command.Current(t.Context(), Usage); !errors.Is(err, errClosed) {
		t.Fatalf("Current after Close: %v", err)
	}
}

func TestDiagnoseCreatesAndImportsNothing(t *testing.T) {
	l, options := newLines(t)
	l.add(t, "a", "1")
	k := newKeeper(t, options)
	if findings := k.Diagnose(t.Context()); len(findings) != 1 || findings[0].Problem {
		t.Fatalf("findings = %+v, want one piece of information", findings)
	}
	must(t, k.Close())
	if made, err := os.ReadDir(options.Dir); err != nil || len(made) != 0 {
		t.Fatalf("made %v, %v", made, err)
	}
	l.wantRead(t)
}
