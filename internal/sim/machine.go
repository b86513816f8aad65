// Package sim is a pretend machine with pretend agents, for the demo, the
// conformance kit and benchmarks. Files are real; processes are not.
package sim

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// firstPID is above any PID that Linux or macOS gives out, so that a pretend
// one never names a real process.
const firstPID = 5_000_001

// A Machine is a home folder and a process table in memory. It is safe for
// concurrent use.
type Machine struct {
	// Skew is how far ahead the clock of its agents is. Set it while none is at work.
	Skew time.Duration

	home string

	mu        sync.Mutex
	spawned   int
	processes map[int]*process
}

type process struct {
	adapter.Process
	cwd  string
	open []string
}

// NewMachine returns a machine with no processes.
func NewMachine(home string) *Machine {
	return &Machine{home: home, processes: map[int]*process{}}
}

// Now is the time that agents write.
func (m *Machine) Now() time.Time { return time.Now().Add(m.Skew) }

// Host is the machine as adapters see it. Its environment is empty.
func (m *Machine) Host() adapter.Host {
	return adapter.Host{Home: m.home, Getenv: func(string) string { return "" }, Processes: m}
}

// Spawn adds a process, in place of any with its PID. It fills in PID,
// StartedAt and StartTicks where they are zero.
func (m *Machine) Spawn(p adapter.Process, cwd string) adapter.Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	p.PID = cmp.Or(p.PID, firstPID+m.spawned)
	m.spawned++
	p.StartTicks = cmp.Or(p.StartTicks, uint64(m.spawned)*100)
	if p.StartedAt.IsZero() {
		// Agents stamp their files in milliseconds, and never before their start.
		p.StartedAt = m.Now().Truncate(time.Millisecond)
	}
	m.processes[p.PID] = &process{Process: p, cwd: cwd}
	return p
}

// SetOpenFiles replaces the paths that a running process has open.
func (m *Machine) SetOpenFiles(pid int, paths ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p, running := m.processes[pid]; running {
		p.open = slices.Clone(paths)
	}
}

// Kill ends a process, and leaves its files as they are.
func (m *Machine) Kill(pid int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.processes, pid)
}

// Named implements [adapter.ProcessTable], in the order of PIDs.
func (m *Machine) Named(names ...string) []adapter.Process {
	return m.matching(func(p *process) bool { return slices.Contains(names, p.Name) })
}

// Children implements [adapter.ProcessTable].
func (m *Machine) Children(pid int) []adapter.Process {
	return m.matching(func(p *process) bool { return p.PPID == pid })
}

func (m *Machine) matching(matches func(*process) bool) []adapter.Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	var found []adapter.Process
	for _, p := range m.processes {
		if matches(p) {
			found = append(found, p.Process)
		}
	}
	slices.SortFunc(found, func(a, b adapter.Process) int { return cmp.Compare(a.PID, b.PID) })
	return found
}

// Find implements [adapter.ProcessTable].
func (m *Machine) Find(pid int) (adapter.Process, bool) {
	p, err := m.lookup(pid)
	return p.Process, err == nil
}

// Cwd implements [adapter.ProcessTable].
func (m *Machine) Cwd(pid int) (string, error) {
	p, err := m.lookup(pid)
	return p.cwd, err
}

// OpenFiles implements [adapter.ProcessTable].
func (m *Machine) OpenFiles(pid int) ([]string, error) {
	p, err := m.lookup(pid)
	return slices.Clone(p.open), err
}

func (m *Machine) lookup(pid int) (process, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p, running := m.processes[pid]
	if !running {
		return process{}, fmt.Errorf("look at process %d: %w", pid, os.ErrProcessDone)
	}
	return *p, nil
}
