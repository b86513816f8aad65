package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

// A childDaemon is a daemon that this command has started.
type childDaemon struct {
	// pid and exited are zero if the system runs it as the service.
	pid    int
	exited chan error
	// Its output is in dir's log, from logOffset on.
	dir       datadir.Dir
	logOffset int64
}

// expectDaemon notes where the output of dir's next daemon will begin.
func expectDaemon(dir datadir.Dir) (*childDaemon, error) {
	log, err := dir.OpenLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	offset, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, fmt.Errorf("open log: %w", err)
	}
	return &childDaemon{dir: dir, logOffset: offset}, nil
}

// launch starts the service, if that is the daemon which the caller asks for, and else one of its own.
func (a *app) launch(cfg amp.Config, flags []string) (*childDaemon, error) {
	dir := datadir.Dir(cfg.DataDir)
	installed, err := loadServiceSetup(serviceFile())
	if err != nil || installed.DataDir != cfg.DataDir || len(flags) > 0 {
		return a.spawn(dir, flags)
	}
	if wanted, err := a.serviceSetup(cfg); err != nil || !installed.covers(wanted) {
		a.warnf("warning: the service lacks this command's flags or variables, so the daemon starts outside it; `amp service install` gives it them")
		return a.spawn(dir, flags)
	}
	child, err := startService(dir)
	if err != nil {
		a.warnf("warning: %v, so the daemon starts outside it", err)
		return a.spawn(dir, flags)
	}
	return child, nil
}

// spawn runs amp again, detached, with the caller's flags and environment.
func (a *app) spawn(dir datadir.Dir, flags []string) (*childDaemon, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find amp's own program: %w", err)
	}
	child, err := expectDaemon(dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "--"+backgroundFlag+"="+string(dir))
	for _, flag := range a.givenFlags() {
		cmd.Args = append(cmd.Args, "--"+flag.Name+"="+flag.Value.String())
	}
	cmd.Args, cmd.Env, cmd.SysProcAttr = append(cmd.Args, flags...), userEnv().List(), detached()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start daemon: %w", err)
	}
	child.pid, child.exited = cmd.Process.Pid, make(chan error, 1)
	go func() { child.exited <- cmd.Wait() }()
	return child, nil
}

// is reports whether the daemon that answers is this one.
func (c *childDaemon) is(pid int) bool { return c.pid == pid || c.exited == nil }

// failure is nil while the child lives, and then the reason that it gave.
func (c *childDaemon) failure() error {
	if c.exited == nil {
		return c.reason()
	}
	select {
	case status := <-c.exited:
		if reason := c.reason(); reason != nil {
			return reason
		}
		return errors.Join(fmt.Errorf("the daemon ended as it started; see %s and %s", c.dir.LogPath(), c.dir.CrashPath()), status)
	default:
		return nil
	}
}

func (c *childDaemon) reason() error {
	log, _ := os.ReadFile(c.dir.LogPath())
	if c.logOffset <= int64(len(log)) { // If not, it has been rotated.
		log = log[c.logOffset:]
	}
	var reasons []string
	for line := range strings.Lines(string(log)) {
		if reason, ok := strings.CutPrefix(line, "amp: "); ok {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return fmt.Errorf("the daemon could not start: %s", strings.TrimSpace(strings.Join(slices.Compact(reasons), "")))
}
