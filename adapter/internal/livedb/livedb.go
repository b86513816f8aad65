// Package livedb reads a SQLite database that another program owns and may be
// writing. It changes no file, and never keeps the owner waiting.
//
// Even a read-only connection of SQLite's own takes locks that hold up a
// checkpoint, writes to the -shm file, and makes missing files. So SQLite is
// never shown the real ones. It gets one immutable file, put together from the
// database and the commits in its write-ahead log, and a reading that the owner
// may have spoilt is done again.
package livedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver
	"modernc.org/sqlite/vfs"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	walSuffix = "-wal"
	// maxAttempts and pause bound the wait for a quiet moment, to about two seconds.
	maxAttempts = 20
	pause       = 10 * time.Millisecond
	// options keep 256 KB of pages, and sort without a temporary file.
	options = "mode=ro&immutable=1&_pragma=cache_size(-256)&_pragma=temp_store(memory)"
)

var errChanged = errors.New("the database kept changing while it was read")

// Paths lists the files in which a write to the database shows.
func Paths(path string) []string {
	path = resolve(path)
	return []string{path, path + walSuffix}
}

// resolve follows a link to a database, since its log lies beside the target.
func resolve(path string) string {
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	return path
}

// Stat describes a database together with its write-ahead log, which may hold
// all that is new.
func Stat(path string) (adapter.Transcript, error) {
	info, err := os.Stat(path)
	if err != nil {
		return adapter.Transcript{}, err
	}
	t := adapter.Transcript{Path: path, Size: info.Size(), ModTime: info.ModTime()}
	if log, err := os.Stat(resolve(path) + walSuffix); err == nil {
		t.Size += log.Size()
		if log.ModTime().After(t.ModTime) {
			t.ModTime = log.ModTime()
		}
	}
	return t, nil
}

// Read calls read with one snapshot of the database, and holds nothing open
// afterwards. It may call read again, so read keeps its results to itself until
// Read has returned nil. Keep it short: a checkpoint meanwhile can spoil it.
func Read(ctx context.Context, path string, read func(*sql.Tx) error) error {
	for attempt := 1; ; attempt++ {
		err := readOnce(ctx, resolve(path), read)
		if err == nil {
			return nil
		}
		if !errors.Is(err, errChanged) || attempt == maxAttempts {
			return fmt.Errorf("read %s: %w", path, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(attempt-1) * pause):
		}
	}
}

func readOnce(ctx context.Context, path string, read func(*sql.Tx) error) error {
	s, err := openSnapshot(path)
	if err != nil {
		return err
	}
	defer s.release()
	err = query(ctx, s, read)
	// A spoilt snapshot can give any error, or none.
	if !s.intact() {
		return errChanged
	}
	return err
}

func query(ctx context.Context, s *snapshot, read func(*sql.Tx) error) error {
	name, files, err := vfs.New(s)
	if err != nil {
		return err
	}
	defer func() { _ = files.Close() }()
	db, err := sql.Open("sqlite", "file:"+snapshotName+"?vfs="+name+"&"+options)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if err := ctx.Err(); err != nil {
		return err
	}
	// A cancelled transaction would be closed in the background, after its files.
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	return read(tx)
}
