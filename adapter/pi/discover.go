package pi

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

type agent struct{ configured []string }

// RootVariables implements [adapter.Relocatable].
func (*Adapter) RootVariables() []string {
	return []string{"PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"}
}

// Folders implements [adapter.FolderNamer].
func (a *Adapter) Folders(host adapter.Host) []string {
	folders := append(a.finder.stores(host, ""), home(host))
	for _, p := range a.Running() {
		folders = append(folders, a.finder.folders(host, p.Folder)...)
	}
	return folders
}

// stores lists where sessions are kept, pi's own folder first, with what a
// project's settings add if one is given.
func (a *agent) stores(host adapter.Host, project string) []string {
	settings := []string{filepath.Join(home(host), "settings.json")}
	if project != "" {
		settings = slices.Insert(settings, 0, filepath.Join(project, ".pi", "settings.json"))
	}
	moved := cmp.Or(host.Getenv("PI_CODING_AGENT_SESSION_DIR"), follow.Setting("sessionDir", settings...).Str)
	stores := []string{follow.Resolve(moved, host.Home, project)}
	for _, root := range a.configured {
		if _, err := os.Stat(filepath.Join(root, "sessions")); err == nil {
			root = filepath.Join(root, "sessions")
		}
		stores = append(stores, root)
	}
	return follow.Roots(filepath.Join(home(host), "sessions"), stores...)
}

// folders lists where a project's sessions may be. A moved store is flat.
func (a *agent) folders(host adapter.Host, project string) []string {
	stores := a.stores(host, project)
	name := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(project, "/"))
	return append(follow.Under(stores, "--"+name+"--"), stores[1:]...)
}

func isTranscript(path string) bool { return filepath.Ext(path) == ".jsonl" }

// Processes trusts the name pi only with the arguments wiped, as pi's renaming
// leaves them, and with a session folder, which pi makes as it starts.
func (a *agent) Processes(host adapter.Host) (found []follow.Process) {
	all := follow.Scripts(host.Processes, func(script string) bool { return strings.HasSuffix(script, "/pi-coding-agent/dist/cli.js") })
	all = slices.DeleteFunc(all, func(p adapter.Process) bool { return isErrand(p.Args) })
	// A scan can read the name before the renaming and the arguments after it.
	for _, p := range host.Processes.Named("pi", "node", "MainThread", "node-MainThread") {
		if strings.TrimSpace(strings.Join(p.Args, "")) == "pi" {
			all = append(all, p)
		}
	}
	for _, p := range all {
		cwd, err := host.Processes.Cwd(p.PID)
		if err == nil && slices.ContainsFunc(a.folders(host, cwd), func(folder string) bool { _, err := os.Stat(folder); return err == nil }) {
			found = append(found, follow.Process{Process: p, Folder: cwd})
		}
	}
	return found
}

func (a *agent) Sessions(_ context.Context, host adapter.Host, p follow.Process) (found []follow.Session, failures error) {
	for _, folder := range a.folders(host, p.Folder) {
		entries, err := follow.Entries(folder)
		failures = errors.Join(failures, err)
		for _, e := range entries {
			if path := filepath.Join(folder, e.Name()); isTranscript(path) && !e.ModTime().Before(p.StartedAt.Add(-follow.StartError)) {
				if header := gjson.GetManyBytes(plainfile.Peek(path), "id", "timestamp", "cwd"); follow.SameFolder(header[2].Str, p.Folder) {
					found = append(found, follow.Session{ID: header[0].Str, Path: path, Created: header[1].Time(), Modified: e.ModTime()})
				}
			}
		}
	}
	return found, failures
}

func (*agent) Open(s follow.Session) follow.Reader {
	return reader{&follow.Logs{NewParser: newParser, List: func() ([]string, []string) { return []string{s.Path}, nil }}, s.Path}
}
