package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Processes implements [follow.Agent].
func (a *agent) Processes(host adapter.Host) []follow.Process {
	all := host.Processes.Named("opencode", "opencode2", ".opencode", "opencode-cli")
	var found []follow.Process
	for _, process := range all {
		p, ok := instanceOf(host.Processes, process)
		if !ok {
			continue
		}
		if server, private := serverOf(p, all); private || (server != 0 && !a.isFirstGeneration(p.Folder)) {
			p.ToolParent = server
		}
		found = append(found, p)
	}
	return found
}

func instanceOf(table adapter.ProcessTable, process adapter.Process) (follow.Process, bool) {
	line := parseCommandLine(process.Args)
	// The first generation also runs its own binary as the runtime of language servers.
	if len(process.Args) == 0 || line.has("-h", "--help", "-v", "--version", "--completions", "--stdio") {
		return follow.Process{}, false
	}
	p, folder := follow.Process{Process: process}, line.value("--dir", "--cwd")
	switch line.command {
	case "", "attach", "mini":
	case "acp":
		p.Kind = event.App
	case "run":
		if !line.has("--fork") {
			p.Session = line.value("-s", "--session")
		}
	case "agent", "api", "auth", "completion", "db", "debug", "export", "github", "import", "mcp", "models", "pair", "plug", "plugin",
		"pr", "providers", "reload", "serve", "service", "session", "stats", "uninstall", "update", "upgrade", "web":
		return p, false
	default:
		folder = line.command
	}
	cwd, _ := table.Cwd(process.PID) // The next scan tries again.
	p.Folder = cwd
	if folder == "" {
		return p, true
	}
	named := folder
	if !filepath.IsAbs(named) {
		named = filepath.Join(cwd, folder)
	}
	// It moves into the folder, from where a relative path leads elsewhere.
	movedIn := !filepath.IsAbs(folder) && (filepath.Base(folder) == filepath.Base(cwd) || filepath.Base(folder) == "..")
	info, err := os.Stat(named)
	if !movedIn && err == nil && info.IsDir() {
		p.Folder = filepath.Clean(named)
	}
	// A word that is no folder is a subcommand of another release.
	return p, folder != line.command || movedIn || err == nil || strings.ContainsAny(folder, `/\`)
}

// serverOf finds the server that would run a second-generation client's tools:
// its private one, or else the one that all share.
func serverOf(client follow.Process, all []adapter.Process) (pid int, private bool) {
	for _, p := range all {
		switch line := parseCommandLine(p.Args); {
		case line.command != "serve":
		case line.has("--stdio") && p.PPID == client.PID:
			return p.PID, true
		case line.has("--service"):
			pid = p.PID
		}
	}
	return pid, false
}

// Asks implements [follow.Asker].
func (*agent) Asks(p follow.Process, call event.Record) follow.Ask {
	line := parseCommandLine(p.Args)
	switch {
	case line.command == "run" && !line.has("-i", "--interactive"):
		return follow.Unasked // It refuses whatever needs approval.
	case call.Name == "question" || call.Name == "plan_exit":
		return follow.Question
	case line.has("--auto", "--dangerously-skip-permissions"):
		return follow.Unasked
	case call.Name == "bash" || call.Name == "shell":
		return follow.BeforeCommand
	case slices.Contains([]string{"read", "edit", "write", "patch", "apply_patch"}, call.Name):
		return follow.BeforeAction
	}
	return follow.Unasked
}

type commandLine struct {
	// command is the first plain word: a subcommand, or a project's folder.
	command string
	flags   map[string]string
}

func parseCommandLine(args []string) commandLine {
	line := commandLine{flags: map[string]string{}}
	for n := 1; n < len(args) && args[n] != "--"; n++ {
		if !strings.HasPrefix(args[n], "-") {
			if line.command == "" {
				line.command = args[n]
			}
			continue
		}
		flag, value, joined := strings.Cut(args[n], "=")
		if !joined && takesValue(flag) && n+1 < len(args) {
			n++
			value = args[n]
		}
		line.flags[flag] = value
	}
	return line
}

func takesValue(flag string) bool {
	return slices.Contains([]string{
		"-m", "--model", "-s", "--session", "--prompt", "--agent", "--port", "--hostname", "--mdns-domain", "--cors",
		"--log-level", "--replay-limit", "--server", "--dir", "--cwd", "--title",
	}, flag)
}

func (l commandLine) has(flags ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		value, given := l.flags[flag]
		return given && value != "false"
	})
}

func (l commandLine) value(flags ...string) string {
	for _, flag := range flags {
		if value := l.flags[flag]; value != "" {
			return value
		}
	}
	return ""
}
