package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/top"
)

func topCommand(app *app) *cobra.Command {
	options := top.Options{Output: app.stdout, Focus: func(ctx context.Context, i event.Instance) (string, error) {
		if app.hub != nil {
			return "", errors.New("a hub's agents have no terminal on this machine")
		}
		found, err := focus(ctx, i)
		return found.String(), err
	}}
	cmd := &cobra.Command{
		Use:   "top [WORD...]",
		Short: "Watch, halt and steer the running agents on one screen",
		Long: "Show the running agents live, those that need their user first, and halt, steer or go to one.\n" +
			"WORDs filter the list. Press ? for the keys.",
		Example: "  amp top\n  amp top --sort burn codex",
	}
	sorts := strings.Join(top.Sorts(), ", ")
	cmd.Flags().StringVar(&options.Sort, "sort", top.Sorts()[0], "start in this `order`: "+sorts)
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if !slices.Contains(top.Sorts(), options.Sort) {
			return usagef("unknown order %q; the orders are %s", options.Sort, sorts)
		}
		if !isTerminal(app.stdout) || os.Getenv("TERM") == "dumb" {
			return errors.New("top needs a terminal, which over SSH is `ssh -t`; `amp ls` and `amp events` print text")
		}
		_, target, err := app.connect(cmd.Context())
		if err != nil {
			return err
		}
		options.Connect, options.Filter = target.Connect, strings.Join(words, " ")
		return top.Run(cmd.Context(), options)
	}
	return cmd
}
