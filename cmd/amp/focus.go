package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const tmuxTimeout = 5 * time.Second

// A seat is where an instance's user sits, and how far focus got to it.
type seat struct {
	ID string `json:"id"`
	event.Terminal
	// Pane is tmux's id of the pane that was selected.
	Pane string `json:"pane,omitempty"`
	// Switched is true if the caller's own tmux client now shows that pane.
	Switched bool `json:"switched"`
}

func focusCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "focus ID",
		Short: "Go to an agent's tmux pane, or print its terminal",
		Long: "Go to an agent's tmux pane. From outside tmux, select the pane and tell how to attach.\n" +
			"Of an agent that is in no pane of your tmux server, print its terminal.",
		Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, instance, err := app.findRunning(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		found, err := focus(cmd.Context(), instance)
		if err != nil {
			return err
		}
		if *asJSON {
			return app.printJSON(found)
		}
		app.printf("%s", found)
		return nil
	}
	return cmd
}

func focus(ctx context.Context, i event.Instance) (seat, error) {
	if i.Host != "" {
		return seat{}, fmt.Errorf("%s runs on %s: run amp focus there", i.ID, i.Host)
	}
	if i.Terminal == nil || *i.Terminal == (event.Terminal{}) {
		return seat{}, fmt.Errorf("%s has no terminal that amp knows of", i.ID)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, tmuxTimeout, fmt.Errorf("tmux did not answer within %s", tmuxTimeout))
	defer cancel()
	found := seat{ID: i.ID, Terminal: *i.Terminal}
	// With no tmux, or no server, there are no panes.
	panes, _ := tmux(ctx, "list-panes", "-a", "-F", "#{pane_id} #{pane_tty} #{session_name}:#{window_id}.#{pane_id}")
	for line := range strings.SplitSeq(panes, "\n") {
		pane, rest, _ := strings.Cut(line, " ")
		tty, target, _ := strings.Cut(rest, " ")
		// Each tmux server has the same targets, so a known tty decides.
		if target != "" && (tty == found.TTY || found.TTY == "" && target == found.Tmux) {
			found.Pane, found.Tmux = pane, target
			break
		}
	}
	if found.Pane == "" {
		return found, context.Cause(ctx)
	}
	// Only tmux's own id goes back to it, and no name that it could read as a command.
	if _, err := tmux(ctx, "select-window", "-t", found.Pane, ";", "select-pane", "-t", found.Pane); err != nil {
		return found, fmt.Errorf("select pane %s: %w", found.Pane, err)
	}
	if os.Getenv("TMUX") != "" {
		_, err := tmux(ctx, "switch-client", "-t", found.Pane)
		found.Switched = err == nil // It fails when no client is attached.
	}
	return found, nil
}

func (s seat) String() string {
	switch {
	case s.Switched:
		return fmt.Sprintf("Switched to %s, in tmux pane %s.", s.ID, s.Tmux)
	case s.Pane != "":
		return fmt.Sprintf("Selected %s, in tmux pane %s. To see it: tmux attach -t %s", s.ID, s.Tmux, s.Pane)
	case s.Tmux != "":
		return strings.TrimSuffix(fmt.Sprintf("%s names tmux pane %s, which was not found from here: %s", s.ID, s.Tmux, s.TTY), ": ")
	default:
		return s.ID + " is on " + s.TTY
	}
}

func tmux(ctx context.Context, args ...string) (string, error) {
	// Without -u, the locale decides whether a name is printed as it is.
	out, err := exec.CommandContext(ctx, "tmux", append([]string{"-u"}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("tmux: %w: %s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
