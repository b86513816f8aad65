package spanfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/span"
)

// Small files share a write, until it has this many records or files, or covers this many bytes.
const (
	batchItems = 1000
	batchBytes = 8 << 20
)

// unfinished is the size of a file whose reading has not reached its end.
const unfinished = -1

// A file is how far one has been stored. Its JSON is a checkpoint's state.
type file struct {
	// Found is the file as it was before it was read to its end.
	adapter.Transcript `json:"-"`
	Position           []byte `json:"position,omitempty"`
	Tally              tally  `json:"tally"`
}

// A round reads what is new in all folders once.
type round struct {
	*Follower
	// unread has an error for each file or folder that could not be read.
	unread []error

	// The batch: records, and the files as they are once those are stored.
	records []event.Record
	bytes   int
	moved   map[string]file
}

func (r *round) run(ctx context.Context, dirs []string) error {
	if err := r.open(ctx); err != nil {
		return err
	}
	began := time.Now()
	listed := map[string]adapter.Transcript{}
	for _, dir := range dirs {
		found, err := list(dir, maxFiles)
		if err != nil {
			r.unread = append(r.unread, err)
		}
		for _, f := range found {
			listed[f.Path] = f
		}
	}
	r.walkTook.Store(int64(time.Since(began)))
	// A listing that failed is no proof that a file is gone.
	if len(r.unread) == 0 {
		if err := r.forgetAllBut(ctx, listed); err != nil {
			return err
		}
	}
	maps.DeleteFunc(listed, func(path string, now adapter.Transcript) bool { return r.files[path].is(now) })
	for _, now := range slices.SortedFunc(maps.Values(listed), newestFirst) {
		if err := r.read(ctx, now); err != nil {
			return err
		}
	}
	return r.flush(ctx)
}

// list returns the first files by name, up to a limit, that may hold spans.
func list(dir string, limit int) ([]adapter.Transcript, error) {
	count := 0
	found, err := tail.Walk(dir, func(path string) bool {
		if !mayHoldSpans(path) {
			return false
		}
		count++
		return count <= limit
	})
	if count > limit {
		err = errors.Join(err, fmt.Errorf("%s has %d .jsonl and .json files, and those past the limit of %d are not read", dir, count, limit))
	}
	return found, err
}

func newestFirst(a, b adapter.Transcript) int { return b.ModTime.Compare(a.ModTime) }

func (f file) is(now adapter.Transcript) bool {
	return f.Size == now.Size && f.ModTime.Equal(now.ModTime)
}

// read fails only if the round cannot go on: a fault of the file costs that file.
func (r *round) read(ctx context.Context, now adapter.Transcript) (stopped error) {
	known, ok := r.files[now.Path]
	if !ok {
		if known, stopped = r.restore(ctx, now.Path); stopped != nil {
			return stopped
		}
		if known.is(now) {
			r.remember(known)
			return nil
		}
	}
	known.Transcript = adapter.Transcript{Path: now.Path, Size: unfinished}
	job := reading{file: known, take: func(records []event.Record, bytes int, after file) error {
		r.records, r.bytes, r.moved[after.Path] = append(r.records, records...), r.bytes+bytes, after
		if max(len(r.records), len(r.moved)) >= batchItems || r.bytes >= batchBytes {
			stopped = r.flush(ctx)
		}
		return stopped
	}}
	switch err := job.read(ctx); {
	case stopped != nil:
		return stopped
	case err == nil:
		job.file.Transcript = now
		r.moved[now.Path] = job.file
	case !errors.Is(err, fs.ErrNotExist):
		r.unread = append(r.unread, err)
	}
	return ctx.Err()
}

// flush stores the records before the checkpoints, so that a crash between the
// two only has some spans read twice.
func (r *round) flush(ctx context.Context) error {
	if len(r.records) > 0 {
		// Whoever can write a file need not have the owner's token.
		if err := r.options.Ingest(ctx, span.Group(r.records, adapter.Origin{Unverified: true})...); err != nil {
			return err
		}
	}
	moved := slices.Collect(maps.Values(r.moved))
	if err := r.save(ctx, moved); err != nil {
		return err
	}
	r.remember(moved...)
	r.records, r.bytes = nil, 0
	clear(r.moved)
	return nil
}

func (f *Follower) remember(files ...file) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, known := range files {
		f.files[known.Path] = known
	}
}

func (f *Follower) forgetAllBut(ctx context.Context, listed map[string]adapter.Transcript) error {
	count := len(f.files)
	f.mu.Lock()
	maps.DeleteFunc(f.files, func(path string, _ file) bool { return listed[path].Path == "" })
	f.mu.Unlock()
	if f.swept = f.swept && len(f.files) == count; f.swept {
		return nil
	}
	err := f.sweep(ctx, listed)
	f.swept = err == nil
	return err
}
