package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/hookfile"
)

// A hookChange is what install or uninstall did, or would do, for one agent.
type hookChange struct {
	Agent   string   `json:"agent"`
	Path    string   `json:"path"`
	Changed bool     `json:"changed"`
	Events  []string `json:"events"`
	Command string   `json:"command,omitempty"`
	Advice  string   `json:"advice,omitempty"`
	Error   string   `json:"error,omitempty"`
}

// A hookJob is one run of install or uninstall.
type hookJob struct {
	install, dryRun bool
	bridge          hookfile.Bridge
}

func hooksCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hooks",
		Short: "Add amp's hooks to agents' settings, or remove them",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("say install or uninstall") },
	}
	cmd.AddCommand(
		hookJobCommand(app, hookJob{install: true}, "install", "Have these agents, or all that are set up here, report to amp"),
		hookJobCommand(app, hookJob{}, "uninstall", "Remove amp's hooks from these agents, or from all"),
	)
	return cmd
}

func hookJobCommand(app *app, job hookJob, name, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " [AGENT...]", Short: short, Long: short + ". Everything else in their settings stays as it is."}
	cmd.Flags().BoolVar(&job.dryRun, "dry-run", false, "say what would change, and write nothing")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if _, err := os.UserHomeDir(); err != nil {
			return err
		}
		settings := hookSettings()
		agents, err := job.agents(settings, args)
		if err != nil {
			return err
		}
		if job.bridge.Program, err = stableExecutable(); err != nil {
			return err
		}
		if job.install {
			if job.bridge.Flags, err = app.installedBridgeFlags(); err != nil {
				return err
			}
		}
		var changes []hookChange
		var failures error
		for _, agent := range agents {
			change, err := job.do(agent, settings[agent])
			if err != nil {
				change.Error, failures = err.Error(), errors.Join(failures, err)
			} else if !*asJSON {
				job.print(app, change)
			}
			changes = append(changes, change)
		}
		if *asJSON {
			return errors.Join(app.printJSON(changes), failures)
		}
		return failures
	}
	return cmd
}

// hookSettings has every agent whose hooks amp can install, enabled or not, by type.
func hookSettings() map[string]adapter.HookSettings {
	home, _ := os.UserHomeDir() // The bridge needs none, and the others have checked.
	all := map[string]adapter.HookSettings{}
	for _, a := range amp.Adapters(amp.DefaultConfig()) {
		if installer, ok := a.(adapter.HookInstaller); ok {
			all[a.Identity().Type] = installer.HookSettings(adapter.Host{Home: home, Getenv: os.Getenv})
		}
	}
	return all
}

func (j hookJob) agents(settings map[string]adapter.HookSettings, named []string) ([]string, error) {
	known := slices.Sorted(maps.Keys(settings))
	list := strings.Join(known, ", ")
	for _, agent := range named {
		if !slices.Contains(known, agent) {
			return nil, usagef("amp has no hooks for %q; it has them for %s", agent, list)
		}
	}
	chosen := slices.DeleteFunc(known, func(agent string) bool {
		if len(named) > 0 {
			return !slices.Contains(named, agent)
		}
		_, err := os.Stat(filepath.Dir(settings[agent].Path))
		return j.install && err != nil
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("found no agent's settings folder; name one of %s to make it", list)
	}
	return chosen, nil
}

func (j hookJob) do(agent string, settings adapter.HookSettings) (hookChange, error) {
	j.bridge.Agent, j.bridge.Holding, j.bridge.Format = agent, settings.Holding, settings.Format
	change := hookChange{Agent: agent, Path: settings.Path, Events: []string{}}
	var edit hookfile.Edit
	var err error
	if j.install {
		edit, err = hookfile.Install(settings.Path, j.bridge, settings.Events)
	} else {
		edit, err = hookfile.Uninstall(settings.Path, j.bridge)
	}
	if err == nil && !j.dryRun {
		err = edit.Apply()
	}
	if err != nil {
		return change, err
	}
	change.Changed, change.Events = len(edit.Events) > 0, append(change.Events, edit.Events...)
	if j.install {
		change.Command, change.Advice = j.bridge.Command(), settings.Advice
		if edit.IsOn(settings.OffSwitch) {
			change.Advice = fmt.Sprintf("No hook runs while %q is true in that file.", settings.OffSwitch)
		}
	}
	return change, nil
}

func (j hookJob) print(app *app, c hookChange) {
	did, would, already := "removed amp's hooks from", "would remove amp's hooks from", "none of amp's hooks are in"
	if j.install {
		did, would, already = "installed amp's hooks in", "would install amp's hooks in", "amp's hooks are already in"
	}
	switch {
	case !c.Changed:
		app.printf("%s: %s %s", c.Agent, already, c.Path)
	case !j.dryRun:
		app.printf("%s: %s %s", c.Agent, did, c.Path)
	default:
		app.printf("%s: %s %s", c.Agent, would, c.Path)
		app.printf("  events:  %s", strings.Join(c.Events, ", "))
		if j.install {
			app.printf("  command: %s", c.Command)
		}
	}
	if c.Advice != "" {
		app.printf("  %s", c.Advice)
	}
}

// stableExecutable prefers amp's name on the PATH to the file behind it, which
// a package manager moves with each version.
func stableExecutable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find amp's own path: %w", err)
	}
	onPath, _ := exec.LookPath("amp") // empty unless found, and then it is no file
	selfInfo, _ := os.Stat(self)
	if info, err := os.Stat(onPath); err == nil && filepath.IsAbs(onPath) && os.SameFile(info, selfInfo) {
		return onPath, nil
	}
	return self, nil
}

// installedBridgeFlags also keep the bridge to the port that was asked for.
func (a *app) installedBridgeFlags() ([]string, error) {
	cfg, err := a.clientConfig()
	if err != nil {
		return nil, err
	}
	flags, err := a.bridgeFlags(cfg)
	if a.target(cfg).OnlyAddr {
		flags = append(flags, "--port", a.flags.Lookup("port").Value.String())
	}
	return flags, err
}

// bridgeFlags lead the bridge to this command's daemon from any folder, in an
// agent that lacks this command's flags and AMP_DATADIR.
func (a *app) bridgeFlags(cfg amp.Config) ([]string, error) {
	var flags []string
	for _, flag := range []struct {
		name, path string
		needed     bool
	}{
		{"--config", a.configFile(), a.flags.Changed("config")},
		{"--data-dir", cfg.DataDir, cfg.DataDir != a.defaultConfig().DataDir},
	} {
		if !flag.needed {
			continue
		}
		path, err := filepath.Abs(flag.path)
		if err != nil {
			return nil, fmt.Errorf("resolve %s: %w", flag.name, err)
		}
		flags = append(flags, flag.name, path)
	}
	return flags, nil
}
