// Package opencode is the adapter for OpenCode.
//
// Both of its generations keep every session in one SQLite database, in tables
// of their own, and update rows in place. Before that it kept the first
// generation's rows as JSON files. The database also holds credentials: all SQL
// is in tables.go, and names none of their tables.
package opencode

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// Type is the agent's type.
const Type = "opencode"

// Options configures an [Adapter].
type Options struct {
	// Roots lists data folders, or database files, to read besides the agent's own.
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
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "OpenCode"} }

// RootVariables implements [adapter.Relocatable].
func (*Adapter) RootVariables() []string { return []string{"XDG_DATA_HOME", "OPENCODE_DB"} }

// Folders implements [adapter.FolderNamer].
func (a *Adapter) Folders(host adapter.Host) []string {
	return follow.Roots("", a.options.folders(host)...)
}

// Diagnose implements [adapter.Diagnoser].
func (a *Adapter) Diagnose(ctx context.Context, host adapter.Host) []adapter.Finding {
	findings := a.Findings(a.Folders(host))
	databases, _ := a.options.databases(host) // Findings has told of the folder.
	for _, path := range databases {
		if err := checkTables(ctx, path); err != nil {
			findings = append(findings, adapter.Finding{Problem: true, Message: err.Error()})
		}
	}
	return findings
}

// home is the agent's own folder, which is the same on every system.
func home(host adapter.Host) string {
	return filepath.Join(cmp.Or(host.Getenv("XDG_DATA_HOME"), filepath.Join(host.Home, ".local", "share")), "opencode")
}

// roots lists data folders and database files.
func (o Options) roots(host adapter.Host) []string {
	named := host.Getenv("OPENCODE_DB")
	if named == ":memory:" {
		named = ""
	} else if named != "" && !filepath.IsAbs(named) {
		named = filepath.Join(home(host), named)
	}
	return follow.Roots(home(host), append([]string{named}, o.Roots...)...)
}

// folders gives each root that is a file as the folder that it is in.
func (o Options) folders(host adapter.Host) []string {
	folders := o.roots(host)
	for n, root := range folders {
		if plainfile.Exists(root) {
			folders[n] = filepath.Dir(root)
		}
	}
	return folders
}

// databases lists those that exist. Each release channel has one of its own.
func (o Options) databases(host adapter.Host) (paths []string, failures error) {
	for _, root := range o.roots(host) {
		if plainfile.Exists(root) {
			paths = append(paths, root)
			continue
		}
		entries, err := os.ReadDir(root)
		if !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
		for _, entry := range entries {
			name := entry.Name()
			if path := filepath.Join(root, name); strings.HasPrefix(name, "opencode") && strings.HasSuffix(name, ".db") && plainfile.Exists(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), failures
}
