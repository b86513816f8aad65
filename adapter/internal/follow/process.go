package follow

import (
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// Scripts lists the processes that run a JavaScript program for which is holds,
// with slashes in its path on every system. Their Args are those that follow the
// program. names lists what they are called besides the runtime's own names.
func Scripts(table adapter.ProcessTable, is func(script string) bool, names ...string) []adapter.Process {
	var found []adapter.Process
	// Node 24 names its process after its first thread.
	for _, p := range table.Named(append([]string{"node", "nodejs", "bun", "MainThread", "node-MainThread"}, names...)...) {
		if len(p.Args) == 0 {
			continue
		}
		n := 1 + slices.IndexFunc(p.Args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
		if n > 0 && is(strings.ReplaceAll(p.Args[n], `\`, "/")) {
			p.Args = p.Args[n+1:]
			found = append(found, p)
		}
	}
	return found
}

// Innermost leaves out each process that is the parent of another in the list,
// as a launcher is of the process that does the work.
func Innermost(processes []adapter.Process) []adapter.Process {
	return slices.DeleteFunc(slices.Clone(processes), func(p adapter.Process) bool {
		return slices.ContainsFunc(processes, func(child adapter.Process) bool { return child.PPID == p.PID })
	})
}

// HasFlag reports whether args have one of the flags, alone or with "=" and a value, before any "--".
func HasFlag(args []string, flags ...string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}
