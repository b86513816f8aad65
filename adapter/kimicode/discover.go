package kimicode

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

const (
	// title is what the process renames itself to, which also erases its arguments.
	title = "kimi-code"
	// briefLife is how long a process with no session must last to be listed.
	// Until then it may be `kimi --version` or its like.
	briefLife = time.Second
)

// Discover implements [adapter.AgentAdapter].
func (a *Adapter) Discover(ctx context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	found, err := a.Follower.Discover(ctx, host)
	a.mu.Lock()
	defer a.mu.Unlock()
	firstSeen := map[int]time.Time{}
	for _, d := range found {
		if firstSeen[d.PID] = a.firstSeen[d.PID]; firstSeen[d.PID].IsZero() {
			firstSeen[d.PID] = time.Now()
		}
	}
	a.firstSeen = firstSeen
	return slices.DeleteFunc(found, func(d adapter.Descriptor) bool {
		return d.SessionID == "" && time.Since(firstSeen[d.PID]) < briefLife && time.Since(d.StartedAt) < 10*briefLife
	}), err
}

type agent struct{ options Options }

// Processes implements [follow.Agent].
func (a agent) Processes(host adapter.Host) []follow.Process {
	all := follow.Scripts(host.Processes, func(script string) bool {
		return path.Base(script) == "kimi" || strings.HasSuffix(script, "/kimi-code/dist/main.mjs")
	})
	// On macOS the title replaces the arguments alone. Elsewhere a scan can read
	// the name before the renaming and the arguments after it.
	runtime := []string{"node", "MainThread", "node-MainThread"}
	for _, p := range host.Processes.Named(append(runtime, title, "kimi", "Kimi Code")...) {
		if !slices.Contains(runtime, p.Name) || len(p.Args) > 0 && p.Args[0] == title {
			p.Args = p.Args[min(1, len(p.Args)):]
			all = append(all, p)
		}
	}
	if len(all) == 0 {
		return nil
	}
	servers := a.servers(host)
	var found []follow.Process
	for _, p := range all {
		// It runs itself again to host a plugin or to fetch an update.
		isChild := slices.ContainsFunc(all, func(parent adapter.Process) bool { return parent.PID == p.PPID })
		if !isChild && !isErrand(p.Args) && !servers[p.PID].After(p.StartedAt.Add(-follow.StartError)) {
			found = append(found, follow.Process{Process: p})
		}
	}
	return found
}

// isErrand reports whether arguments, where they can be seen, start no conversation.
func isErrand(args []string) bool {
	commands := []string{
		"__plugin_run_node", "__update_download", "doctor", "export", "fork", "install-app", "install-desktop",
		"login", "migrate", "provider", "rc", "server", "session", "upgrade", "vis", "web",
	}
	return len(args) > 0 && slices.Contains(commands, args[0]) || follow.HasFlag(args, "-V", "--version", "-h", "--help")
}

// servers has the time at which each `kimi web` last wrote its entry, by PID.
func (a agent) servers(host adapter.Host) map[int]time.Time {
	servers := map[int]time.Time{}
	for _, folder := range follow.Under(a.options.roots(host), "server", "instances") {
		entries, _ := follow.Entries(folder) // A server that is missed shows as an idle instance.
		for _, entry := range slices.Backward(entries) {
			servers[int(gjson.Get(readSmall(filepath.Join(folder, entry.Name())), "pid").Int())] = entry.ModTime()
		}
	}
	return servers
}

// Sessions implements [follow.Agent].
func (a agent) Sessions(_ context.Context, host adapter.Host, p follow.Process) ([]follow.Session, error) {
	if p.Folder == "" {
		return nil, nil
	}
	var sessions []follow.Session
	var failures error
	for _, root := range a.options.roots(host) {
		for _, layout := range []struct {
			workspace string
			look      func(folder string, since time.Time) (follow.Session, bool)
		}{{workspaceOf(p.Folder), lookAtSession}, {pythonWorkspaceOf(p.Folder), lookAtPythonSession}} {
			workspace := filepath.Join(root, "sessions", layout.workspace)
			entries, err := os.ReadDir(workspace)
			if !errors.Is(err, os.ErrNotExist) {
				failures = errors.Join(failures, err)
			}
			for _, entry := range entries {
				if s, ok := layout.look(filepath.Join(workspace, entry.Name()), p.StartedAt.Add(-follow.StartError)); ok {
					sessions = append(sessions, s)
				}
			}
		}
	}
	return sessions, failures
}

// lookAtSession describes a session that has been written to since some time.
func lookAtSession(folder string, since time.Time) (follow.Session, bool) {
	journal := journalOf(folder, mainAgent)
	info, err := os.Stat(journal)
	if err != nil {
		// A new session is announced before it has a journal.
		info, err = os.Stat(filepath.Join(folder, stateFile))
	}
	if err != nil || info.ModTime().Before(since) {
		return follow.Session{}, false
	}
	state := readState(folder)
	// /fork makes a session without going to it.
	if state.created.IsZero() || state.forkedFrom != "" && info.ModTime().UnixMilli() <= state.created.UnixMilli() {
		return follow.Session{}, false
	}
	return follow.Session{ID: filepath.Base(folder), Path: journal, Created: state.created, Modified: info.ModTime()}, true
}

// lookAtPythonSession has only the folder's own time for when a session was made.
func lookAtPythonSession(folder string, since time.Time) (follow.Session, bool) {
	journal := filepath.Join(folder, journalFile)
	info, err := os.Stat(journal)
	if err != nil || info.ModTime().Before(since) {
		return follow.Session{}, false
	}
	made, err := os.Stat(folder)
	if err != nil {
		return follow.Session{}, false
	}
	return follow.Session{ID: filepath.Base(folder), Path: journal, Created: made.ModTime(), Modified: info.ModTime()}, true
}
