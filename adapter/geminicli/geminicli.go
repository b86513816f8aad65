// Package geminicli is the adapter for Gemini CLI.
//
// A session is one file of updates under its project's folder, and each
// subagent has a file of its own. Nothing says which process writes which file.
package geminicli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

// Type is the agent's type.
const Type = "gemini-cli"

// homeVariable stands in for the user's home folder.
const homeVariable = "GEMINI_CLI_HOME"

// Options configures an [Adapter].
type Options struct {
	// Roots lists folders like ~/.gemini to read besides the agent's own.
	Roots []string
}

// An Adapter finds and follows the agent's sessions.
type Adapter struct {
	*follow.Follower
	options Options
}

// New returns an adapter that has looked at nothing yet.
func New(options Options) *Adapter {
	return &Adapter{Follower: follow.New(&agent{options: options}), options: options}
}

// Identity names the agent.
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "Gemini CLI"} }

// RootVariables implements [adapter.Relocatable].
func (*Adapter) RootVariables() []string { return []string{homeVariable} }

// Folders implements [adapter.FolderNamer]. The agent locks its list of
// projects as it starts, which changes its root.
func (a *Adapter) Folders(host adapter.Host) []string {
	roots := a.options.roots(host)
	var chats []string
	for _, p := range a.Running() {
		chats = append(chats, chatFolders(roots, p.Folder)...)
	}
	return append(roots, chats...)
}

// Diagnose implements [adapter.Diagnoser].
func (a *Adapter) Diagnose(_ context.Context, host adapter.Host) []adapter.Finding {
	return a.Findings(a.options.roots(host))
}

// home is the agent's own folder.
func home(host adapter.Host) string {
	return filepath.Join(cmp.Or(host.Getenv(homeVariable), host.Home), ".gemini")
}

func (o Options) roots(host adapter.Host) []string {
	own := home(host)
	// Under the macOS sandbox the agent may not write to its own folder.
	sandboxed := filepath.Join(filepath.Dir(own), ".cache", ".gemini")
	if _, err := os.Stat(sandboxed); err != nil {
		sandboxed = ""
	}
	return follow.Roots(own, append([]string{sandboxed}, o.Roots...)...)
}
