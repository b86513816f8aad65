package discovery

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/agent-monitor-proxy/amp/adapter"
)

func (systemKernel) row(pid int) (row, error) {
	p := handle(pid)
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(p.Pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) || errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return row{}, errGone
	}
	if err != nil {
		return row{}, fmt.Errorf("open process %d: %w", pid, err)
	}
	defer func() { _ = windows.CloseHandle(h) }()
	// A process that has exited can be opened for as long as anyone holds it.
	if state, err := windows.WaitForSingleObject(h, 0); err == nil && state == windows.WAIT_OBJECT_0 {
		return row{}, errGone
	}

	var created, exited, system, user windows.Filetime
	var basic windows.PROCESS_BASIC_INFORMATION
	name, err := p.Name()
	err = errors.Join(err,
		windows.GetProcessTimes(h, &created, &exited, &system, &user),
		windows.NtQueryInformationProcess(h, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil))
	if err != nil {
		return row{}, fmt.Errorf("read status of process %d: %w", pid, err)
	}
	return row{Process: adapter.Process{
		PID:       pid,
		PPID:      int(basic.InheritedFromUniqueProcessId),
		Name:      name,
		StartedAt: time.Unix(0, created.Nanoseconds()),
	}}, nil
}

// terminalOf is empty: a console has no path.
func terminalOf(int) string { return "" }

// awaitExit reports false: here an exit is seen at the next scan.
func awaitExit(context.Context, int) bool { return false }
