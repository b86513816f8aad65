package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/hookfile"
	"github.com/agent-monitor-proxy/amp/internal/launch"
)

func runCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run an agent with its traffic going through amp",
		Long: "Run an agent, or any program, with its provider's traffic going through amp. Only that process is set up.\n\n" +
			"The daemon is started if need be, and again if it dies. If that fails, the command runs directly.",
		Example: "  amp run -- claude\n  amp run --mode base-url -- codex exec 'Fix the tests'",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().SetInterspersed(false)
	mode := modeFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		mode, err := mode()
		if err != nil {
			return err
		}
		exit, err := app.runAgent(cmd.Context(), command, mode)
		if err != nil || exit.Code == 0 {
			return err
		}
		exit.Raise()
		return exitCode(exit.Code)
	}
	return cmd
}

func modeFlag(cmd *cobra.Command) func() (launch.Mode, error) {
	mode := cmd.Flags().String("mode", string(launch.Auto), "the `way` into amp: auto, proxy or base-url")
	return func() (launch.Mode, error) {
		if !slices.Contains([]launch.Mode{launch.Auto, launch.Proxy, launch.BaseURL}, launch.Mode(*mode)) {
			return "", usagef("--mode is %q; use auto, proxy or base-url", *mode)
		}
		return launch.Mode(*mode), nil
	}
}

func (a *app) runAgent(ctx context.Context, command []string, mode launch.Mode) (launch.Exit, error) {
	if _, err := exec.LookPath(command[0]); err != nil {
		return launch.Exit{}, a.cannotRun(err)
	}
	name, env := filepath.Base(command[0]), userEnv()
	setup, supervisor, err := a.setUpRun(ctx, command, mode)
	switch {
	case ctx.Err() != nil:
		return launch.Exit{}, ctx.Err()
	case err != nil:
		a.warnf("warning: %s runs directly, without amp's proxy: %s", name, oneLine(err.Error()))
	case setup != nil:
		defer setup.Close()
		command, env = setup.Command, env.With(setup.Env)
	}

	process, err := launch.Start(command, env)
	if err != nil {
		return launch.Exit{}, a.cannotRun(err)
	}
	if setup == nil {
		return process.Wait()
	}

	// The screen is now the agent's, and so is an interrupt. Warnings wait for its end.
	unsaved := setup.Started(process.PID())
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var keeping sync.WaitGroup
	keeping.Go(func() { supervisor.run(ctx) })
	exit, err := process.Wait()
	cancel()
	keeping.Wait()

	if problem := errors.Join(unsaved, supervisor.problem); problem != nil {
		a.warnf("warning: %s", oneLine(problem.Error()))
	} else if setup.Detaches {
		a.warnf("warning: %s now depends on the daemon, and nothing restarts that if it dies", name)
	} else if !setup.HadTraffic() {
		a.warnf("warning: no traffic of %s reached amp. If it called a model, it passed over the %s settings; try another --mode", name, setup.Mode)
	}
	return exit, err
}

// setUpRun returns no setup for a command that calls no model.
func (a *app) setUpRun(ctx context.Context, command []string, mode launch.Mode) (*launch.Setup, *supervisor, error) {
	cfg, err := a.clientConfig()
	if err != nil {
		return nil, nil, err
	}
	hooks, err := a.runHooks(cfg)
	if err != nil {
		return nil, nil, err
	}
	plan, err := newPlan(ctx, cfg, launch.Request{Command: command, Mode: mode, Hooks: hooks})
	if err != nil || !plan.CallsModel() {
		return nil, nil, err
	}
	supervisor, err := a.startSupervisor(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	setup, err := plan.Through(supervisor.daemon)
	if err != nil {
		return nil, nil, err
	}
	return setup, supervisor, nil
}

// runHooks is the hooks that `amp hooks install` would give each agent.
func (a *app) runHooks(cfg amp.Config) (map[string]adapter.OwnHooks, error) {
	program, err := stableExecutable()
	if err != nil {
		return nil, err
	}
	flags, err := a.bridgeFlags(cfg)
	if err != nil {
		return nil, err
	}
	all := map[string]adapter.OwnHooks{}
	for agent, settings := range hookSettings() {
		bridge := hookfile.Bridge{Program: program, Agent: agent, Flags: flags, Holding: settings.Holding, Format: settings.Format}
		all[agent] = adapter.OwnHooks{Entries: bridge.Entries(settings.Events), Recognises: bridge.Recognises}
	}
	return all, nil
}

// newPlan completes a request with this process's surroundings.
func newPlan(ctx context.Context, cfg amp.Config, request launch.Request) (*launch.Plan, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("find the working folder: %w", err)
	}
	request.Dir, request.Env, request.Adapters = dir, userEnv(), amp.Adapters(cfg)
	request.Home, _ = os.UserHomeDir() // With no home, the agent has no settings there either.
	return launch.NewPlan(ctx, request)
}

// userEnv is the environment without what an outer amp run or amp env put there.
func userEnv() launch.Env { return launch.ParseEnv(os.Environ()).WithoutAmp() }

// cannotRun explains err, and returns the status that a shell would.
func (a *app) cannotRun(err error) error {
	a.warnf("%v", err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitNotFound
	}
	return exitCannotRun
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
