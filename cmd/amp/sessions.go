package main

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const minuteLayout = "2006-01-02 15:04"

func sessionsCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "sessions",
		Short:   "List past and present sessions",
		Long:    "List sessions, each with its subagents included. It needs no daemon.",
		Example: "  amp sessions --project . --since 7d\n  amp sessions --sort cost --limit 10",
		Args:    cobra.NoArgs,
	}
	sort := cmd.Flags().String("sort", "recent", "the `order`: recent, cost or tokens")
	limit := cmd.Flags().UintP("limit", "n", 50, "list at most this `many`; 0 lists all")
	limits, asJSON := filterFlags(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		zone, err := zoneOf(limits.tz)
		if err != nil {
			return err
		}
		var sessions []history.Session
		var more bool
		var nothing string
		if err := app.withHistory(cmd.Context(), func(h *client.History) error {
			query, err := limits.query(cmd.Context(), h)
			if err != nil {
				return err
			}
			query.Set("sort", *sort)
			sessions, more, err = collect[history.Session](cmd.Context(), h, "sessions", query, "sessions", *limit)
			if err == nil && len(sessions) == 0 {
				nothing, err = app.nothingFound(cmd.Context(), h, "sessions", limits)
			}
			return err
		}); err != nil {
			return err
		}
		if more && !cmd.Flags().Changed("limit") {
			defer app.warnf("there are more sessions; --limit 0 lists all")
		}
		switch {
		case *asJSON:
			return app.printJSON(sessions)
		case len(sessions) == 0:
			app.printf("%s", nothing)
			return nil
		}
		_, err = io.WriteString(app.stdout, sessionTable(sessions, zone, terminalWidth(app.stdout))+"\n")
		partial := slices.ContainsFunc(sessions, func(s history.Session) bool { return !s.CostKnown && s.Requests > 0 })
		app.printCostNotes(event.Usage{CostKnown: !partial}, "")
		if slices.ContainsFunc(sessions, func(s history.Session) bool { return s.CountsOnly }) {
			app.printf("A ? marks a session with counts only: history has its model calls, but not its prompts or tool calls.")
		}
		return err
	}
	return cmd
}

func sessionTable(sessions []history.Session, zone *time.Location, width int) string {
	table := &display.Table[history.Session]{Items: sessions}
	// Ids that are made from the time differ only after 13 characters or so.
	table.Add("ID", display.Column{CutTo: 19}, func(s history.Session) string { return s.ID })
	table.Add("LAST ACTIVE", display.Column{DropOrder: 6}, func(s history.Session) string { return minute(s.EndedAt, zone) })
	addHostColumn(table, func(s history.Session) string { return s.Host })
	table.Add("AGENT", display.Column{DropOrder: 3}, func(s history.Session) string { return s.Agent })
	table.Add("PROJECT", display.Column{CutTo: 10, DropOrder: 7}, func(s history.Session) string { return display.Folder(s.Project) })
	table.Add("PROMPTS", display.Column{AlignRight: true, DropOrder: 2}, func(s history.Session) string { return workCell(s, s.Prompts) })
	table.Add("TOOLS", display.Column{AlignRight: true, DropOrder: 1}, func(s history.Session) string { return workCell(s, s.ToolCalls) })
	table.Add("TOKENS", display.Column{AlignRight: true, DropOrder: 4}, func(s history.Session) string { return display.Count(s.TotalTokens) })
	table.Add("COST", display.Column{AlignRight: true}, func(s history.Session) string {
		if s.Requests == 0 {
			return ""
		}
		return cmp.Or(display.Cost(s.Usage), "unknown")
	})
	table.Add("TITLE", display.Column{CutTo: 16, DropOrder: 5}, func(s history.Session) string { return cmp.Or(s.Title, s.FirstPrompt) })
	return display.Render(table.Columns, width)
}

func workCell(s history.Session, count int64) string {
	if s.CountsOnly {
		return "?"
	}
	return humanize.Comma(count)
}

func minute(at event.Millis, zone *time.Location) string {
	if at == 0 {
		return ""
	}
	return at.Time().In(zone).Format(minuteLayout)
}
