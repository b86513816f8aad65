package main

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestChoicesOfferedAreThoseInEachFlagsHelp(t *testing.T) {
	unused := map[string]bool{}
	for name := range flagChoices {
		unused[name] = true
	}
	list := regexp.MustCompile(`: ([\w-]+(?:, [\w-]+)* or [\w-]+)`)
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			name := cmd.Name() + " " + flag.Name
			if flagChoices[name] == "" {
				name = flag.Name
			}
			delete(unused, name)
			offered := strings.Fields(flagChoices[name])
			for _, word := range offered {
				if !strings.Contains(flag.Usage, word) {
					t.Errorf("%s --%s offers %q, which its help lacks", cmd.Name(), flag.Name, word)
				}
			}
			if listed := list.FindStringSubmatch(flag.Usage); listed != nil {
				if words := regexp.MustCompile(`, | or `).Split(listed[1], -1); !slices.Equal(words, offered) {
					t.Errorf("%s --%s offers %q, and its help has %q", cmd.Name(), flag.Name, offered, words)
				}
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(rootCommand(&app{stdout: io.Discard, stderr: io.Discard}))
	if len(unused) > 0 {
		t.Errorf("no command has the flags %v", unused)
	}
}

func TestOnlyPlainWordsAreOffered(t *testing.T) {
	cmd := new(cobra.Command)
	cmd.SetContext(t.Context())
	got, _ := new(app).offer(func(context.Context, []string) []string {
		return []string{"$(date)", "`date`", "a b", "a\nb", "", "trace-é@x\ttwo\nlines \x1b[2J"}
	})(cmd, nil, "")
	if len(got) != 1 || !strings.HasPrefix(got[0], "trace-é@x\ttwo lines ") || strings.Contains(got[0], "\x1b") {
		t.Errorf("got %q", got)
	}
}
