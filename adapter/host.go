package adapter

import "time"

// Host is the machine as an adapter may see it. Adapters look nowhere else for
// the home folder, the environment or processes.
type Host struct {
	Home string
	// Getenv reads amp's own environment.
	Getenv    func(name string) string
	Processes ProcessTable
}

// A ProcessTable shows the running processes, zombies aside. It never reads
// their environment, and is safe for concurrent use.
type ProcessTable interface {
	// Named lists the processes whose Name is one of names. It answers from
	// the latest scan, and is cheap.
	Named(names ...string) []Process
	// Find looks at one process as it is now.
	Find(pid int) (Process, bool)
	// Children lists the processes that one has started, as they were at most
	// a quarter of a second ago.
	Children(pid int) []Process
	// Cwd is the working directory of a process.
	Cwd(pid int) (string, error)
	// OpenFiles lists the paths that a process has open. It is costly, and
	// fails with [errors.ErrUnsupported] where the system does not tell.
	OpenFiles(pid int) ([]string, error)
}

// A Process is one row of the process table. PID and StartedAt identify it,
// since PIDs are reused.
type Process struct {
	PID  int
	PPID int
	// Name is the program's short name, without ".exe".
	Name string
	Args []string
	// StartedAt can be out by a second, but is the same whenever it is read.
	StartedAt time.Time
	// StartTicks is, on Linux, the exact start in clock ticks since boot.
	// Elsewhere it is zero.
	StartTicks uint64
}

// Same reports whether p and q are readings of one process.
func (p Process) Same(q Process) bool {
	if p.StartTicks != 0 || q.StartTicks != 0 {
		return p.PID == q.PID && p.StartTicks == q.StartTicks
	}
	return p.PID == q.PID && p.StartedAt.Equal(q.StartedAt)
}
