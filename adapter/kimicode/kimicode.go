// Package kimicode is the adapter for Kimi Code, and for the Python CLI that
// came before it.
package kimicode

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

// Type is the agent's type.
const Type = "kimi-code"

// Options configures an [Adapter].
type Options struct {
	// Roots lists folders to read besides the agent's own.
	Roots []string
}

// An Adapter finds and follows the agent's sessions.
type Adapter struct {
	*follow.Follower
	options Options

	mu sync.Mutex
	// firstSeen has when each running process was found.
	firstSeen map[int]time.Time
}

// New returns an adapter that has looked at nothing yet.
func New(options Options) *Adapter {
	return &Adapter{Follower: follow.New(agent{options}), options: options}
}

// Identity names the agent.
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "Kimi Code"} }

// RootVariables implements [adapter.Relocatable].
func (*Adapter) RootVariables() []string { return []string{"KIMI_CODE_HOME", "KIMI_SHARE_DIR"} }

// home is the agent's own folder.
func home(host adapter.Host) string {
	return cmp.Or(host.Getenv("KIMI_CODE_HOME"), filepath.Join(host.Home, ".kimi-code"))
}

// roots lists the folders to read. Any may hold sessions of either program.
func (o Options) roots(host adapter.Host) []string {
	python := cmp.Or(host.Getenv("KIMI_SHARE_DIR"), filepath.Join(host.Home, ".kimi"))
	return follow.Roots(home(host), append([]string{python}, o.Roots...)...)
}

// Folders implements [adapter.FolderNamer]. A root changes whenever a session
// is made or opened, and .index-dirty whenever one is given a prompt.
func (a *Adapter) Folders(host adapter.Host) []string {
	roots := a.options.roots(host)
	if len(a.Running()) == 0 {
		return roots
	}
	return append(roots, follow.Under(roots, "sessions", ".index-dirty")...)
}

// Diagnose implements [adapter.Diagnoser].
func (a *Adapter) Diagnose(_ context.Context, host adapter.Host) []adapter.Finding {
	return a.Findings(a.options.roots(host))
}

// Transcripts implements [adapter.Archive].
func (a *Adapter) Transcripts(ctx context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	all, err := follow.Transcripts(ctx, follow.Under(a.options.roots(host), "sessions"), isJournal)
	return slices.DeleteFunc(all, isBeingForked), err
}

// isBeingForked reports whether a journal is a fresh copy. The state file, which
// tells it from an original, is written after it.
func isBeingForked(t adapter.Transcript) bool {
	folder, agentID := placeOf(t.Path)
	if agentID == "" || time.Since(t.ModTime) > 10*time.Second {
		return false
	}
	_, err := os.Stat(filepath.Join(folder, stateFile))
	return err != nil
}

// Read implements [adapter.Archive].
func (*Adapter) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	if folder, agentID := placeOf(path); agentID == mainAgent && readState(folder).created.IsZero() {
		out.Skip(filepath.Join(folder, stateFile), errors.New("missing or damaged, so the session has no project, and is not known for a fork"))
	}
	return tail.Import(ctx, path, checkpoint, func() tail.Parser { return newParser(path) }, out)
}

// ParserVersion implements [adapter.Archive].
func (*Adapter) ParserVersion() int { return 2 }
