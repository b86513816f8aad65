package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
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

const startTimeout = 30 * time.Second

var errNoListener = errors.New("server.enabled is off, so a daemon in the background could not be reached or stopped")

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
		return nil, false, errNoListener
	}
	return a.awaitDaemon(ctx, cfg, func() (*childDaemon, error) { return a.launch(cfg, flags) })
}

// awaitDaemon returns the data folder's daemon once it answers. It calls start if there is none.
func (a *app) awaitDaemon(ctx context.Context, cfg amp.Config, start func() (*childDaemon, error)) (daemon *client.Client, started bool, err error) {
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
			child, failure = start()
		default:
			failure = child.failure()
		}
		return failure != nil
	})
	if err := errors.Join(err, failure); err != nil {
		return nil, false, err
	}
	if child != nil && child.is(daemon.Health.PID) {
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
