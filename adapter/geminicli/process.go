package geminicli

import (
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// launchTime bounds how long a launcher takes to start its worker.
const launchTime = 30 * time.Second

// agent is the [follow.Agent].
type agent struct {
	options Options

	mu sync.Mutex
	// launchers are the running processes that have had a worker.
	launchers []adapter.Process
	// listedUntil is the time before which every worker that started is listed.
	listedUntil time.Time
}

// Processes lists the workers. The process that the user starts is as a rule a
// launcher, which starts a copy of itself and outlasts it.
func (a *agent) Processes(host adapter.Host) []follow.Process {
	until := time.Now().Truncate(time.Millisecond)
	scripts := follow.Scripts(host.Processes, isProgram)
	a.mu.Lock()
	defer a.mu.Unlock()
	var found []follow.Process
	var launchers []adapter.Process
	for _, p := range scripts {
		isChild := func(q adapter.Process) bool { return q.PPID == p.PID }
		isParent := func(q adapter.Process) bool { return q.PID == p.PPID }
		isSame := func(q adapter.Process) bool { return q.PID == p.PID && q.StartedAt.Equal(p.StartedAt) }
		switch {
		case slices.ContainsFunc(scripts, isChild), slices.ContainsFunc(a.launchers, isSame):
			launchers = append(launchers, p)
		case !converses(p.Args):
		case slices.ContainsFunc(scripts, isParent), a.worksAlone(host, p):
			found = append(found, follow.Process{Process: p})
		case p.StartedAt.Before(until):
			until = p.StartedAt
		}
	}
	a.launchers, a.listedUntil = launchers, until
	return found
}

// worksAlone tells a process that needs no worker from one that has none yet.
func (a *agent) worksAlone(host adapter.Host, p adapter.Process) bool {
	if time.Since(p.StartedAt) > launchTime {
		return true
	}
	folder, _ := host.Processes.Cwd(p.PID)
	sessions, _ := a.changedSessions(host, follow.Process{Process: p, Folder: folder})
	resumes := follow.HasFlag(p.Args, "-r", "--resume")
	return slices.ContainsFunc(sessions, func(s follow.Session) bool {
		return !s.Created.Before(p.StartedAt) || resumes && s.Modified.After(p.StartedAt)
	})
}

func isProgram(script string) bool {
	return path.Base(script) == "gemini" ||
		strings.HasSuffix(script, "/gemini-cli/bundle/gemini.js") || strings.HasSuffix(script, "/gemini-cli/dist/index.js")
}

// converses is false for the commands that only manage or list things.
func converses(args []string) bool {
	if n := slices.IndexFunc(args, func(arg string) bool { return arg != "--debug" && arg != "-d" }); n >= 0 {
		switch args[n] {
		case "mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma", "models":
			return false
		}
	}
	return !follow.HasFlag(args, "-v", "--version", "-h", "--help", "-l", "--list-extensions", "--list-models", "--list-sessions", "--delete-session")
}

// Asks implements [follow.Asker].
func (*agent) Asks(p follow.Process, call event.Record) follow.Ask {
	mode := approvalMode(p.Args)
	switch {
	case follow.HasFlag(p.Args, "-p", "--prompt"):
		return follow.Unasked
	case call.Name == "ask_user":
		return follow.Question
	case mode == "yolo":
		return follow.Unasked
	}
	switch call.Name {
	case shellTool:
		return follow.BeforeCommand
	case "activate_skill", "save_memory", "enter_plan_mode", "exit_plan_mode":
		return follow.BeforeAction
	case "write_file", "replace":
		if mode != "auto_edit" {
			return follow.BeforeAction
		}
	}
	return follow.Unasked
}

func approvalMode(args []string) string {
	for n, arg := range args {
		switch flag, value, joined := strings.Cut(arg, "="); {
		case flag == "-y", flag == "--yolo" && value != "false":
			return "yolo"
		case flag == "--approval-mode" && joined:
			return value
		case flag == "--approval-mode" && n+1 < len(args):
			return args[n+1]
		}
	}
	return ""
}
