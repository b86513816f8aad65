// Package codex is the adapter for OpenAI's Codex CLI.
//
// Codex runs conversations, called threads, and writes each to a file called a
// rollout. A thread's host is the process that holds its lock: codex exec, a
// TUI of its own, or an app server such as the daemon that TUIs share. The
// adapter never takes a lock or writes to Codex's folders.
package codex

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// Type is the agent's type.
const Type = "codex"

const homeVariable = "CODEX_HOME"

// Options configures an [Adapter].
type Options struct {
	// Roots lists Codex homes to read besides CODEX_HOME, or ~/.codex.
	Roots []string
	// ControlSocket connects to Codex's daemon, which states exactly when its
	// threads wait for their user. The daemon passes the names of its clients
	// on to the provider.
	ControlSocket bool
}

// An Adapter finds and follows Codex sessions. It is also an
// [adapter.FolderNamer], [adapter.Diagnoser], [adapter.Relocatable] and
// [adapter.Archive].
type Adapter struct {
	options  Options
	notifier tail.Notifier
	lineage  lineage

	mu     sync.Mutex
	survey survey
}

// New returns an adapter that has looked at nothing yet.
func New(options Options) *Adapter { return &Adapter{options: options} }

// Identity names the agent.
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "Codex"} }

// RootVariables names the variable that moves Codex's home.
func (*Adapter) RootVariables() []string { return []string{homeVariable} }

// Folders lists where a new thread shows first.
func (a *Adapter) Folders(host adapter.Host) []string {
	var folders []string
	for _, root := range a.roots(host) {
		locks := filepath.Join(root, locksFolder)
		folders = append(folders, locks)
		// Releases without locks show only by their rollouts. Watching those
		// costs a scan for each line, so it is the last resort.
		if plainfile.ModTime(locks).IsZero() {
			folders = append(folders, dayFolder(root, time.Now()))
		}
	}
	return folders
}

func (a *Adapter) roots(host adapter.Host) []string {
	home := host.Getenv(homeVariable)
	if home == "" {
		home = filepath.Join(host.Home, ".codex")
	}
	roots := []string{filepath.Clean(home)}
	for _, root := range a.options.Roots {
		if root = filepath.Clean(root); !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// Transcripts lists every rollout, archived and compressed ones included, and the titles.
func (a *Adapter) Transcripts(ctx context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	var transcripts []adapter.Transcript
	var failures error
	for _, root := range a.roots(host) {
		for _, folder := range []string{sessionsFolder, "archived_sessions"} {
			if err := ctx.Err(); err != nil {
				return transcripts, err
			}
			files, err := tail.Walk(filepath.Join(root, folder), isRollout)
			failures = errors.Join(failures, err)
			transcripts = append(transcripts, files...)
		}
		titles := filepath.Join(root, titlesFile)
		if info, err := os.Stat(titles); err == nil && info.Mode().IsRegular() {
			transcripts = append(transcripts, adapter.Transcript{Path: titles, Size: info.Size(), ModTime: info.ModTime()})
		}
	}
	return transcripts, failures
}

// Read reports the records of a rollout, or of the titles, that follow the checkpoint.
func (*Adapter) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return tail.Import(ctx, path, checkpoint, parserFor(path, false), out)
}

// ReadUsage implements [adapter.UsageArchive].
func (*Adapter) ReadUsage(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return tail.ImportUsage(ctx, path, checkpoint, parserFor(path, true), out)
}

func parserFor(path string, usageOnly bool) func() tail.Parser {
	if filepath.Base(path) == titlesFile {
		return func() tail.Parser { return new(titleParser) }
	}
	return func() tail.Parser { return &parser{usageOnly: usageOnly} }
}

// ParserVersion implements [adapter.Archive].
func (*Adapter) ParserVersion() int { return 1 }
