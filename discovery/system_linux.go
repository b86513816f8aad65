package discovery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// clockTick is the unit of times in /proc, on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

// The fields of /proc/<pid>/stat, numbered as in proc_pid_stat(5).
const (
	statState        = 3
	statParent       = 4
	statFlags        = 9
	statReapedUser   = 16
	statReapedSystem = 17
	statStart        = 22
	statExitSignal   = 38
)

// forkedNoExec is the kernel's PF_FORKNOEXEC.
const forkedNoExec = 0x40

func (systemKernel) row(pid int) (row, error) {
	var buffer [1024]byte
	n, err := readOnce("/proc/"+strconv.Itoa(pid)+"/stat", buffer[:])
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ESRCH) || errors.Is(err, os.ErrPermission) {
		return row{}, errGone
	}
	if err != nil {
		return row{}, fmt.Errorf("read status of process %d: %w", pid, err)
	}
	var sinceBoot unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot); err != nil {
		return row{}, fmt.Errorf("read time since boot: %w", err)
	}
	boot := time.Now().Add(-time.Duration(sinceBoot.Nano())).Truncate(time.Millisecond)
	return parseStat(pid, buffer[:n], boot)
}

// readOnce takes three system calls, a third of those of [os.ReadFile].
func readOnce(name string, buffer []byte) (int, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	n, err := unix.Read(fd, buffer)
	return n, errors.Join(err, unix.Close(fd))
}

func parseStat(pid int, stat []byte, boot time.Time) (row, error) {
	// The name is in brackets, and may itself hold brackets and spaces.
	open, shut := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	var fields [statExitSignal + 1][]byte
	next := statState
	for field := range bytes.FieldsSeq(stat[shut+1:]) {
		if next == len(fields) {
			break
		}
		fields[next] = field
		next++
	}
	if open < 0 || shut < open || next < len(fields) {
		return row{}, fmt.Errorf("read status of process %d: too few fields", pid)
	}
	// /proc also answers for the id of a thread, which has no exit signal.
	if state := fields[statState][0]; state == 'Z' || state == 'X' || string(fields[statExitSignal]) == "-1" {
		return row{}, errGone
	}
	var numbers [statStart + 1]int64
	for _, i := range [...]int{statParent, statFlags, statReapedUser, statReapedSystem, statStart} {
		var err error
		if numbers[i], err = strconv.ParseInt(string(fields[i]), 10, 64); err != nil {
			return row{}, fmt.Errorf("read status of process %d: %w", pid, err)
		}
	}
	return row{
		Process: adapter.Process{
			PID:        pid,
			PPID:       int(numbers[statParent]),
			Name:       string(stat[open+1 : shut]),
			StartedAt:  boot.Add(time.Duration(numbers[statStart]) * clockTick),
			StartTicks: uint64(numbers[statStart]),
		},
		cloned: numbers[statFlags]&forkedNoExec != 0,
		reaped: time.Duration(numbers[statReapedUser]+numbers[statReapedSystem]) * clockTick,
	}, nil
}

// terminalOf is the path of a process's controlling terminal, or empty.
func terminalOf(pid int) string {
	name, err := handle(pid).Terminal()
	if err != nil || name == "" {
		return ""
	}
	return path.Join("/dev", name)
}

// awaitExit reports true as soon as a process has exited. It reports false when
// ctx is done, and at once before Linux 5.3. It waits in Go's poller, so it
// holds one descriptor and no thread.
func awaitExit(ctx context.Context, pid int) bool {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return errors.Is(err, unix.ESRCH)
	}
	// If this fails the poller refuses the file, and so does Read below.
	_ = unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "pidfd")
	defer func() { _ = file.Close() }()
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	return raw.Read(func(fd uintptr) bool {
		for {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			if !errors.Is(err, unix.EINTR) {
				return ready > 0
			}
		}
	}) == nil
}
