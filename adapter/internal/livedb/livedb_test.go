package livedb

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An owner has no busy timeout, so any lock in its way is an error.
type owner struct {
	*sql.DB
	t    testing.TB
	path string
}

func openOwner(t testing.TB, path string) owner {
	db, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)&_pragma=busy_timeout(0)")
	must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return owner{db, t, path}
}

// newOwner has 200 rows of 1 KB, each with n = 1, and an empty log.
func newOwner(t testing.TB, journal string) owner {
	o := openOwner(t, filepath.Join(t.TempDir(), "live.db"))
	o.do(`PRAGMA journal_mode = ` + journal + `; CREATE TABLE t(id INTEGER PRIMARY KEY, n, padding);
		WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 200)
		INSERT INTO t SELECT id, 1, zeroblob(1000) FROM ids; PRAGMA wal_checkpoint(TRUNCATE)`)
	return o
}

func (o owner) do(statements string) {
	o.t.Helper()
	_, err := o.Exec(statements)
	must(o.t, err)
}

// leave copies some of the owner's files, as a kill would leave them.
func (o owner) leave(name string, suffixes ...string) string {
	path := filepath.Join(o.t.TempDir(), name)
	for _, suffix := range append(suffixes, "") {
		data, err := os.ReadFile(o.path + suffix)
		must(o.t, err)
		must(o.t, os.WriteFile(path+suffix, data, 0o600))
	}
	return path
}

func sum(t testing.TB, path string) (n int) {
	t.Helper()
	must(t, Read(t.Context(), path, func(tx *sql.Tx) error { return tx.QueryRow("SELECT sum(n) FROM t").Scan(&n) }))
	return n
}

func filesBeside(t *testing.T, path string) map[string]string {
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		info, err := entry.Info()
		must(t, err)
		data, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		must(t, err)
		files[entry.Name()] = fmt.Sprint(info.ModTime(), sha256.Sum256(data))
	}
	return files
}

func TestReadSeesEveryCommitAndChangesNoFile(t *testing.T) {
	odd := "a b%20#&=é'.db"
	if runtime.GOOS != "windows" {
		odd += "?mode=rwc"
	}
	for name, leave := range map[string]func(owner) string{
		"running":            func(o owner) string { return o.path },
		"exited":             func(o owner) string { _ = o.Close(); return o.path },
		"killed":             func(o owner) string { return o.leave("x.db", "-wal", "-shm") },
		"copied without shm": func(o owner) string { return o.leave("x.db", "-wal") },
		"odd name":           func(o owner) string { return o.leave(odd, "-wal") },
		"in a transaction": func(o owner) string {
			o.do("PRAGMA cache_size = 1; BEGIN; UPDATE t SET n = 100")
			return o.path
		},
		"killed in a commit": func(o owner) string {
			o.do("UPDATE t SET n = 100")
			path := o.leave("x.db", "-wal")
			log, err := os.ReadFile(path + "-wal")
			must(t, err)
			log[len(log)-1]++
			must(t, os.WriteFile(path+"-wal", log, 0o600))
			return path
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOwner(t, "wal")
			o.do("UPDATE t SET n = 2; INSERT INTO t VALUES (201, 7, zeroblob(50000))")
			path := leave(o)
			before := filesBeside(t, path)
			if got := sum(t, path); got != 407 {
				t.Errorf("sum = %d, want 407", got)
			}
			if after := filesBeside(t, path); !maps.Equal(before, after) {
				t.Errorf("the files were %v, and are %v", before, after)
			}
		})
	}
}

func TestEarlierCopyOfALogIsReadAsItIs(t *testing.T) {
	o := newOwner(t, "wal")
	o.do("UPDATE t SET n = 2")
	earlier := o.leave("x.db", "-wal")
	o.do("UPDATE t SET n = 3")
	if now, then := sum(t, o.path), sum(t, earlier); now != 600 || then != 400 {
		t.Errorf("sums = %d and %d, want 600 and 400", now, then)
	}
}

func TestLinkLeadsToTheLogToo(t *testing.T) {
	o := newOwner(t, "wal")
	o.do("UPDATE t SET n = 2")
	link := filepath.Join(t.TempDir(), "link.db")
	if err := os.Symlink(o.path, link); err != nil {
		t.Skip(err)
	}
	if got := sum(t, link); got != 400 {
		t.Errorf("sum = %d, want 400", got)
	}
}

func TestOwnerIsNotBlockedAndASpoiltReadIsRedone(t *testing.T) {
	const update = "UPDATE t SET n = 2;"
	for name, c := range map[string]struct {
		journal, before, meanwhile string
		stopped                    bool
		attempts, want             int
	}{
		"write":            {"wal", "UPDATE t SET n = 0 WHERE id = 1", update, false, 1, 1},
		"checkpoint":       {"wal", "UPDATE t SET n = 0 WHERE id = 1", update + "PRAGMA wal_checkpoint(FULL)", false, 2, 2},
		"log begun again":  {"wal", "UPDATE t SET n = 0", "PRAGMA wal_checkpoint(TRUNCATE);" + update, false, 2, 2},
		"start":            {"wal", "SELECT 1", update, true, 2, 2},
		"start and exit":   {"wal", "SELECT 1", update, true, 2, 2},
		"rollback journal": {"delete", "SELECT 1", update, false, 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOwner(t, c.journal)
			if o.do(c.before); c.stopped {
				must(t, o.Close())
			}
			must(t, os.Chtimes(o.path, time.Time{}, time.Now().Add(-time.Minute)))
			var attempts, early, late int
			must(t, Read(t.Context(), o.path, func(tx *sql.Tx) error {
				if err := tx.QueryRow("SELECT n FROM t WHERE id = 100").Scan(&early); err != nil {
					return err
				}
				if attempts++; attempts == 1 {
					if c.stopped {
						o = openOwner(t, o.path)
					}
					if o.do(c.meanwhile); name == "start and exit" {
						must(t, o.Close())
					}
				}
				return tx.QueryRow("SELECT n FROM t WHERE id = 200").Scan(&late)
			}))
			if attempts != c.attempts || early != c.want || late != c.want {
				t.Errorf("read %d and %d in %d attempts, want %d twice in %d", early, late, attempts, c.want, c.attempts)
			}
		})
	}
}

func TestReadsAreWholeWhileTheOwnerWritesAndCheckpoints(t *testing.T) {
	o := newOwner(t, "wal")
	o.do("PRAGMA wal_autocheckpoint = 40")
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for range 2 {
		readers.Go(func() {
			for ctx.Err() == nil {
				var n int
				err := Read(t.Context(), o.path, func(tx *sql.Tx) error { return tx.QueryRow("SELECT sum(n) FROM t").Scan(&n) })
				if !errors.Is(err, errChanged) && (err != nil || n != 200) {
					t.Errorf("sum = %d, %v, want 200", n, err)
					return
				}
			}
		})
	}
	for n := range 3000 {
		o.do(fmt.Sprintf("BEGIN; UPDATE t SET n = n + 1 WHERE id = %d; UPDATE t SET n = n - 1 WHERE id = %d; COMMIT", 1+n%200, 1+n*7%200))
		if n%500 == 0 {
			var busy, logged, moved int
			if must(t, o.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &logged, &moved)); busy != 0 {
				t.Error("a checkpoint was held up")
			}
		}
	}
}

func TestBadInputIsAnErrorThatNamesTheFile(t *testing.T) {
	folder := t.TempDir()
	notes := filepath.Join(folder, "notes.db")
	must(t, os.WriteFile(notes, []byte(strings.Repeat("text ", 200)), 0o600))
	write := func(tx *sql.Tx) error { _, err := tx.Exec("CREATE TABLE mine(x)"); return err }
	for path, want := range map[string]string{notes: "not a database", folder: "not a regular file", newOwner(t, "wal").path: "readonly"} {
		if err := Read(t.Context(), path, write); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("Read(%s) = %v, want %q", path, err, want)
		}
	}
	if err := Read(t.Context(), filepath.Join(folder, "missing.db"), write); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Read of a missing file = %v", err)
	}
}

func TestStatShowsAWriteToTheLog(t *testing.T) {
	o := newOwner(t, "wal")
	before, err := Stat(o.path)
	must(t, err)
	o.do("UPDATE t SET n = 2")
	if after, err := Stat(o.path); err != nil || after.Size <= before.Size {
		t.Errorf("Stat = %+v, %v, want more than %+v", after, err, before)
	}
}
