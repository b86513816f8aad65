package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/intercept"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/launch"
	"github.com/agent-monitor-proxy/amp/internal/runs"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// runStartTimeout is how long an agent is kept waiting for the daemon.
	runStartTimeout = 10 * time.Second
	// keepInterval is shorter than an agent's first pause before a retry.
	keepInterval = 400 * time.Millisecond
	// restartPause follows a restart that failed.
	restartPause = 2 * time.Second
)

// A supervisor keeps the daemon running for an agent that depends on it.
type supervisor struct {
	app    *app
	cfg    amp.Config
	daemon launch.Daemon
	// flags give a new daemon the ports and settings of the first.
	flags []string
	// problem is why the agent was last without the proxy, unless that was mended.
	problem error
}

// startSupervisor starts the daemon if need be, and fails unless that has a proxy.
func (a *app) startSupervisor(ctx context.Context, cfg amp.Config) (*supervisor, error) {
	if !cfg.Proxy.Enabled {
		return nil, errors.New("proxy.enabled is off")
	}
	dataDir, err := filepath.Abs(cfg.DataDir) // The agent's tools work in other folders.
	if err != nil {
		return nil, fmt.Errorf("find the data folder: %w", err)
	}
	dir := datadir.Dir(dataDir)
	ctx, cancel := context.WithTimeoutCause(ctx, runStartTimeout,
		fmt.Errorf("the daemon did not answer within %s; see %s", runStartTimeout, dir.LogPath()))
	defer cancel()
	if _, _, err := a.ensureDaemon(ctx, cfg); err != nil {
		return nil, err
	}
	running, _ := dir.Running()
	if running.ProxyAddr == "" {
		return nil, errors.New("the daemon has no proxy; `amp doctor` tells why")
	}

	s := &supervisor{
		app: &app{stdout: io.Discard, stderr: io.Discard, flags: a.flags}, cfg: cfg,
		flags: flagsToReplace(running),
		daemon: launch.Daemon{
			ProxyAddr: running.ProxyAddr, CAFile: filepath.Join(dir.CADir(), intercept.CAFile), Runs: runs.Dir(dir.RunsDir()),
		},
	}
	_ = s.daemon.Runs.Prune() // What is left is tried again next time.
	return s, nil
}

// run restarts the daemon whenever it is gone, until ctx is done. It prints nothing.
func (s *supervisor) run(ctx context.Context) {
	dir := datadir.Dir(s.cfg.DataDir)
	for timing.Sleep(ctx, keepInterval) == nil {
		if !s.look(dir) {
			continue
		}
		if _, _, err := s.app.ensureDaemon(ctx, s.cfg, s.flags...); err == nil {
			s.problem = nil
		} else if ctx.Err() == nil {
			s.problem = fmt.Errorf("the daemon ended, and could not be restarted: %w", err)
			_ = timing.Sleep(ctx, restartPause)
		}
	}
	s.look(dir)
}

// look brings problem up to date, and reports whether the daemon has died.
func (s *supervisor) look(dir datadir.Dir) (died bool) {
	switch running, announced := dir.Running(); {
	case announced && running.ProxyAddr == s.daemon.ProxyAddr:
		s.problem = nil
	case announced:
		s.problem = fmt.Errorf("the daemon was restarted with no proxy on %s, which the agent depends on", s.daemon.ProxyAddr)
	case dir.Locked(): // It is starting or stopping.
	case dir.Stopped():
		s.problem = errors.New("the daemon was stopped while the agent depended on it")
	default:
		return true
	}
	return false
}
