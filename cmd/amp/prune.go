package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/settings"
)

type pruneRequest struct {
	Before  string `json:"before,omitempty"`
	Zone    string `json:"tz,omitempty"`
	Session string `json:"session,omitempty"`
	DryRun  bool   `json:"dryRun"`
}

func pruneCommand(app *app) *cobra.Command {
	var request pruneRequest
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete old history, or one session",
		Long: "Delete from history for good: what is pruned is not imported again. Agents' own files are left alone.\n" +
			"In a terminal it asks first.",
		Example: "  amp prune --older-than 90d --dry-run\n  amp prune --before 2026-01-01 --yes\n  amp prune --session 3f2a",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Before, "before", "", "delete what is from before this `date` or time")
	age := flags.String("older-than", "", "delete what is older than this `duration`, such as 90d")
	flags.StringVar(&request.Session, "session", "", "delete the session with this `id`")
	flags.StringVar(&request.Zone, "tz", "", "the time `zone` of --before (default: yours)")
	flags.BoolVar(&request.DryRun, "dry-run", false, "tell what would be deleted, and delete nothing")
	yes := flags.BoolP("yes", "y", false, "do not ask")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		given := slices.DeleteFunc([]string{"before", "older-than", "session"}, func(name string) bool { return !flags.Changed(name) })
		if len(given) != 1 || request.Before+*age+request.Session == "" {
			return usagef("say what to delete, with one of --before, --older-than and --session")
		}
		request.Before, request.Zone = withHyphens(request.Before), zoneName(request.Zone)
		if *age != "" {
			duration, err := settings.ParseDuration(*age)
			if err != nil || duration <= 0 {
				return usagef("--older-than is %q: give a duration such as 90d or 12h", *age)
			}
			request.Before = time.Now().Add(-duration).Format(time.RFC3339)
		}
		if !request.DryRun && !*yes && isTerminal(os.Stdin) {
			if err := app.confirmPrune(ctx, &request, os.Stdin); err != nil {
				return err
			}
		}
		pruned, err := app.prune(ctx, &request, request.DryRun)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(pruned)
		case request.DryRun:
			app.printf("This would delete %s.", describePruned(pruned, request))
		default:
			app.printf("Deleted %s.", describePruned(pruned, request))
		}
		if pruned.PrunedBefore != 0 {
			app.printf("%s", describeCutoff(pruned, request))
		}
		return nil
	}
	return cmd
}

// prune makes the request, and leaves the session's whole id in it.
func (a *app) prune(ctx context.Context, request *pruneRequest, dryRun bool) (pruned history.Pruned, err error) {
	err = a.withHistory(ctx, func(h *client.History) error {
		sent := *request
		sent.DryRun = dryRun
		if request.Session != "" {
			id, err := sessionID(ctx, h, request.Session)
			if err != nil {
				return err
			}
			var session history.Session
			if err := h.Get(ctx, "sessions/"+url.PathEscape(id), nil, &session); err != nil {
				return err
			}
			if request.Session = session.ID; session.Host != "" || strings.HasSuffix(id, "@"+history.LocalHost) {
				request.Session = session.HostedID()
			}
			sent.Session = session.UUID
		}
		return h.Post(ctx, "prune", sent, &pruned)
	})
	return pruned, err
}

// confirmPrune fails unless the user says yes.
func (a *app) confirmPrune(ctx context.Context, request *pruneRequest, keyboard io.Reader) error {
	pruned, err := a.prune(ctx, request, true)
	if err != nil {
		return err
	}
	if pruned.PrunedBefore != 0 {
		fmt.Fprintln(a.stderr, describeCutoff(pruned, *request))
	}
	fmt.Fprintf(a.stderr, "Delete %s? It cannot be undone. [y/N] ", display.Plain(describePruned(pruned, *request)))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(keyboard).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was deleted")
		}
		return nil
	}
}

func describePruned(pruned history.Pruned, request pruneRequest) string {
	if request.Session != "" {
		return fmt.Sprintf("session %s, with %s", request.Session, counted(pruned.Records, "record"))
	}
	return fmt.Sprintf("%s from before %s, and %s", counted(pruned.Records, "record"), request.Before, counted(pruned.Sessions, "whole session"))
}

func describeCutoff(pruned history.Pruned, request pruneRequest) string {
	verb := "will"
	if pruned.DryRun {
		verb = "would"
	}
	return fmt.Sprintf("Nothing from before %s %s be imported again, even from transcripts restored later.", cutoffText(pruned.PrunedBefore, request.Zone), verb)
}

func cutoffText(cutoff event.Millis, tz string) string {
	zone, err := zoneOf(tz)
	if err != nil {
		zone = time.UTC
	}
	return cutoff.Time().In(zone).Format(time.RFC3339)
}
