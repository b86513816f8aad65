//go:build unix

package launch

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func relayedSignals() []os.Signal {
	return []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTSTP, unix.SIGCONT,
	}
}

// Wait passes signals on until the command has ended. When the command is
// suspended so is this process, which is the one that the shell watches.
func (p *Process) Wait() (Exit, error) {
	var relay sync.WaitGroup
	relay.Go(p.relay)
	defer func() {
		signal.Stop(p.signals)
		close(p.signals)
		relay.Wait()
		_ = p.cmd.Process.Release()
	}()
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(p.PID(), &status, unix.WUNTRACED, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return Exit{}, fmt.Errorf("wait for %s: %w", p.cmd.Args[0], err)
		case status.Exited():
			return Exit{Code: status.ExitStatus()}, nil
		case status.Signaled():
			return Exit{Code: 128 + int(status.Signal()), Signal: int(status.Signal())}, nil
		case status.StopSignal() != unix.SIGTTIN && status.StopSignal() != unix.SIGTTOU && inForeground():
			// Those two stop the whole job by themselves.
			_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
		}
	}
}

func (p *Process) relay() {
	for sig := range p.signals {
		// The terminal sends a key's signal to the whole job. To an agent, a
		// second Ctrl-C means to quit.
		if isKey := sig == unix.SIGINT || sig == unix.SIGQUIT || sig == unix.SIGTSTP; !isKey || !inForeground() {
			_ = p.cmd.Process.Signal(sig)
		}
	}
}

// inForeground reports whether this process belongs to its terminal's current job.
func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(terminal) }()
	group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// Raise ends this process by the signal that ended the command, if one did. A
// shell's loop, for one, stops only if its command died of the interrupt.
func (e Exit) Raise() {
	if e.Signal != 0 {
		// Go's runtime answers many signals with a stack trace, or not at all.
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", e.Signal, e.Code)}, nil)
	}
}
