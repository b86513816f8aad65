package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

const (
	startTimeout = 30 * time.Second
	// maxLogBytes is the size past which start sets the log aside.
	maxLogBytes = 8 << 20
)

func startCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start the daemon in the background",
		Long:  "Start the daemon in the background, unless it is running, and return once it answers.",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := app.loadConfig()
		if err != nil {
			return err
		}
		daemon, started, err := app.ensureDaemon(cmd.Context(), cfg)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(struct {
				daemonStatus
				Started bool `json:"started"`
			}{statusOf(daemon, app.target(cfg)), started})
		case started:
			app.printf("amp started on %s (pid %d)", daemon.URL(), daemon.Health.PID)
		default:
			app.printf("amp is already running on %s (pid %d)", daemon.URL(), daemon.Health.PID)
		}
		return nil
	}
	return cmd
}

// ensureDaemon returns the data folder's daemon, which it starts if need be,
// with flags after the caller's.
func (a *app) ensureDaemon(ctx context.Context, cfg amp.Config, flags ...string) (daemon *client.Client, started bool, err error) {
	if !cfg.Server.Enabled {
		return nil, false, errors.New("server.enabled is off, so a daemon in the background could not be reached or stopped")
	}
	dir := datadir.Dir(cfg.DataDir)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("the daemon did not answer within %s; see %s", startTimeout, dir.LogPath()))
	defer cancel()

	var child *childDaemon
	var failure error
	err = poll(ctx, func() bool {
		if _, running := dir.Running(); running {
			daemon, _ = client.Target{Dir: dir}.Connect(ctx)
			return daemon != nil && daemon.Owned()
		}
		switch {
		case dir.Locked(): // A daemon, the child or another, is starting or stopping.
		case child == nil:
			child, failure = a.spawn(dir, flags)
		default:
			failure = child.failure()
		}
		return failure != nil
	})
	if err := errors.Join(err, failure); err != nil {
		return nil, false, err
	}
	if child != nil && child.pid == daemon.Health.PID {
		return daemon, true, nil
	}

	if a.target(cfg).OnlyAddr && !strings.HasSuffix(daemon.Addr, fmt.Sprintf(":%d", cfg.Server.Port)) {
		return nil, false, fmt.Errorf("amp is already running on %s (pid %d), not on port %d; run `amp stop` first, or give a second one its own --data-dir",
			daemon.Addr, daemon.Health.PID, cfg.Server.Port)
	}
	for _, problem := range unseenRoots(cfg) {
		a.warnf("warning: %s. %s", problem.Message, problem.Advice)
	}
	return daemon, false, nil
}

// A childDaemon is a daemon that this command has started.
type childDaemon struct {
	pid    int
	exited chan error
	// Its output is in the log at logPath, from logOffset on.
	logPath   string
	logOffset int64
}

// spawn runs amp again, detached, with the caller's flags and environment.
func (a *app) spawn(dir datadir.Dir, flags []string) (*childDaemon, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find amp's own program: %w", err)
	}
	if info, err := os.Stat(dir.LogPath()); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(dir.LogPath(), dir.LogPath()+".old") // A long log is no reason not to start.
	}
	log, err := dir.OpenLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	offset, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, fmt.Errorf("open log: %w", err)
	}

	cmd := exec.Command(program)
	for _, flag := range a.givenFlags() {
		cmd.Args = append(cmd.Args, "--"+flag.Name+"="+flag.Value.String())
	}
	cmd.Args, cmd.Env = append(cmd.Args, flags...), userEnv().List()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, detached()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start daemon: %w", err)
	}
	child := &childDaemon{pid: cmd.Process.Pid, exited: make(chan error, 1), logPath: dir.LogPath(), logOffset: offset}
	go func() { child.exited <- cmd.Wait() }()
	return child, nil
}

// failure is nil while the child lives, and then the reason that it gave.
func (c *childDaemon) failure() error {
	var status error
	select {
	case status = <-c.exited:
	default:
		return nil
	}
	log, _ := os.ReadFile(c.logPath)
	var reasons []string
	for line := range strings.Lines(string(log[min(c.logOffset, int64(len(log))):])) {
		if reason, ok := strings.CutPrefix(line, "amp: "); ok {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) == 0 {
		return errors.Join(fmt.Errorf("the daemon ended as it started; see %s", c.logPath), status)
	}
	return fmt.Errorf("the daemon could not start: %s", strings.Join(slices.Compact(reasons), ""))
}

// unseenRoots tells of agents' folders that this command's environment names
// and the running daemon's does not.
func unseenRoots(cfg amp.Config) (problems []adapter.Finding) {
	daemon, _ := datadir.Dir(cfg.DataDir).Running()
	var configured []string
	for _, agent := range cfg.Adapters {
		configured = append(configured, agent.Roots...)
	}
	for _, name := range slices.Sorted(maps.Keys(daemon.RootVariables)) {
		ours := os.Getenv(name)
		root := filepath.Clean(ours)
		if ours == "" || root == filepath.Clean(daemon.RootVariables[name]) || slices.Contains(configured, root) {
			continue
		}
		problems = append(problems, adapter.Finding{
			Subject: "daemon", Problem: true,
			Message: fmt.Sprintf("the running daemon was not started with %s=%s, so it may miss agents there", name, ours),
			Advice:  "Restart it from this shell: amp stop && amp start",
		})
	}
	return problems
}
