// Package spanfile follows folders of span files.
//
// A .jsonl file has a span or an OTLP/JSON document on each line, and is read
// from where the last reading ended, also after a restart. A .json file is one
// OTLP/JSON document, and is read whole when it changes. A bad line costs that
// line, and a file that cannot be read that file. [Follower.Diagnose] tells of both.
package spanfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

const (
	// maxDirs bounds the folders that [Follower.Add] takes.
	maxDirs = 256
	// maxFiles bounds the .jsonl and .json files that are looked at below one folder.
	maxFiles = 100_000
	// maxWatched is how many subfolders the system watches: those of the newest files.
	maxWatched = 64
	// A look follows a change after firstPause, for a file in a folder that was
	// not watched yet. The pauses then double, up to longestPause.
	firstPause   = 250 * time.Millisecond
	longestPause = 5 * time.Second
	// Listing the folders takes at most one part in so many of the time.
	busyShare = 10
	idleShare = 100
)

// Options configure a [Follower].
type Options struct {
	// Dirs need not exist yet.
	Dirs []string
	// Ingest is [pipeline.Pipeline.Ingest].
	Ingest func(context.Context, ...pipeline.Submission) error
	// Keeper holds the checkpoints. If it is nil, they last as long as the follower.
	Keeper *keeper.Keeper
}

// A Follower is safe for concurrent use.
type Follower struct {
	options Options
	// added wakes Run.
	added    chan struct{}
	walkTook atomic.Int64

	// turn is held for a round. Only its holder changes files, or uses the next two.
	turn chan struct{}
	// store is the history that files tells of, and nil without a keeper.
	store *history.Store
	// swept is whether the checkpoints of deleted files have been dropped.
	swept bool

	mu    sync.Mutex
	dirs  []string
	files map[string]file
	// unread and failure are of the last round.
	unread  []error
	failure error
}

// New returns a follower that has read nothing.
func New(options Options) *Follower {
	f := &Follower{options: options, added: make(chan struct{}, 1), turn: make(chan struct{}, 1), files: map[string]file{}}
	for _, dir := range options.Dirs {
		if absolute, err := filepath.Abs(dir); err == nil && dir != "" && !slices.Contains(f.dirs, absolute) {
			f.dirs = append(f.dirs, absolute)
		}
	}
	return f
}

// Dirs lists the folders that are followed.
func (f *Follower) Dirs() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.dirs)
}

// Add follows one more folder, which need not exist yet.
func (f *Follower) Add(dir string) error {
	if !filepath.IsAbs(dir) {
		return fmt.Errorf("%q is not an absolute path", dir)
	}
	dir = filepath.Clean(dir)
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%q is a file, not a folder", dir)
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if slices.Contains(f.dirs, dir) {
		return nil
	}
	if len(f.dirs) >= maxDirs {
		return fmt.Errorf("amp follows %d folders already, which is the limit", maxDirs)
	}
	f.dirs = append(f.dirs, dir)
	select {
	case f.added <- struct{}{}:
	default:
	}
	return nil
}

// CatchUp returns once all that the folders held when it was called has been
// ingested. It needs no Run. After an error, the next call takes up the rest.
func (f *Follower) CatchUp(ctx context.Context) error {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	dirs := f.Dirs()
	if len(dirs) == 0 {
		return nil
	}
	r := round{Follower: f, moved: map[string]file{}}
	err := r.run(ctx, dirs)
	if err != nil {
		err = fmt.Errorf("store span files: %w", err)
	}
	if ctx.Err() == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.unread, f.failure = r.unread, err
	}
	return err
}

// Run catches up whenever a folder changes, until ctx is done. With no folder it costs nothing.
func (f *Follower) Run(ctx context.Context) error {
	if len(f.Dirs()) == 0 {
		select {
		case <-ctx.Done():
			return nil
		case <-f.added:
		}
	}
	watch := new(tail.Notifier).Watch(f.Dirs()...)
	defer watch.Close()
	for pause := longestPause; ; {
		rest := longestPause // A failure is told by Diagnose, and tried again.
		if f.CatchUp(ctx) == nil {
			rest = busyShare * time.Duration(f.walkTook.Load())
		}
		watch.Set(f.watched()...)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rest):
		}
		select {
		case <-ctx.Done():
			return nil
		case <-f.added:
		case <-watch.C:
			pause = firstPause
		case <-time.After(max(pause, idleShare*time.Duration(f.walkTook.Load()))):
			pause = min(2*pause, longestPause)
		}
	}
}

// watched lists the folders, and the subfolders in which spans are likeliest to be written next.
func (f *Follower) watched() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	changedAt := map[string]time.Time{}
	for path, known := range f.files {
		if folder := filepath.Dir(path); (known.Tally.OfSpans || known.Size == 0) && known.ModTime.After(changedAt[folder]) {
			changedAt[folder] = known.ModTime
		}
	}
	folders := slices.SortedFunc(maps.Keys(changedAt), func(a, b string) int { return changedAt[b].Compare(changedAt[a]) })
	return slices.Concat(f.dirs, folders[:min(len(folders), maxWatched)])
}
