package pi

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

// probation is how long a process with no session must go without an installer.
const probation = 2 * time.Second

// A lobby holds back processes that may be running a subcommand, since pi
// erases its arguments.
type lobby struct {
	mu sync.Mutex
	// due has the time from which each process is listed, and zero once it has been.
	due map[int]time.Time
}

// Discover implements [adapter.AgentAdapter].
func (a *Adapter) Discover(ctx context.Context, host adapter.Host) ([]adapter.Descriptor, error) {
	found, err := a.Follower.Discover(ctx, host)
	a.lobby.mu.Lock()
	defer a.lobby.mu.Unlock()
	if len(found)+len(a.lobby.due) == 0 {
		return found, err
	}
	now, before := time.Now(), a.lobby.due
	a.lobby.due = map[int]time.Time{}
	return slices.DeleteFunc(found, func(d adapter.Descriptor) bool {
		due, seen := before[d.PID]
		switch {
		case d.SessionID != "" || seen && due.IsZero():
			due = time.Time{}
		case slices.ContainsFunc(host.Processes.Children(d.PID), isInstaller), !seen && now.Sub(d.StartedAt) < 10*probation:
			due = now.Add(probation)
		case !now.Before(due):
			due = time.Time{}
		}
		a.lobby.due[d.PID] = due
		return !due.IsZero()
	}), err
}

// isInstaller knows a package manager by its title, or as a script that Node runs.
func isInstaller(p adapter.Process) bool {
	words := strings.Fields(strings.Join(p.Args, " "))
	return slices.ContainsFunc(words[:min(2, len(words))], func(word string) bool {
		return slices.Contains([]string{"npm", "pnpm", "yarn", "bun", "git"}, filepath.Base(word))
	})
}

// isErrand reports whether arguments, where they can be seen, start no conversation.
func isErrand(args []string) bool {
	return follow.HasFlag(args, "--version", "-v", "--help", "-h", "--export", "--list-models") ||
		len(args) > 0 && slices.Contains([]string{"install", "remove", "uninstall", "update", "list", "config"}, args[0])
}
