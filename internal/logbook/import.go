package logbook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	// maxFileBytes bounds a log in the folder, and maxFiles the names that are looked at.
	maxFileBytes = 64 << 20
	maxFiles     = 100_000
)

// CatchUp imports the logs in the folder that are new or have changed. A file
// that cannot be read costs that file, and is told by [Book.Gaps].
func (b *Book) CatchUp(ctx context.Context) error {
	if b.options.Dir == "" || b.options.Keeper == nil {
		return nil
	}
	store, release, err := b.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	logs, unread := listLogs(b.options.Dir)
	read := map[string]file{}
	for _, info := range logs {
		path := filepath.Join(b.options.Dir, info.Name())
		known := b.folder.known(path)
		if !known.is(info) {
			if known, err = b.importFile(ctx, store, path, info); err != nil {
				return errors.Join(fmt.Errorf("import %s: %w", path, err), b.remember(ctx, read))
			}
			if known.is(info) {
				read[path] = known
			}
		}
		if known.Fault != "" {
			unread = append(unread, path+": "+known.Fault)
		}
	}
	b.folder.mu.Lock()
	b.folder.unread = unread
	b.folder.mu.Unlock()
	return b.remember(ctx, read)
}

// listLogs lists the oldest first, so that history has them in the same order.
func listLogs(dir string) (logs []fs.FileInfo, unread []string) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		unread = append(unread, err.Error())
	}
	if len(entries) > maxFiles {
		entries, unread = entries[:maxFiles], append(unread, fmt.Sprintf("%s has over %d files, and the rest were not looked at", dir, maxFiles))
	}
	for _, entry := range entries {
		// "._" begins the files in which macOS keeps attributes.
		if name := entry.Name(); !strings.HasSuffix(name, logSuffix) || strings.HasSuffix(name, rawSuffix) || strings.HasPrefix(name, "._") {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.Mode().IsRegular() {
			logs = append(logs, info)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unread = append(unread, err.Error())
		}
	}
	slices.SortStableFunc(logs, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return logs, unread
}

// importFile fails only if history does. A file that could not be opened is
// returned with no size and time, so that it is tried again.
func (b *Book) importFile(ctx context.Context, store *history.Store, path string, info fs.FileInfo) (file, error) {
	read := file{size: info.Size(), modTime: info.ModTime(), Events: map[string]int64{}}
	if info.Size() > maxFileBytes {
		read.Fault = fmt.Sprintf("it is over the limit of %d MiB", maxFileBytes>>20)
	}
	if info.Size() == 0 || read.Fault != "" {
		return read, nil
	}
	content, err := readStart(path, info.Size())
	if err != nil {
		return file{Fault: cmp.Or(errors.Unwrap(err), err).Error()}, nil
	}
	events, bad, err := canonical.Parse(content)
	if err != nil {
		read.Fault = err.Error()
	} else if len(bad) > 0 {
		read.Fault = fmt.Sprintf("skipped %d of its lines; the first was line %d: %v", len(bad), bad[0].Line, bad[0].Error)
	}
	bySession := map[string][]canonical.Event{}
	for _, e := range events {
		bySession[e.SessionID] = append(bySession[e.SessionID], e)
	}
	for _, id := range slices.Sorted(maps.Keys(bySession)) {
		others, err := store.LogsNamed(ctx, "", id)
		if err != nil {
			return read, err
		}
		// As a session of its own, its usage would count twice.
		if slices.ContainsFunc(others, func(s history.Session) bool { return s.Tenant == "" && s.Agent != event.Recorded }) {
			read.Fault = fmt.Sprintf("left out session %q, which amp has from its source", id)
			continue
		}
		if err := b.ingest(ctx, Writer{Verified: true}, recorded(id), bySession[id]); err != nil {
			return read, err
		}
		read.Events[id] = int64(len(bySession[id]))
	}
	return read, nil
}

// readStart reads no more than size, since a file may grow meanwhile.
func readStart(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, size))
}
