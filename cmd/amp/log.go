package main

import (
	"fmt"
	"io"
	stdlog "log"
	"os"
	"path/filepath"
	"runtime/debug"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

const (
	// backgroundFlag names the data folder that takes the output of a daemon with no terminal.
	backgroundFlag = "background"

	maxLogMiB   = 8
	oldLogsKept = 3
	// maxCrashBytes is the size past which a daemon empties the crash file as it starts.
	maxCrashBytes = 1 << 20
)

func (a *app) openLog(cfg amp.LoggingConfig) (log *zap.Logger, closeLog func(), err error) {
	level, err := zapcore.ParseLevel(cfg.Level)
	if err != nil {
		return nil, nil, fmt.Errorf("logging.level: %w", err)
	}
	out, closeLog := a.stderr, func() {}
	if name := cfg.File; name != "" && name != a.backgroundLog {
		file, err := openRotated(name)
		if err != nil {
			return nil, nil, fmt.Errorf("open logging.file: %w", err)
		}
		out, closeLog = file, func() { _ = file.Close() }
	}
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), level)), closeLog, nil
}

// logInBackground sends all that the process says from now on to dir's log. The
// runtime writes a crash to a descriptor, which cannot follow a rotation, so that has a file of its own.
func (a *app) logInBackground(dir datadir.Dir) error {
	log, err := openRotated(dir.LogPath())
	if err != nil {
		return fmt.Errorf("open log: %w", err)
	}
	a.stdout, a.stderr, a.backgroundLog = log, log, dir.LogPath()
	stdlog.SetOutput(log)

	if info, err := os.Stat(dir.CrashPath()); err == nil && info.Size() > maxCrashBytes {
		_ = os.Truncate(dir.CrashPath(), 0)
	}
	if crashes, err := openAppending(dir.CrashPath()); err == nil { // A daemon can do without.
		defer crashes.Close()
		_ = debug.SetCrashOutput(crashes, debug.CrashOptions{})
	}
	return nil
}

// openRotated opens a log that keeps to its limits. A device, pipe or link, such as /dev/stderr, is never moved.
func openRotated(name string) (io.WriteCloser, error) {
	file, err := openAppending(name) // The library would tell of a failure only at the first line.
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return file, nil
	}
	return &lumberjack.Logger{Filename: name, MaxSize: maxLogMiB, MaxBackups: oldLogsKept}, file.Close()
}

func openAppending(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
