package qwencode

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

type agent struct {
	configured []string

	mu sync.Mutex
	// launchers has the starts of processes that have relaunched themselves.
	// Each outlives its worker for a moment.
	launchers map[int]time.Time
	// due has the chat folders of all workers, also of those not yet listed.
	due []string
	// host is that of the latest scan.
	host adapter.Host
}

// RootVariables implements [adapter.Relocatable].
func (*Adapter) RootVariables() []string { return []string{"QWEN_HOME", "QWEN_RUNTIME_DIR"} }

// Folders implements [adapter.FolderNamer]. Every start locks the extension store.
func (a *Adapter) Folders(host adapter.Host) []string {
	a.finder.mu.Lock()
	defer a.finder.mu.Unlock()
	return append([]string{filepath.Join(home(host), "sessions"), filepath.Join(home(host), "extension-store")}, a.finder.due...)
}

// stores lists where chats are kept, with what a project's settings add if one is given.
func (a *agent) stores(host adapter.Host, project string) []string {
	moved := cmp.Or(host.Getenv("QWEN_RUNTIME_DIR"), setting(host, project, "advanced.runtimeOutputDir").Str)
	return follow.Under(follow.Roots(follow.Resolve(moved, host.Home, project), append([]string{home(host)}, a.configured...)...), "projects")
}

func (a *agent) chats(host adapter.Host, folder string) []string {
	if filepath.Separator == '\\' {
		folder = strings.ToLower(folder)
	}
	return follow.Under(a.stores(host, folder), strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, folder), "chats")
}

func isTranscript(path string) bool {
	return filepath.Ext(path) == ".jsonl" && (filepath.Base(filepath.Dir(path)) == "chats" ||
		filepath.Base(filepath.Dir(path)) == "archive" || strings.HasPrefix(filepath.Base(path), "agent-"))
}

// isProgram knows the command itself, which is all that older releases show, and
// the scripts that it leads to.
func isProgram(script string) bool {
	name := filepath.Base(script)
	return name == "qwen" || strings.Contains(script, "qwen-code") && slices.Contains([]string{"cli.js", "cli-entry.js", "index.js"}, name) &&
		!strings.Contains(script[strings.LastIndex(script, "qwen-code"):], "node_modules")
}

// isErrand reports whether arguments start no conversation.
func isErrand(args []string) bool {
	return follow.HasFlag(args, "--version", "-v", "--help", "-h") ||
		len(args) > 0 && slices.Contains([]string{"serve", "mcp", "extensions", "auth", "board", "channel", "hooks", "sessions", "update"}, args[0])
}

// Processes lists a worker once it has a PID file or a chat that no PID file
// names. Until then it may yet prove a launcher or a subcommand.
func (a *agent) Processes(host adapter.Host) []follow.Process {
	all := follow.Scripts(host.Processes, isProgram)
	a.mu.Lock()
	defer a.mu.Unlock()
	var found, unnamed []follow.Process
	launchers := map[int]time.Time{}
	a.due, a.host = nil, host
	for _, process := range all {
		p := a.registered(host, process)
		if p.Session != "" {
			found = append(found, p)
		} else if a.launchers[p.PID].Equal(p.StartedAt) || slices.ContainsFunc(all, func(c adapter.Process) bool { return c.PPID == p.PID }) {
			launchers[p.PID] = p.StartedAt
		} else if p.Folder, _ = host.Processes.Cwd(p.PID); p.Folder != "" && !isErrand(p.Args) {
			unnamed = append(unnamed, p)
			a.due = append(a.due, a.chats(host, p.Folder)...)
		}
	}
	a.launchers = launchers
	for _, p := range unnamed {
		sessions, _ := a.Sessions(context.Background(), host, p)
		if slices.ContainsFunc(sessions, func(s follow.Session) bool {
			return !slices.ContainsFunc(found, func(q follow.Process) bool { return q.Session == s.ID })
		}) {
			found = append(found, p)
		}
	}
	return found
}

// registered adds what a PID file says, unless an earlier process left it. The
// file also holds a secret, which is not kept.
func (a *agent) registered(host adapter.Host, p adapter.Process) follow.Process {
	for _, path := range follow.Under(follow.Roots(home(host), a.configured...), "sessions", strconv.Itoa(p.PID)+".json") {
		f := gjson.GetManyBytes(plainfile.Peek(path), "sessionId", "cwd", "procStart", "startedAt")
		_, ticks, _ := strings.Cut(f[2].Str, ":")
		same := ticks == "" || p.StartTicks == 0 || ticks == strconv.FormatUint(p.StartTicks, 10)
		if same && filepath.IsLocal(f[0].Str) && !time.UnixMilli(f[3].Int()).Before(p.StartedAt.Add(-follow.StartError)) {
			return follow.Process{Process: p, Session: f[0].Str, Folder: f[1].Str}
		}
	}
	return follow.Process{Process: p}
}

func (a *agent) Sessions(_ context.Context, host adapter.Host, p follow.Process) (found []follow.Session, failures error) {
	folders := a.chats(host, p.Folder)
	if p.Session != "" {
		paths := follow.Under(folders, p.Session+".jsonl")
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				return []follow.Session{{ID: p.Session, Path: path, Modified: info.ModTime()}}, nil
			}
		}
		return []follow.Session{{ID: p.Session, Path: paths[0]}}, nil
	}
	for _, folder := range folders {
		entries, err := follow.Entries(folder)
		failures = errors.Join(failures, err)
		for _, e := range entries {
			if id, ok := strings.CutSuffix(e.Name(), ".jsonl"); ok && !e.ModTime().Before(p.StartedAt.Add(-follow.StartError)) {
				path := filepath.Join(folder, e.Name())
				found = append(found, follow.Session{ID: id, Path: path, Created: gjson.GetBytes(plainfile.Peek(path), "timestamp").Time(), Modified: e.ModTime()})
			}
		}
	}
	return found, failures
}

func (*agent) Open(s follow.Session) follow.Reader {
	folder := filepath.Join(s.Path, "..", "..", "subagents", s.ID)
	return &follow.Logs{NewParser: newParser, List: func() ([]string, []string) {
		files := []string{s.Path}
		entries, _ := os.ReadDir(folder) // It is missing until a subagent starts.
		for _, e := range entries {
			if path := filepath.Join(folder, e.Name()); isTranscript(path) {
				files = append(files, path)
			}
		}
		return files, []string{folder}
	}}
}
