package claudecode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// headLines is how far into a transcript amp looks to tell whose it is.
const headLines = 32

// arguments returns what follows the program on Claude Code's command line,
// and whether p is Claude Code's program.
func arguments(p adapter.Process) ([]string, bool) {
	if p.Name == "claude" || versionNumbers(p.Name) != nil {
		return p.Args[min(1, len(p.Args)):], true
	}
	script := slices.IndexFunc(p.Args, func(arg string) bool { return arg != p.Args[0] && !strings.HasPrefix(arg, "-") })
	if script < 0 {
		return nil, len(p.Args) > 0 && filepath.Base(p.Args[0]) == "claude"
	}
	path := filepath.ToSlash(p.Args[script])
	return p.Args[script+1:], strings.HasSuffix(path, "/claude") || strings.HasSuffix(path, "/claude-code/cli.js")
}

// mayBeClaude is a loose test, for a process that a PID file names.
func mayBeClaude(p adapter.Process) bool {
	return p.Name == "node" || p.Name == "bun" || versionNumbers(p.Name) != nil ||
		strings.Contains(strings.ToLower(p.Name+strings.Join(p.Args, " ")), "claude")
}

// mayHoldSession is false for other programs, and for the helpers and commands
// that share Claude Code's.
func mayHoldSession(p adapter.Process) bool {
	args, isClaude := arguments(p)
	if !isClaude || (len(p.Args) > 0 && slices.Contains([]string{"ugrep", "rg", "bfs"}, filepath.Base(p.Args[0]))) {
		return false
	}
	commands := []string{"daemon", "bg-pty-host", "bg-spare", "mcp", "agents", "attach", "auth", "config", "doctor", "install",
		"plugin", "setup-token", "update", "remote-control", "version", "help", "ripgrep", "chrome-native-host", "claude-in-chrome-mcp"}
	if len(p.Args) > 0 && len(args) == 0 { // a process title is one argument
		args = strings.Fields(p.Args[0])
		args = args[min(1, len(args)):]
	}
	return len(args) == 0 || !slices.Contains(commands, strings.TrimLeft(args[0], "-"))
}

// findOlder handles the versions that have no PID file, or leave a former
// session in it. Such a process is tied to a transcript only while no other
// Claude Code runs in its folder.
func (s *scan) findOlder() {
	inFolder := map[string]int{}
	for _, in := range s.found {
		inFolder[in.file.cwd]++
	}
	var unlisted []instance
	for _, p := range s.host.Processes.Named("claude", "node", "bun") {
		if _, listed := s.found[p.PID]; listed || !mayHoldSession(p) {
			continue
		}
		in, known := s.known(p)
		if known && !in.unlisted {
			continue // it has removed its PID file, and is exiting
		}
		if !known {
			cwd, _ := s.host.Processes.Cwd(p.PID) // another user's is unreadable, and stays unbound
			in = instance{processes: s.host.Processes, process: p, startedAt: p.StartedAt, file: pidFile{cwd: cwd}, unlisted: true}
		}
		if in.isRunning() {
			inFolder[in.file.cwd]++
			unlisted = append(unlisted, in)
		}
	}
	for pid, in := range s.found {
		if isOlder(in.file.version) && inFolder[in.file.cwd] == 1 {
			in.followLiveFile()
			s.found[pid] = in
		}
	}
	for _, in := range unlisted {
		if in.file.cwd != "" && inFolder[in.file.cwd] == 1 {
			in.bind(s.roots)
		}
		if in.session == "" {
			s.unbound = append(s.unbound, in.process)
		} else {
			s.found[in.process.PID] = in
		}
	}
}

// bind gives an unlisted process the transcript that it is writing.
func (in *instance) bind(roots []string) {
	for _, root := range roots {
		if path, head := in.liveFile(root); isOlder(head.version) && (in.session == "" || head.cleared || !head.headless) {
			in.root, in.session, in.transcript = root, sessionOf(path), path
			return
		}
	}
}

// followLiveFile moves on from the session in the PID file, after /clear or
// when --continue has put a session there that will never have a transcript.
func (in *instance) followLiveFile() {
	continued := in.transcript == "" && (slices.Contains(in.process.Args, "--continue") || slices.Contains(in.process.Args, "-c"))
	info, err := os.Stat(projectFolder(in.root, in.file.cwd))
	// A new file is empty at first, so a change is looked into until it is old.
	if err != nil || (info.ModTime().Equal(in.folderChanged) && !continued) {
		return
	}
	if time.Since(info.ModTime()) > clockSlack {
		in.folderChanged = info.ModTime()
	}
	if path, head := in.liveFile(in.root); path != "" && (continued || (head.cleared && head.version == in.file.version)) {
		in.session, in.transcript = sessionOf(path), path
	}
}

// liveFile returns the transcript in the instance's project folder that has
// been written since the instance started and later than its present one. Of
// several it takes the last, and only if all but the first began with /clear.
func (in *instance) liveFile(root string) (string, head) {
	since := in.startedAt
	if info, err := os.Stat(in.transcript); err == nil && info.ModTime().After(since) {
		since = info.ModTime()
	}
	folder := projectFolder(root, in.file.cwd)
	entries, _ := os.ReadDir(folder) // there is none before the first prompt
	var written []os.FileInfo
	for _, entry := range entries {
		if name := entry.Name(); isTranscript(name) && isUUID(sessionOf(name)) && sessionOf(name) != in.session {
			if info, err := entry.Info(); err == nil && info.ModTime().After(since) {
				written = append(written, info)
			}
		}
	}
	slices.SortFunc(written, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	var path string
	var last head
	for i, info := range written {
		path = filepath.Join(folder, info.Name())
		if last = readHead(path); i > 0 && !last.cleared {
			return "", head{}
		}
	}
	return path, last
}

// A head is how a transcript begins.
type head struct {
	version           string
	cleared, headless bool
}

func readHead(path string) head {
	var h head
	n := 0
	peek(path, func(l *line) bool {
		if l.kind == "user" {
			h.version = strings.Clone(l.version)
			h.headless = strings.HasPrefix(l.get("entrypoint").Str, "sdk")
			h.cleared = strings.HasPrefix(l.message.get("content").Str, "<command-name>/clear<")
		}
		n++
		return !h.cleared && l.kind != "assistant" && n < headLines
	})
	return h
}
