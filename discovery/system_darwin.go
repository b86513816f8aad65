package discovery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// zombie is SZOMB in sys/proc.h.
const zombie = 5

func procInfo(pid int) (*unix.KinfoProc, error) {
	return unix.SysctlKinfoProc("kern.proc.pid", int(handle(pid).Pid))
}

func (systemKernel) row(pid int) (row, error) {
	info, err := procInfo(pid)
	// For a missing process the answer is empty, which x/sys reports as EIO.
	if errors.Is(err, unix.EIO) || errors.Is(err, unix.ESRCH) || err == nil && info.Proc.P_stat == zombie {
		return row{}, errGone
	}
	if err != nil {
		return row{}, fmt.Errorf("read status of process %d: %w", pid, err)
	}
	return row{Process: adapter.Process{
		PID:       pid,
		PPID:      int(info.Eproc.Ppid),
		Name:      unix.ByteSliceToString(info.Proc.P_comm[:]),
		StartedAt: time.Unix(info.Proc.P_starttime.Unix()),
	}}, nil
}

// terminalOf is the path of a process's controlling terminal, or empty.
func terminalOf(pid int) string {
	info, err := procInfo(pid)
	if err != nil || info.Eproc.Tdev == -1 {
		return ""
	}
	name := fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(info.Eproc.Tdev)))
	var device unix.Stat_t
	if unix.Stat(name, &device) != nil || device.Rdev != info.Eproc.Tdev {
		return ""
	}
	return name
}

// awaitExit reports false: here an exit is seen at the next scan.
func awaitExit(context.Context, int) bool { return false }
