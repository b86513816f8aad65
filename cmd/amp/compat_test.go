package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/compat"
)

const promised = "../../internal/compat/testdata"

func TestCompatibleCommandLine(t *testing.T) {
	s := compat.Surface{}
	addCommand(s, rootCommand(&app{stdout: io.Discard, stderr: io.Discard}))
	for meaning, code := range map[string]exitCode{
		"failure": exitFailure, "usage": exitUsage, "no daemon": exitNoDaemon, "turn failed": exitTurnFailed, "agent exited": exitAgentExited,
		"timeout": exitTimeout, "cannot run": exitCannotRun, "not found": exitNotFound, "interrupted": exitInterrupted,
	} {
		s.Promise("exit %d is %s", int(code), meaning)
	}
	s.Hold(t, filepath.Join(promised, "commands.txt"))
}

// addCommand tells hidden flags too: a running amp passes them to a newer one.
func addCommand(s compat.Surface, command *cobra.Command) {
	name := command.CommandPath()
	s.Promise("%s", name)
	for _, alias := range command.Aliases {
		s.Promise("%s is also %s", name, alias)
	}
	addFlag := func(flag *pflag.Flag) {
		s.Promise("%s --%s %s defaults to %q", name, flag.Name, flag.Value.Type(), flag.DefValue)
		if flag.Shorthand != "" {
			s.Promise("%s --%s is also -%s", name, flag.Name, flag.Shorthand)
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			s.Demand(name, "--%s", flag.Name)
		}
	}
	command.LocalFlags().VisitAll(addFlag)
	command.InheritedFlags().VisitAll(addFlag)
	for _, sub := range command.Commands() {
		addCommand(s, sub)
	}
}

func TestCompatibleLastSettings(t *testing.T) {
	if release := compat.Release(); release != "" {
		t.Run("write", func(t *testing.T) {
			t.Chdir(filepath.Join(promised, "stored", release))
			cfg := amp.DefaultConfig()
			cfg.DataDir, cfg.Proxy.Upstreams["openai"], cfg.Proxy.Chain = ".", "https://llm.example", "http://proxy.example"
			cfg.Notify.Webhooks = []amp.WebhookConfig{{URL: "https://ntfy.example/agents", Format: "ntfy"}}
			if err := saveLastConfig(cfg); err != nil {
				t.Fatal(err)
			}
		})
	}
	releases, _ := filepath.Glob(filepath.Join(promised, "stored", "*"))
	if len(releases) == 0 {
		t.Fatal("no release has stored files")
	}
	for _, folder := range releases {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Chdir(folder)
			now := amp.DefaultConfig()
			now.DataDir = "."
			last, err := lastConfig(now)
			if err == nil {
				err = last.Validate()
			}
			if err != nil {
				t.Fatal(err)
			}
			written, _ := os.ReadFile(lastConfigPath(".")) // It was just read.
			read, _ := json.Marshal(last)
			if breaks := compat.Values(t, read).Breaks(compat.Values(t, written)); len(breaks) > 0 {
				t.Errorf("a restart would lose settings: %q", breaks)
			}
		})
	}
}
