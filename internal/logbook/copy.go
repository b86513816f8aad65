package logbook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	// copyDelay gathers the events of a busy session into one writing.
	copyDelay = time.Second
	// Copying takes at most one part in so many of the time.
	copyShare = 20
)

// Run imports the folder of logs, and then keeps its copies current until ctx
// is done. With no folder it returns at once. What fails is told by [Book.Diagnose].
func (b *Book) Run(ctx context.Context) error {
	if b.options.Dir == "" || b.options.Keeper == nil {
		return nil
	}
	_ = b.CatchUp(ctx) // Only history can fail it, and each read tries again.
	for pause := copyDelay; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-b.folder.woken:
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		began := time.Now()
		b.Flush(ctx)
		pause = max(copyDelay, copyShare*time.Since(began))
	}
}

// Flush copies to the folder of logs each recorded session that has grown.
func (b *Book) Flush(ctx context.Context) {
	f := &b.folder
	f.mu.Lock()
	due := len(f.behind) > 0 || len(f.turn) > 0 // Whoever has the turn may be copying.
	f.mu.Unlock()
	if !due {
		return
	}
	store, release, err := b.take(ctx)
	if err != nil {
		return // They stay behind, and the keeper tells what is wrong with history.
	}
	defer release()
	f.mu.Lock()
	behind := f.behind
	f.behind = nil
	f.mu.Unlock()
	for id := range behind {
		err := b.copy(ctx, store, id)
		if ctx.Err() != nil {
			f.markBehind(id)
		} else {
			f.noteCopy(id, err)
		}
	}
}

func (f *folder) noteCopy(id string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.uncopied == nil {
		f.uncopied = map[string]error{}
	}
	if f.uncopied[id] = err; err == nil {
		delete(f.uncopied, id)
	}
}

func (b *Book) copy(ctx context.Context, store *history.Store, id string) error {
	path := b.Path(recorded(id))
	if err := b.vacate(ctx, store, path, id); err != nil {
		return err
	}
	sessions, err := store.LogsNamed(ctx, "", history.UUID(recorded(id)))
	if err != nil || len(sessions) == 0 {
		return err
	}
	log, err := b.Load(ctx, sessions[0])
	if err != nil {
		return err
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, e := range log.Events {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	if err := b.replace(ctx, path, lines.Bytes(), map[string]int64{id: int64(len(log.Events))}); err != nil || log.EndedAt.IsZero() {
		return err
	}
	snapshot, err := json.MarshalIndent(canonical.Snapshot(log), "", "  ")
	if err != nil {
		return err
	}
	return b.replace(ctx, strings.TrimSuffix(path, logSuffix)+snapshotSuffix, append(snapshot, '\n'), nil)
}

// vacate makes sure that history has all of the file at path, and that it is of this session alone.
func (b *Book) vacate(ctx context.Context, store *history.Store, path, id string) error {
	if strings.HasSuffix(path, rawSuffix) {
		return fmt.Errorf("%s is the name of a raw input", path)
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	known := b.folder.known(path)
	if !known.is(info) {
		if known, err = b.importFile(ctx, store, path, info); err != nil {
			return err
		}
	}
	if known.Fault != "" {
		return fmt.Errorf("%s is left as it is: %s", path, known.Fault)
	}
	for other := range known.Events {
		if other != id {
			return fmt.Errorf("%s is left as it is: it has session %q", path, other)
		}
	}
	return nil
}

// replace writes a file whole or not at all. One that amp did not write is kept
// under another name, since it may hold text that history does not.
func (b *Book) replace(ctx context.Context, path string, content []byte, events map[string]int64) error {
	if err := os.MkdirAll(b.options.Dir, 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if known := b.folder.known(path); !known.Own || !known.is(info) {
			if err := os.Rename(path, fmt.Sprintf("%s.%d.orig", path, time.Now().UnixNano())); err != nil {
				return err
			}
		}
	}
	if err := atomic.WriteFile(path, bytes.NewReader(content)); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return b.remember(ctx, map[string]file{path: {size: info.Size(), modTime: info.ModTime(), Own: true, Events: events}})
}
