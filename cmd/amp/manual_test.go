package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/settings"
)

// commandTree includes what cobra adds only when it runs.
func commandTree() *cobra.Command {
	root := rootCommand(&app{stdout: io.Discard, stderr: io.Discard})
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}

var (
	// ampCall finds the arguments where amp stands as a command, and not as a name given to another.
	ampCall    = regexp.MustCompile(`(?m)(?:^|[(&;|] ?|-- |amp-1 )amp ([^\n|&;)#<>]*)`)
	quotedText = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	commandish = regexp.MustCompile(`^[a-z-]+$`)
)

// checkCall refuses a command or flag that amp lacks. Values may be placeholders, so they pass.
func checkCall(root *cobra.Command, arguments string) error {
	command := root
	words := strings.Fields(quotedText.ReplaceAllString(arguments, "TEXT"))
	for i := 0; i < len(words) && words[i] != "--"; i++ {
		word := strings.Trim(words[i], "[]")
		if len(word) > 1 && word[0] == '-' {
			command.InitDefaultHelpFlag()
			name, _, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
			flag := command.Flag(name)
			if len(name) == 1 {
				flag = command.Flags().ShorthandLookup(name)
			}
			if flag == nil {
				return fmt.Errorf("%s has no %s", command.CommandPath(), word)
			}
			if flag.NoOptDefVal == "" && !hasValue {
				i++
			}
			continue
		}
		if at := slices.IndexFunc(command.Commands(), func(c *cobra.Command) bool { return c.Name() == word }); at >= 0 {
			command = command.Commands()[at]
		} else if commandish.MatchString(word) && (command == root || command.HasSubCommands() && command.ValidateArgs([]string{word}) != nil) {
			return fmt.Errorf("%s has no command %s", command.CommandPath(), word)
		}
	}
	return nil
}

func TestManualUsesCommandsAndFlagsThatExist(t *testing.T) {
	root := commandTree()
	for _, wrong := range []string{"lst", "ls --wide", "usage --by day -z", "projects drop"} {
		if checkCall(root, wrong) == nil {
			t.Fatalf("the check passes amp %s", wrong)
		}
	}
	for name, page := range readManual(t) {
		for _, code := range slices.Concat(page.spans, page.blocks["sh"]) {
			for _, call := range ampCall.FindAllStringSubmatch(code, -1) {
				if err := checkCall(root, call[1]); err != nil {
					t.Errorf("%s: amp %s: %v", name, call[1], err)
				}
			}
		}
	}
}

func TestManualHasEveryCommandAndFlag(t *testing.T) {
	pages := readManual(t)
	var code []string
	for _, page := range pages {
		code = slices.Concat(code, page.spans, page.blocks["sh"])
	}
	words := strings.FieldsFunc(strings.Join(code, " "), func(r rune) bool { return strings.ContainsRune(" \n[]=", r) })
	index := strings.Join(pages["docs/commands.md"].spans, " ") + " "

	root := commandTree()
	for _, command := range root.Commands() {
		if command.IsAvailableCommand() && !strings.Contains(index, command.CommandPath()+" ") {
			t.Errorf("docs/commands.md lacks %s", command.CommandPath())
		}
	}
	for queue := []*cobra.Command{root}; len(queue) > 0; queue = queue[1:] {
		command := queue[0]
		if command.Hidden || command.Name() == "completion" { // Its flags are cobra's own.
			continue
		}
		queue = append(queue, command.Commands()...)
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !slices.Contains(words, "--"+flag.Name) {
				t.Errorf("no page has --%s of %s", flag.Name, command.CommandPath())
			}
		})
	}
}

func TestManualSettingsLoad(t *testing.T) {
	notSettings := []string{"docs/prices.md", "docs/metrics.md"}
	home := t.TempDir()
	file := filepath.Join(home, "config.yaml")
	for name, page := range readManual(t) {
		if slices.Contains(notSettings, name) {
			continue
		}
		for _, block := range page.blocks["yaml"] {
			if err := os.WriteFile(file, []byte(block), 0o600); err != nil {
				t.Fatal(err)
			}
			cfg, err := settings.Load(amp.DefaultConfig(), settings.Sources{File: file, Home: home})
			if err == nil {
				cfg.DataDir = home
				err = cfg.Validate()
			}
			if err != nil {
				t.Errorf("%s: %v, in\n%s", name, err, block)
			}
		}
	}
}
