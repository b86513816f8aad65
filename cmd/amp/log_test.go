package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp"
)

func TestLogKeepsToItsLimitsWhileItIsWritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	name := filepath.Join(dir, "amp.log")
	log, closeLog, err := new(app).openLog(amp.LoggingConfig{Level: "info", File: name})
	if err != nil {
		t.Fatal(err)
	}
	defer closeLog()
	for range oldLogsKept + 3 {
		log.Info(strings.Repeat("x", maxLogMiB<<19))
		time.Sleep(2 * time.Millisecond) // An old log is named by its millisecond.
	}
	log.Info("the last line")

	ctx, cancel := context.WithTimeout(t.Context(), scriptPatience)
	defer cancel()
	var files []os.DirEntry
	if poll(ctx, func() bool { files, _ = os.ReadDir(dir); return len(files) == oldLogsKept+1 }) != nil {
		t.Fatalf("the folder has %v, want the log and %d old ones", files, oldLogsKept)
	}
	for _, file := range files {
		if info, err := file.Info(); err != nil || info.Size() > maxLogMiB<<20 || runtime.GOOS != "windows" && info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", file.Name(), info, err)
		}
	}
	if text, _ := os.ReadFile(name); !bytes.HasSuffix(text, []byte("the last line\n")) {
		t.Error("the log lacks its last line")
	}
}

func TestLogThatIsALinkIsNeverMoved(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "stderr")
	if err := os.Symlink(os.DevNull, link); err != nil {
		t.Skip(err)
	}
	log, err := openRotated(link)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for range 3 {
		if _, err := log.Write(make([]byte, maxLogMiB<<19)); err != nil {
			t.Fatal(err)
		}
	}
	if target, err := os.Readlink(link); target != os.DevNull {
		t.Errorf("the link leads to %q: %v", target, err)
	}
}
