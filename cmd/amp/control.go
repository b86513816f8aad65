package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

// maxHintInput bounds what is read from standard input. The daemon's limit on a hint is lower.
const maxHintInput = 128 << 10

func haltCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "halt ID",
		Short: "Hold an agent at its next step",
		Long: "Hold an agent and its subagents at their next step, until `amp resume` or `amp steer`.\n" +
			"A reply or a tool that is already running is not cut off.\n\n" +
			"The agent's requests or hooks have to reach amp: see `amp run` and `amp hooks install`.",
		Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return app.control(cmd.Context(), args[0], event.ActionHalt, "", *asJSON)
	}
	return cmd
}

func resumeCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "resume ID", Short: "Let a halted agent go on", Args: cobra.ExactArgs(1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return app.control(cmd.Context(), args[0], event.ActionResume, "", *asJSON)
	}
	return cmd
}

func steerCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "steer ID TEXT...",
		Short: "Give an agent a hint, and let it go on",
		Long: "Give an agent a hint, which goes to its model with its next step. A halted agent goes on.\n\n" +
			"With - for TEXT, the hint is read from standard input. Put -- before a hint with a word that starts with a dash.",
		Example: "  amp steer 4242 \"there is no Makefile\"\n  amp steer 4242 - < hint.txt",
		Args:    cobra.MinimumNArgs(2),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hint, err := readHint(args[1:], cmd.InOrStdin())
		if err != nil {
			return err
		}
		return app.control(cmd.Context(), args[0], event.ActionSteer, hint, *asJSON)
	}
	return cmd
}

func readHint(words []string, stdin io.Reader) (string, error) {
	hint := strings.Join(words, " ")
	if hint == "-" {
		text, err := io.ReadAll(io.LimitReader(stdin, maxHintInput+1))
		if err != nil {
			return "", fmt.Errorf("read the hint: %w", err)
		} else if len(text) > maxHintInput {
			return "", fmt.Errorf("the hint is too long: standard input has more than %d KiB", maxHintInput>>10)
		}
		hint = strings.Trim(strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r\n", "\n"), "\n")
	}
	switch {
	case strings.TrimSpace(hint) == "":
		return "", usagef("the hint is empty; `amp resume` lets an agent go on without one")
	case !utf8.ValidString(hint):
		return "", usagef("the hint is not UTF-8 text")
	}
	return hint, nil
}

func (a *app) control(ctx context.Context, name string, action event.Action, hint string, asJSON bool) error {
	daemon, before, err := a.findRunning(ctx, name)
	if err != nil {
		return err
	}
	after, err := daemon.Control(ctx, before.ID, action, hint)
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", action, before.ID, err)
	}
	if asJSON {
		return a.printJSON(after)
	}
	a.printf("%s", display.Control(action, before))
	return nil
}
