package spanfile

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
)

// Checkpoints are kept in history, so that they last exactly as long as the
// records that they stand for.
const pass = int(keeper.Records)

// open starts afresh if history is another than before, as when a damaged one was put aside.
func (f *Follower) open(ctx context.Context) error {
	if f.options.Keeper == nil {
		return nil
	}
	store, err := f.options.Keeper.Store(ctx)
	if err == nil && store != f.store {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.store, f.swept = store, false
		clear(f.files)
	}
	return err
}

// restore returns a file as an earlier run left it, or else as unread.
func (f *Follower) restore(ctx context.Context, path string) (file, error) {
	if f.store == nil {
		return file{}, nil
	}
	saved, _, err := f.store.Checkpoint(ctx, event.Traced, path, pass)
	known := file{Transcript: adapter.Transcript{Path: path, Size: saved.Size, ModTime: saved.ModTime}}
	if saved.ParserVersion != parserVersion || json.Unmarshal(saved.State, &known) != nil {
		return file{}, err
	}
	return known, err
}

func (f *Follower) save(ctx context.Context, files []file) error {
	if f.store == nil || len(files) == 0 {
		return nil
	}
	checkpoints := make([]history.Checkpoint, len(files))
	for i, known := range files {
		state, err := json.Marshal(known)
		if err != nil {
			return err
		}
		checkpoints[i] = history.Checkpoint{
			Agent: event.Traced, Path: known.Path, Pass: pass, ParserVersion: parserVersion,
			Size: known.Size, ModTime: known.ModTime, State: state,
		}
	}
	return f.options.Keeper.WriteCheckpoints(ctx, checkpoints)
}

// sweep drops the checkpoints of files that are gone. Those of a folder that
// is not followed now stay, since it may be added again.
func (f *Follower) sweep(ctx context.Context, listed map[string]adapter.Transcript) error {
	if f.store == nil {
		return nil
	}
	saved, err := f.store.Checkpoints(ctx, pass)
	var gone []string
	for _, c := range saved {
		if c.Agent != event.Traced || listed[c.Path].Path != "" {
			continue
		}
		if _, err := os.Stat(c.Path); errors.Is(err, fs.ErrNotExist) {
			gone = append(gone, c.Path)
		}
	}
	if len(gone) == 0 {
		return err
	}
	return f.store.ForgetFiles(ctx, event.Traced, gone)
}
