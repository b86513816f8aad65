// Package claudecode is amp's adapter for Claude Code.
//
// Each running Claude Code keeps a PID file, sessions/<pid>.json, which names
// its session and states whether it is busy, waiting or idle. What it does is
// in the session's transcript, projects/<folder>/<session>.jsonl, and in those
// of its subagents under projects/<folder>/<session>/subagents.
package claudecode

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

// Type is Claude Code's agent type.
const Type = "claude-code"

const rootVariable = "CLAUDE_CONFIG_DIR"

// Options configures an [Adapter].
type Options struct {
	// Roots lists config folders to read besides the usual ones.
	Roots []string
}

// An Adapter finds, watches and reads back Claude Code sessions.
type Adapter struct {
	extraRoots []string
	notifier   tail.Notifier

	mu sync.Mutex
	// running is what the latest scan found, by PID.
	running map[int]instance
}

// New returns an Adapter. It reads nothing yet.
func New(options Options) *Adapter {
	return &Adapter{extraRoots: slices.Clone(options.Roots)}
}

// Identity implements [adapter.AgentAdapter].
func (*Adapter) Identity() adapter.Identity {
	return adapter.Identity{Type: Type, Name: "Claude Code"}
}

// RootVariables implements [adapter.Relocatable].
func (*Adapter) RootVariables() []string { return []string{rootVariable} }

// Folders implements [adapter.FolderNamer].
func (a *Adapter) Folders(host adapter.Host) []string {
	var folders []string
	for _, root := range a.roots(host) {
		folders = append(folders, sessionsFolder(root))
	}
	return folders
}

// roots lists the config folders. The default ones stay in the list when the
// variable is set, since other shells need not have it.
func (a *Adapter) roots(host adapter.Host) []string {
	var roots []string
	usual := []string{host.Getenv(rootVariable), filepath.Join(host.Home, ".claude"), filepath.Join(host.Home, ".config", "claude")}
	for _, root := range append(usual, a.extraRoots...) {
		if rest, ok := strings.CutPrefix(root, "~/"); ok {
			root = filepath.Join(host.Home, rest)
		}
		if root != "" && !slices.Contains(roots, filepath.Clean(root)) {
			roots = append(roots, filepath.Clean(root))
		}
	}
	return roots
}

// Transcripts implements [adapter.Archive].
func (a *Adapter) Transcripts(ctx context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	var transcripts []adapter.Transcript
	var errs []error
	walked := map[string]bool{}
	for _, root := range a.roots(host) {
		if err := ctx.Err(); err != nil {
			return transcripts, err
		}
		folder := projectsFolder(root)
		target := resolve(folder)
		if walked[target] {
			continue
		}
		walked[target] = true
		found, err := tail.Walk(folder, isTranscript)
		if err != nil {
			errs = append(errs, fmt.Errorf("list transcripts: %w", err))
		}
		transcripts = append(transcripts, found...)
	}
	return transcripts, errors.Join(errs...)
}

// Read implements [adapter.Archive].
func (*Adapter) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return tail.Import(ctx, path, checkpoint, func() tail.Parser { return newParser(path) }, out)
}

// ReadUsage implements [adapter.UsageArchive].
func (*Adapter) ReadUsage(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return tail.ImportUsage(ctx, path, checkpoint, func() tail.Parser {
		p := newParser(path)
		p.usageOnly = true
		return p
	}, out)
}

// ParserVersion implements [adapter.Archive].
func (*Adapter) ParserVersion() int { return 1 }
