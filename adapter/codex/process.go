package codex

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// A role is what a Codex process is for.
type role int

const (
	helper role = iota
	// headless is codex exec or codex review, which runs one thread.
	headless
	// tui runs its own threads, or is a client of the daemon.
	tui
	// daemon is the app server that TUIs share.
	daemon
	// server is any other app server, such as an editor's.
	server
)

func (r role) serves() bool { return r == daemon || r == server }

// A process is a Codex that may host threads.
type process struct {
	adapter.Process
	role role
	cwd  string

	// open is the locks and rollouts that it held when it was probed.
	open   []string
	probed time.Time
	// locks is true once it has been seen with a lock, which older releases never have.
	locks bool
	// blind is true where the system does not tell what a process has open.
	blind bool
}

// processNames lists what the binary is called by npm and Homebrew and in the
// release archives, whole and as Linux and macOS cut the name.
func processNames() []string {
	names := []string{"codex", "codex-exec", "codex-tui", "codex-app-server", "codex-app-serve"}
	for _, arch := range []string{"x86_64", "aarch64"} {
		for _, system := range []string{"unknown-linux-musl", "unknown-linux-gnu", "apple-darwin", "pc-windows-msvc"} {
			name := "codex-" + arch + "-" + system
			names = append(names, name, name[:15], name[:16])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func roleOf(args []string) role {
	if len(args) == 0 {
		return helper
	}
	switch program := strings.TrimSuffix(filepath.Base(args[0]), ".exe"); {
	case program == "codex-exec":
		return headless
	case program == "codex-app-server":
		return server
	case program == "node", program == "bun", strings.Contains(program, "sandbox"), strings.Contains(program, "apply"), strings.Contains(program, "wrapper"):
		return helper
	}
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; arg {
		case "--":
			return tui // A prompt follows.
		case "exec", "e", "review":
			return headless
		case "app-server":
			return serverRole(args[i+1:])
		case "mcp-server", "proto":
			return server
		case "login", "logout", "mcp", "plugin", "remote-control", "completion", "update", "doctor", "sandbox", "debug", "queue",
			"archive", "unarchive", "delete", "migrate-rollouts", "migrate-nfs-db", "exec-server", "features", "apply", "cloud", "app",
			"help", "-h", "--help", "-V", "--version":
			return helper
		default:
			if strings.HasPrefix(arg, "--codex-run-as") {
				return helper
			}
			if !strings.HasPrefix(arg, "-") {
				return tui // resume, fork or a prompt
			}
			if takesValue(arg) {
				i++
			}
		}
	}
	return tui
}

func serverRole(args []string) role {
	switch {
	case len(args) > 0 && !strings.HasPrefix(args[0], "-"):
		return helper // a subcommand, such as the daemon's updater
	case slices.Contains(args, "--managed-daemon") || slices.Contains(args, "unix://"):
		return daemon
	}
	return server
}

// refusesDaemon reports whether a TUI's options make it host its own threads.
func (p *process) refusesDaemon() bool {
	return slices.ContainsFunc(p.Args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--no-daemon", "-c", "--config", "-p", "--profile"}, name)
	})
}

const (
	// startError is how far a process's start time can be out.
	startError = time.Second
	// launchTime is how long Codex may take to load its first thread. The
	// first TUI installs the daemon in that time.
	launchTime = 30 * time.Second
)

// mayOwn reports whether nothing speaks against t being p's.
func (p *process) mayOwn(t *thread) bool {
	if t.loaded.Before(p.StartedAt.Add(-startError)) {
		return false
	}
	moved := slices.ContainsFunc(p.Args, func(arg string) bool {
		return arg == "-C" || strings.HasPrefix(arg, "--cd") || arg == "--worktree"
	})
	return p.role.serves() || moved || t.resumed() || p.cwd == "" || t.header.Project == "" || sameFolder(p.cwd, t.header.Project)
}

// launched reports whether t may be the thread that p started with.
func (p *process) launched(t *thread) bool {
	return !p.role.serves() && p.mayOwn(t) && t.loaded.Sub(p.StartedAt) < launchTime
}

func sameFolder(a, b string) bool {
	return filepath.Clean(a) == filepath.Clean(b) || resolve(a) == resolve(b)
}

// resolve follows symbolic links, as the system does when it names an open file.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
