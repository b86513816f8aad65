package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/launch"
)

// shellSettings is what env prints.
type shellSettings struct {
	Mode launch.Mode       `json:"mode"`
	Env  map[string]string `json:"env"`
	// Unset lists what an earlier amp env set, and this one does not.
	Unset []string `json:"unset,omitempty"`
	// Command is how to start the agent, where variables are not enough.
	Command []string `json:"command,omitempty"`
}

func envCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "env [AGENT]",
		Short: "Print the settings of `amp run` for a shell",
		Long: "Print the variables that send an agent's traffic, or any program's, through amp.\n\n" +
			"The daemon is started if need be, but nothing restarts it if it dies.",
		Example: `  eval "$(amp env)"`,
		Args:    cobra.MaximumNArgs(1),
	}
	mode, asJSON := modeFlag(cmd), jsonFlag(cmd)
	syntax := cmd.Flags().String("shell", "", "the `syntax`: sh, fish or powershell (default: that of $SHELL)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		mode, err := mode()
		if err != nil {
			return err
		}
		shell, err := chooseShell(*syntax)
		if err != nil {
			return err
		}
		cfg, err := app.clientConfig()
		if err != nil {
			return err
		}
		request := launch.Request{Mode: mode, Typed: true}
		if len(args) > 0 {
			if request.Command, err = programOf(cfg, args[0]); err != nil {
				return err
			}
		}
		plan, err := newPlan(cmd.Context(), cfg, request)
		if err != nil {
			return err
		}
		supervisor, err := app.startSupervisor(cmd.Context(), cfg)
		if err != nil {
			return err
		}
		setup, err := plan.Through(supervisor.daemon)
		if err != nil {
			return err
		}

		settings := settingsOf(setup)
		app.warnf("warning: programs with these settings depend on the daemon, and nothing keeps it alive for them; `amp run` does")
		if settings.Command != nil {
			app.warnf("variables are not enough for this agent; start it as: %s", shell.Join(settings.Command))
		}
		if *asJSON {
			return app.printJSON(settings)
		}
		for _, name := range settings.Unset {
			fmt.Fprintln(app.stdout, shell.Unset(name))
		}
		for _, name := range slices.Sorted(maps.Keys(settings.Env)) {
			fmt.Fprintln(app.stdout, shell.Set(name, settings.Env[name]))
		}
		return nil
	}
	return cmd
}

// settingsOf also takes back what an earlier amp env has left in this shell.
func settingsOf(setup *launch.Setup) shellSettings {
	settings := shellSettings{Mode: setup.Mode, Env: maps.Clone(setup.Env)}
	now, wanted := launch.ParseEnv(os.Environ()), userEnv().With(setup.Env)
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if value, kept := wanted[name]; !kept {
			settings.Unset = append(settings.Unset, name)
		} else if value != now[name] {
			settings.Env[name] = value
		}
	}
	if len(setup.Command) > 1 {
		settings.Command = setup.Command
	}
	return settings
}

func chooseShell(name string) (launch.Shell, error) {
	login := os.Getenv("SHELL")
	switch shell := launch.Shell(name); {
	case shell == launch.Sh || shell == launch.Fish || shell == launch.PowerShell:
		return shell, nil
	case name != "":
		return "", usagef("--shell is %q; use sh, fish or powershell", name)
	case filepath.Base(login) == "fish":
		return launch.Fish, nil
	case filepath.Base(login) == "pwsh" || login == "" && runtime.GOOS == "windows":
		return launch.PowerShell, nil
	}
	return launch.Sh, nil
}

// programOf finds an agent's command from its type or the command's name.
func programOf(cfg amp.Config, name string) ([]string, error) {
	var known []string
	for _, a := range amp.Adapters(cfg) {
		if launcher, ok := a.(adapter.Launcher); ok {
			programs := launcher.LaunchInfo().Programs
			if name == a.Identity().Type || slices.Contains(programs, name) {
				return programs[:1], nil
			}
			known = append(known, a.Identity().Type)
		}
	}
	return nil, usagef("unknown agent %q; name one of %s, or none for any program", name, strings.Join(known, ", "))
}
