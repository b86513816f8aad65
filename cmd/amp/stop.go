package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/discovery"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

const (
	stopTimeout = 30 * time.Second
	// exitGrace is how long stop waits for the process once the monitor has
	// ended. A program that embeds amp may live on.
	exitGrace = 2 * time.Second
)

func stopCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Stop the daemon",
		Long: "Stop the daemon, if it is running, and return once it is gone.\n\n" +
			"Agents under `amp run` depend on it, so stopping it then needs --force. Others are not affected.",
		Args: cobra.NoArgs,
	}
	force := cmd.Flags().Bool("force", false, "stop it although agents depend on it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := app.clientConfig()
		if err != nil {
			return err
		}
		return app.stop(cmd.Context(), app.target(cfg), *force)
	}
	return cmd
}

func (a *app) stop(ctx context.Context, target client.Target, force bool) error {
	daemon, err := target.Connect(ctx)
	if errors.Is(err, client.ErrNoDaemon) {
		a.printf("%v", err)
		return nil
	} else if err != nil {
		return err
	}
	pid := daemon.Health.PID
	if !daemon.Owned() {
		return fmt.Errorf("the amp on %s (pid %d) does not use data folder %s; stop it where it runs, or name its folder with --data-dir",
			daemon.Addr, pid, target.Dir)
	}
	if err := a.releaseDependents(target.Dir, force); err != nil {
		return err
	}
	if err := daemon.Shutdown(ctx, force); err != nil {
		return fmt.Errorf("stop amp (pid %d): %w", pid, err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, stopTimeout, fmt.Errorf("amp (pid %d) is still running after %s", pid, stopTimeout))
	defer cancel()
	err = poll(ctx, func() bool {
		successor, running := target.Dir.Running()
		return !target.Dir.Locked() || running && successor.PID != pid
	})
	if err != nil {
		return err
	}
	awaitExit(ctx, pid)
	a.printf("amp stopped (pid %d)", pid)
	return nil
}

// releaseDependents refuses while agents depend on the daemon. With force it
// tells their wrappers not to bring the daemon back.
func (a *app) releaseDependents(dir datadir.Dir, force bool) error {
	dependents := runs.Dir(dir.RunsDir()).Dependents()
	for _, run := range dependents {
		a.warnf("%s depends on the daemon", run)
	}
	switch {
	case force:
		return dir.NoteStop()
	case len(dependents) > 0:
		return errors.New("not stopped, since that would cut them off from their providers; end them first, or use --force")
	}
	return nil
}

func awaitExit(ctx context.Context, pid int) {
	host, err := discovery.SystemHost()
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, exitGrace)
	defer cancel()
	_ = poll(ctx, func() bool {
		_, alive := host.Processes.Find(pid)
		return !alive
	})
}
