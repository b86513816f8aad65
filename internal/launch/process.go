package launch

import (
	"os"
	"os/exec"
	"os/signal"
)

// A Process is a command that has this process's terminal and signals.
type Process struct {
	cmd     *exec.Cmd
	signals chan os.Signal
}

// An Exit is how a process ended.
type Exit struct {
	// Code is 128 plus Signal if that is not zero, as in a shell.
	Code   int
	Signal int
}

// Start runs a command. Signals are held for it until [Process.Wait].
func Start(command []string, env Env) (*Process, error) {
	p := &Process{cmd: exec.Command(command[0], command[1:]...), signals: make(chan os.Signal, 16)}
	p.cmd.Env, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = env.List(), os.Stdin, os.Stdout, os.Stderr
	for _, sig := range relayedSignals() {
		if !signal.Ignored(sig) { // What nohup ignores, the command is to ignore too.
			signal.Notify(p.signals, sig)
		}
	}
	if err := p.cmd.Start(); err != nil {
		signal.Stop(p.signals)
		return nil, err
	}
	return p, nil
}

// PID is the command's.
func (p *Process) PID() int { return p.cmd.Process.Pid }
