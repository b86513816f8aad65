package main

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func showCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Print a session's timeline",
		Long: "Print what happened in a session, with its subagents' work nested where they were started.\n" +
			"ID is the start of a session's id, or a running agent's id. On a hub, ID@HOST tells two hosts' sessions apart.",
		Args: cobra.ExactArgs(1),
	}
	full := cmd.Flags().Bool("full", false, "print whole texts, tools' input and output, and every model call")
	tz := cmd.Flags().String("tz", "", "the time `zone`, as an IANA name or an offset (default: yours)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		zone, err := zoneOf(*tz)
		if err != nil {
			return err
		}
		var shown struct {
			Session history.Session          `json:"session"`
			Records []history.TimelineRecord `json:"records"`
		}
		var unpriced string
		if err := app.withHistory(ctx, func(h *client.History) error {
			id, err := sessionID(ctx, h, args[0])
			if err != nil {
				return err
			}
			if err := h.Get(ctx, "sessions/"+url.PathEscape(id), nil, &shown.Session); err != nil {
				return err
			}
			shown.Records, _, err = collect[history.TimelineRecord](ctx, h, "sessions/"+shown.Session.UUID+"/records", url.Values{}, "records", 0)
			if err == nil {
				unpriced, err = explainUnpriced(ctx, h, unpricedIn(shown.Records))
			}
			return err
		}); err != nil {
			return err
		}
		if *asJSON {
			return app.printJSON(shown)
		}
		app.printSessionHead(shown.Session, zone)
		if why := whyNoText(shown.Session, shown.Records); why != "" {
			app.printf("%-8s %s", "Text", why)
		}
		_, err = io.WriteString(app.stdout, renderTimeline(shown.Records, zone, *full)+"\n")
		totals := shown.Session.Usage
		totals.CostKnown = totals.CostKnown || shown.Session.Requests == 0
		app.printCostNotes(totals, unpriced)
		return err
	}
	return cmd
}

func (a *app) printSessionHead(s history.Session, zone *time.Location) {
	field := func(name, value string) {
		if value != "" {
			a.printf("%-8s %s", name, value)
		}
	}
	field("Session", s.ID+" ("+s.Agent+")")
	field("Host", s.Host)
	field("Title", s.Title)
	field("Project", s.Project)
	field("Branch", s.Branch)
	if s.StartedAt != 0 {
		field("Time", minute(s.StartedAt, zone)+" to "+minute(s.EndedAt, zone))
	}
	if s.CountsOnly {
		field("Work", counted(s.Requests, "request")+" (counts only: its prompts and tool calls are unknown)")
	} else {
		field("Work", fmt.Sprintf("%s, %s (%s), %s", counted(s.Prompts, "prompt"), counted(s.ToolCalls, "tool call"),
			counted(s.ToolErrors, "error"), counted(s.Requests, "request")))
	}
	if s.Requests > 0 {
		field("Tokens", fmt.Sprintf("%s: %s input, %s cache read, %s cache write, %s output", display.Count(s.TotalTokens),
			display.Count(s.InputTokens), display.Count(s.CacheReadTokens), display.Count(s.CacheWriteTokens), display.Count(s.OutputTokens)))
		field("Cost", cmp.Or(display.Cost(s.Usage), "unknown"))
	}
}

func counted[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

func unpricedIn(records []history.TimelineRecord) (models []string) {
	for _, r := range records {
		if isCounted(r) && r.CostUSD == nil && r.Call.Tokens != nil && !slices.Contains(models, r.Call.Model) {
			models = append(models, r.Call.Model)
		}
	}
	return models
}
