// Package cursor is the adapter for Cursor: its CLI, and the conversations of its IDE.
//
// Both write a transcript that has no ids, times, results or usage. The IDE also
// has a store, which says what is open, and tells a conversation that has no transcript.
package cursor

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

// Type is the agent's type.
const Type = "cursor"

// Options configures an [Adapter].
type Options struct {
	// Roots lists folders to read besides the agent's own: ones like ~/.cursor,
	// and the IDE's user data folders.
	Roots []string
}

// An Adapter finds and follows the agent's sessions.
type Adapter struct {
	*follow.Follower
	agent   *agent
	options Options
	listed  listing
}

// New returns an adapter that has looked at nothing yet.
func New(options Options) *Adapter {
	a := &agent{options: options}
	return &Adapter{Follower: follow.New(a), agent: a, options: options}
}

// Identity names the agent.
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "Cursor"} }

// RootVariables implements [adapter.Relocatable].
func (*Adapter) RootVariables() []string { return []string{"CURSOR_DATA_DIR", "CURSOR_CONFIG_DIR"} }

// Folders implements [adapter.FolderNamer]. The store is left to the regular
// scan, since the IDE writes to it all the time.
func (a *Adapter) Folders(host adapter.Host) []string {
	folders := follow.Under(follow.Roots(home(host), a.options.Roots...), "projects")
	for _, p := range a.Running() {
		if p.PID != 0 {
			folders = append(folders, transcriptFolders([]string{home(host)}, p.Folder)...)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// Diagnose implements [adapter.Diagnoser].
func (a *Adapter) Diagnose(ctx context.Context, host adapter.Host) []adapter.Finding {
	findings := a.Findings(a.options.roots(host))
	for _, store := range a.options.stores(host) {
		finding := adapter.Finding{Message: "reads " + store.Path}
		if _, err := readHeaders(ctx, store.Path, store.ModTime); err != nil {
			finding = adapter.Finding{
				Problem: true, Message: fmt.Sprintf("cannot list the IDE's conversations: %v", err),
				Advice: "An older IDE has no such list. Update it, or run amp hooks install.",
			}
		}
		findings = append(findings, finding)
	}
	return findings
}
