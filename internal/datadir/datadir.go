// Package datadir is amp's data folder: the lock that keeps a second daemon
// out, the note that tells commands where the daemon listens, and the owner's
// token. All of it is readable by the owner only.
package datadir

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

const (
	lockFile      = "daemon.lock"
	daemonFile    = "daemon.json"
	logFile       = "daemon.log"
	crashFile     = "crash.log"
	stoppedFile   = "daemon.stopped"
	tokenFile     = "token"
	tokenLockFile = "token.lock"
)

// ErrLocked is wrapped by [Dir.Lock] when another daemon has the folder.
var ErrLocked = errors.New("amp is already running")

// Dir is the path of a data folder, which need not exist yet.
type Dir string

// Daemon is the process that holds a folder's lock.
type Daemon struct {
	PID int `json:"pid"`
	// Addr is host:port, or empty for a daemon with no listener.
	Addr string `json:"addr"`
	// ProxyAddr is host:port, or empty for a daemon with no proxy.
	ProxyAddr string `json:"proxyAddr,omitempty"`
	// Token is server.token, which takes the place of the folder's own.
	Token string `json:"token,omitempty"`
	// Certificate is what to trust at Addr, if that has TLS.
	Certificate []byte `json:"certificate,omitempty"`
	// RootVariables has the daemon's value of each environment variable that
	// moves an agent's folders, so that a command can compare its own.
	RootVariables map[string]string `json:"rootVariables,omitempty"`
}

// Lock claims the folder until unlock is called or the process ends.
func (d Dir) Lock() (unlock func(), err error) {
	if err := d.create(); err != nil {
		return nil, err
	}
	lock := flock.New(d.path(lockFile))
	for {
		taken, err := lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("lock data folder: %w", err)
		}
		if taken {
			break
		}
		if d.Locked() {
			return nil, d.lockedError()
		}
		// The holder was only a command in the middle of Locked.
		time.Sleep(time.Millisecond)
	}
	// A daemon that was killed has left its note behind.
	_ = os.Remove(d.path(daemonFile))
	_ = os.Remove(d.path(stoppedFile))
	return func() {
		_ = os.Remove(d.path(daemonFile))
		_ = lock.Unlock()
	}, nil
}

func (d Dir) lockedError() error {
	daemon, announced := d.Running()
	switch {
	case !announced:
		return fmt.Errorf("%w with data folder %s", ErrLocked, d)
	case daemon.Addr == "":
		return fmt.Errorf("%w (pid %d) with data folder %s", ErrLocked, daemon.PID, d)
	default:
		return fmt.Errorf("%w (pid %d) on %s with data folder %s", ErrLocked, daemon.PID, daemon.Addr, d)
	}
}

// Locked reports whether a daemon has the folder, even one that is still
// starting or already stopping. It creates nothing.
func (d Dir) Locked() bool {
	probe := flock.New(d.path(lockFile), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Close()
	return err == nil && !free
}

// Announce tells commands of the daemon that holds the lock.
func (d Dir) Announce(daemon Daemon) error {
	text, err := json.Marshal(daemon)
	if err == nil {
		err = d.write(daemonFile, text)
	}
	if err != nil {
		return fmt.Errorf("announce daemon: %w", err)
	}
	return nil
}

// Running returns the daemon that has announced itself and is still alive.
func (d Dir) Running() (Daemon, bool) {
	if !d.Locked() {
		return Daemon{}, false
	}
	var daemon Daemon
	text, err := os.ReadFile(d.path(daemonFile))
	if err != nil || json.Unmarshal(text, &daemon) != nil {
		return Daemon{}, false
	}
	return daemon, true
}

// TokenOf returns the owner's token as a daemon of this folder takes it.
func (d Dir) TokenOf(daemon Daemon) (string, error) {
	if daemon.Token != "" {
		return daemon.Token, nil
	}
	return d.Token()
}

// Token returns the folder's own token, and makes one if there is none, or none
// that a request could carry.
func (d Dir) Token() (string, error) {
	if err := d.create(); err != nil {
		return "", err
	}
	// Without the lock, two first callers could each return a token of their own.
	lock := flock.New(d.path(tokenLockFile))
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("lock token: %w", err)
	}
	defer func() { _ = lock.Unlock() }()

	text, err := os.ReadFile(d.path(tokenFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read token: %w", err)
	}
	if token := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")); isOneLine(token) {
		return token, nil
	}
	token := "amp_" + rand.Text()
	if err := d.write(tokenFile, []byte(token)); err != nil {
		return "", fmt.Errorf("write token: %w", err)
	}
	return token, nil
}

func isOneLine(text string) bool {
	return text != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// NoteStop records that the daemon is being stopped on purpose.
func (d Dir) NoteStop() error {
	if err := d.write(stoppedFile, nil); err != nil {
		return fmt.Errorf("note the stop: %w", err)
	}
	return nil
}

// Stopped reports whether [Dir.NoteStop] was called since a daemon last started.
func (d Dir) Stopped() bool {
	_, err := os.Stat(d.path(stoppedFile))
	return err == nil
}

// RunsDir is the folder of what amp run and amp env have set up. It is empty if d is.
func (d Dir) RunsDir() string { return d.folder("runs") }

// CADir is the folder of the proxy's certificate authority. It is empty if d is.
func (d Dir) CADir() string { return d.folder("ca") }

func (d Dir) folder(name string) string {
	if d == "" {
		return ""
	}
	return d.path(name)
}

// LogPath is the file that takes the output of a daemon in the background.
func (d Dir) LogPath() string { return d.path(logFile) }

// CrashPath is the file that takes such a daemon's last words, if it crashes.
func (d Dir) CrashPath() string { return d.path(crashFile) }

// OpenLog opens [Dir.LogPath] for appending.
func (d Dir) OpenLog() (*os.File, error) {
	if err := d.create(); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(d.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open log: %w", err)
	}
	return log, nil
}

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

func (d Dir) create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("create data folder: %w", err)
	}
	return nil
}

// write replaces a file with one line, so that no reader sees half of it.
func (d Dir) write(name string, line []byte) error {
	return atomic.WriteFile(d.path(name), bytes.NewReader(append(line, '\n')))
}
