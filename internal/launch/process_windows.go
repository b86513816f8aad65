package launch

import (
	"os"
	"os/signal"
	"syscall"
)

// The console sends these to the command itself. Catching them keeps amp alive until it ends.
func relayedSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

// Wait returns once the command has ended.
func (p *Process) Wait() (Exit, error) {
	defer signal.Stop(p.signals)
	if err := p.cmd.Wait(); p.cmd.ProcessState == nil {
		return Exit{}, err
	}
	return Exit{Code: p.cmd.ProcessState.ExitCode()}, nil
}

// Raise does nothing: no process ends by a signal here.
func (Exit) Raise() {}
