package keeper

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	databaseFile = "history.db"
	lockFile     = "history.lock"
	machineFile  = "history.id"
	lockPoll     = 25 * time.Millisecond
)

var (
	errBusy   = errors.New("another amp process is using history")
	errClosed = errors.New("history is closed")
)

// database is the store, and the lock that makes this process its one writer
// or, with a url, the one importer of this machine's files.
type database struct {
	dir, url string

	mu     sync.Mutex
	closed bool
	lock   *flock.Flock
	store  *history.Store
	file   fs.FileInfo
}

func (d *database) path() string { return filepath.Join(d.dir, databaseFile) }

func (k *Keeper) storeOptions() history.Options {
	return history.Options{Path: k.database.path(), URL: k.database.url, Prices: k.options.Prices, Log: k.log}
}

// open returns the store, and waits a while for a process that has it.
func (k *Keeper) open(ctx context.Context) (*history.Store, error) {
	for deadline := time.Now().Add(k.pace.lockWait); ; {
		store, err := k.database.open(ctx, k.storeOptions())
		if !errors.Is(err, errBusy) || time.Now().After(deadline) {
			return store, k.note(ctx, opening, err)
		}
		if timing.Sleep(ctx, lockPoll) != nil {
			return nil, fmt.Errorf("%w: %w", err, ctx.Err())
		}
	}
}

func (d *database) open(ctx context.Context, options history.Options) (*history.Store, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil, errClosed
	}
	if d.store != nil && (d.url != "" || !d.moved()) {
		return d.store, nil
	}
	_ = d.release() // of a file that is no longer history

	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(d.dir, lockFile))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock history: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%w (it holds %s)", errBusy, lock.Path())
	}
	var err error
	if d.url != "" {
		if options.Machine, err = d.machine(); err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
	}
	store, err := history.Open(ctx, options)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	if d.lock, d.store = lock, store; d.url != "" {
		return store, nil
	}
	if d.file, err = os.Stat(d.path()); err != nil {
		return nil, errors.Join(err, d.release())
	}
	return store, nil
}

// machine returns the name that this data folder's checkpoints have in a shared
// database. Losing it costs only a second reading of the files.
func (d *database) machine() (string, error) {
	path := filepath.Join(d.dir, machineFile)
	name, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (len(name) == 0 || !utf8.Valid(name) || bytes.IndexByte(name, 0) >= 0) {
		name = []byte(rand.Text())
		err = os.WriteFile(path, name, 0o600)
	}
	return string(name), err
}

// moved reports whether the open file has been put aside, as a damaged one
// should be. What was written to it from then on would be lost.
func (d *database) moved() bool {
	now, err := os.Stat(d.path())
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(d.file, now)
}

func (d *database) isOpen() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.store != nil
}

func (d *database) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	return d.release()
}

func (d *database) release() error {
	if d.store == nil {
		return nil
	}
	err := errors.Join(d.store.Close(), d.lock.Unlock())
	d.store, d.lock = nil, nil
	return err
}
