package cursor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// recent is how long a conversation of the IDE stays an instance after its last change.
	recent = 10 * time.Minute
	// longestTurn is how long one that is at work stays.
	longestTurn = 24 * time.Hour
	// storePatience bounds a scan's look at the store.
	storePatience = 2 * time.Second
)

// An agent is Cursor as a [follow.Follower] sees it.
type agent struct {
	options Options
	turns   latestTurns

	mu    sync.Mutex
	roots []string
	// stores has the headers of each store, as of its last change.
	stores map[string]storeView
	// open has the IDE's conversations that are instances.
	open map[string]follow.Session
}

type storeView struct {
	file    adapter.Transcript
	headers []header
}

func (a *agent) Processes(host adapter.Host) []follow.Process {
	var found []follow.Process
	isCLI := func(script string) bool {
		return strings.Contains(script, "/cursor-agent/versions/") && strings.HasSuffix(script, "/index.js")
	}
	// Servers go first, or the CLI would pass for the launcher of its worker.
	sessions := slices.DeleteFunc(follow.Scripts(host.Processes, isCLI, "agent", "cursor-agent"), isChore)
	for _, p := range follow.Innermost(sessions) {
		found = append(found, follow.Process{Process: p, Folder: workspaceOf(host, p)})
	}
	return append(found, a.conversations(host)...)
}

func isChore(p adapter.Process) bool {
	const chores = "worker-server worker login logout status whoami about models mcp update upgrade create-chat generate-rule rule help " +
		"install-shell-integration uninstall-shell-integration"
	return follow.HasFlag(p.Args, "-v", "--version", "-h", "--help", "--list-models") ||
		len(p.Args) > 0 && slices.Contains(strings.Fields(chores), p.Args[0])
}

// workspaceOf gives the folder that --workspace names, if any.
func workspaceOf(host adapter.Host, p adapter.Process) string {
	for n, arg := range p.Args {
		folder, named := strings.CutPrefix(arg, "--workspace=")
		if arg == "--workspace" && n+1 < len(p.Args) {
			folder, named = p.Args[n+1], true
		}
		if named && filepath.IsAbs(folder) {
			return filepath.Clean(folder)
		} else if named {
			cwd, _ := host.Processes.Cwd(p.PID)
			return filepath.Join(cwd, folder)
		}
	}
	return ""
}

// ideStart gives the start of the IDE's oldest main process.
func ideStart(host adapter.Host) (started time.Time, running bool) {
	for _, p := range host.Processes.Named("Cursor", "cursor") {
		helper := slices.ContainsFunc(p.Args, func(arg string) bool { return strings.Contains(arg, "--type=") }) ||
			len(p.Args) > 1 && strings.HasSuffix(p.Args[1], "/cli.js")
		if !helper && (!running || p.StartedAt.Before(started)) {
			started, running = p.StartedAt, true
		}
	}
	return started, running
}

// conversations lists those that the running IDE has used lately, or is at work on.
func (a *agent) conversations(host adapter.Host) (found []follow.Process) {
	started, running := ideStart(host)
	a.mu.Lock()
	defer a.mu.Unlock()
	if !running {
		a.stores, a.open = nil, nil
		return nil
	}
	a.roots, a.open = a.options.roots(host), map[string]follow.Session{}
	for _, store := range a.options.stores(host) {
		for _, h := range a.headers(store) {
			if h.hidden {
				continue
			}
			transcript, _ := findTranscript(h.id, transcriptFolders(a.roots, h.info.Project)...)
			used, stay := timing.Latest(h.updated, transcript.Modified), recent
			if h.working || h.wait == event.ReasonPermission {
				stay = longestTurn
			}
			if used.After(started.Add(-follow.StartError)) && time.Since(used) < stay {
				a.open[h.id] = follow.Session{ID: h.id, Path: store.Path, Created: h.created, Modified: used}
				found = append(found, follow.Process{Process: adapter.Process{StartedAt: started}, Folder: h.info.Project, Session: h.id, Kind: event.App})
			}
		}
	}
	return found
}

// headers keeps what it has of a store that cannot be read. Diagnose tells of the fault.
func (a *agent) headers(store adapter.Transcript) []header {
	if a.stores == nil {
		a.stores = map[string]storeView{}
	}
	if a.stores[store.Path].file != store {
		ctx, cancel := context.WithTimeout(context.Background(), storePatience)
		defer cancel()
		if headers, err := readHeaders(ctx, store.Path, time.Now().Add(-longestTurn)); err == nil {
			a.stores[store.Path] = storeView{store, headers}
		}
	}
	return a.stores[store.Path].headers
}

func (a *agent) Sessions(_ context.Context, host adapter.Host, p follow.Process) ([]follow.Session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s, open := a.open[p.Session]; open {
		return []follow.Session{s}, nil
	} else if p.PID == 0 {
		return nil, nil
	}
	var sessions []follow.Session
	for _, folder := range transcriptFolders(a.options.roots(host), p.Folder) {
		entries, err := follow.Entries(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			s, found := findTranscript(strings.TrimSuffix(entry.Name(), transcriptSuffix), folder)
			if _, inIDE := a.open[s.ID]; found && !inIDE {
				sessions = append(sessions, s)
			}
		}
	}
	return sessions, nil
}

func (a *agent) Open(s follow.Session) follow.Reader {
	if filepath.Base(s.Path) != storeName {
		return newTranscriptReader(s, &news{turns: &a.turns})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return &ideReader{session: s, roots: a.roots, news: news{turns: &a.turns}}
}

// Asks implements [follow.Asker]. The IDE's waits are in its store.
func (*agent) Asks(p follow.Process, call event.Record) follow.Ask {
	switch {
	case p.PID == 0 || follow.HasFlag(p.Args, "-p", "--print"):
		return follow.Unasked
	case call.Name == "AskQuestion":
		return follow.Question
	case call.Name == "Shell" && !follow.HasFlag(p.Args, "-f", "--force", "--yolo"):
		return follow.BeforeUntoldCommand
	}
	return follow.Unasked
}
