package discovery

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// SystemHost returns the real home folder, environment and process table. It
// looks at no process until the table is used.
//
// The table's Named leaves out other users' processes, whose files amp cannot
// read, unless amp runs as root. Its OpenFiles works on Linux only.
func SystemHost() (adapter.Host, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return adapter.Host{}, fmt.Errorf("find home folder: %w", err)
	}
	return adapter.Host{Home: home, Getenv: os.Getenv, Processes: newTable(systemKernel{})}, nil
}

// errGone is for a process that has exited, or that amp may not look at.
var errGone = errors.New("no such process")

// A kernel answers questions about processes, and remembers nothing.
type kernel interface {
	pids() ([]int32, error)
	// row is cheap, and fails with errGone.
	row(pid int) (row, error)
	// details costs several times as much, and is empty where it is refused.
	details(pid int) details
	usage(pid int) (usage, error)
}

// A row is a process without its Args. Its Name may be cut short, and its
// StartedAt moves with the clock where it has StartTicks.
type row struct {
	adapter.Process
	// cloned marks a fork that has started no program yet, and so still bears
	// its parent's name and arguments.
	cloned bool
	// reaped is the CPU time of the children that it has waited for, where known.
	reaped time.Duration
}

type details struct {
	args []string
	// foreign marks a process of another user.
	foreign bool
}

type usage struct {
	cpu    time.Duration
	memory uint64
}

// systemKernel is the real one. Its row is written per system, because gopsutil
// rounds start times to a second on Linux, runs ps to spot a zombie on macOS,
// and lists all processes to find one parent on Windows.
type systemKernel struct{}

// handle skips the reads that [process.NewProcess] makes. A number that no PID
// can be becomes one that no process has.
func handle(pid int) *process.Process {
	if pid <= 0 || pid > math.MaxInt32 {
		return &process.Process{Pid: -1}
	}
	return &process.Process{Pid: int32(pid)}
}

func (systemKernel) pids() ([]int32, error) { return process.Pids() }

func (systemKernel) details(pid int) details {
	p := handle(pid)
	var d details
	if me := os.Getuid(); me > 0 {
		owners, err := p.Uids()
		d.foreign = err == nil && !slices.Contains(owners, uint32(me))
	}
	if args, err := p.CmdlineSlice(); err == nil {
		d.args = args
	}
	return d
}

func (systemKernel) usage(pid int) (usage, error) {
	p := handle(pid)
	times, err := p.Times()
	if err != nil {
		return usage{}, fmt.Errorf("read CPU time of process %d: %w", pid, err)
	}
	memory, err := p.MemoryInfo()
	if err != nil {
		return usage{}, fmt.Errorf("read memory of process %d: %w", pid, err)
	}
	return usage{cpu: time.Duration((times.User + times.System) * float64(time.Second)), memory: memory.RSS}, nil
}

// Cwd implements [adapter.ProcessTable].
func (*table) Cwd(pid int) (string, error) {
	cwd, err := handle(pid).Cwd()
	if err != nil {
		return "", fmt.Errorf("read working directory of process %d: %w", pid, err)
	}
	return cwd, nil
}

// OpenFiles implements [adapter.ProcessTable].
func (*table) OpenFiles(pid int) ([]string, error) {
	// gopsutil cannot tell on macOS, and on Windows walks every handle there is.
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("list open files on %s: %w", runtime.GOOS, errors.ErrUnsupported)
	}
	files, err := handle(pid).OpenFiles()
	if err != nil {
		return nil, fmt.Errorf("list open files of process %d: %w", pid, err)
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths, nil
}
