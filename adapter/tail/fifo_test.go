//go:build unix

package tail

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

func TestFIFOsAndDevicesDoNotBlock(t *testing.T) {
	fifo := tempPath(t)
	device := filepath.Join(filepath.Dir(fifo), "device.jsonl")
	must(t, syscall.Mkfifo(fifo, 0o600))
	symlink(t, os.DevNull, device)
	for _, path := range []string{fifo, device} {
		for _, err := range []error{NewLog(path, newEcho).Read(&sink{}), Import(t.Context(), path, nil, newEcho, &sink{})} {
			if !errors.Is(err, plainfile.ErrNotRegular) {
				t.Errorf("reading %s = %v, want %v", path, err, plainfile.ErrNotRegular)
			}
		}
	}
	wantStrings(t, walked(t, filepath.Dir(fifo)))

	lines := followWatched(t, eventsOnly(), fifo)
	must(t, os.Remove(fifo))
	add(t, fifo, "a file now\n")
	awaitLine(t, lines, "a file now")
}
