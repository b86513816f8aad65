package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func usageCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Report tokens and cost by day, model, project and more",
		Long: "Report tokens and cost, over all history unless limited. It needs no daemon.\n" +
			"Costs are estimates at API prices. A + marks one that leaves out calls with no price.",
		Example: "  amp usage --since 7d\n  amp usage --by project --since 2026-03-01 --until 2026-03-31 --csv",
		Args:    cobra.NoArgs,
	}
	by := cmd.Flags().String("by", "day", "group by this `key`: day, week, month, model, agent, project, branch, host or session")
	limits, chosenFormat := filterFlags(cmd), formatFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		format, err := chosenFormat()
		if err != nil {
			return err
		}
		var report history.UsageReport
		var unpriced, nothing string
		if err := app.withHistory(cmd.Context(), func(h *client.History) error {
			query, err := limits.query(cmd.Context(), h)
			if err != nil {
				return err
			}
			query.Set("by", *by)
			if report, err = fetchUsage(cmd.Context(), h, query); err != nil {
				return err
			}
			if len(report.Rows) == 0 {
				nothing, err = app.nothingFound(cmd.Context(), h, "usage", limits)
			} else if format != "json" {
				unpriced, err = explainUnpriced(cmd.Context(), h, report.Totals.UnpricedModels)
			}
			return err
		}); err != nil {
			return err
		}
		switch {
		case format == "json":
			return app.printJSON(report)
		case format == "csv":
			if unpriced != "" {
				app.warnf("costs are partial. %s %s", unpriced, app.priceAdvice())
			}
			return writeUsageCSV(app.stdout, *by, report.Rows)
		case len(report.Rows) == 0:
			app.printf("%s", nothing)
			return nil
		}
		_, err = io.WriteString(app.stdout, usageTable(*by, report, terminalWidth(app.stdout))+"\n")
		app.printCostNotes(report.Totals.Usage, unpriced)
		return err
	}
	return cmd
}

func formatFlags(cmd *cobra.Command) (chosen func() (string, error)) {
	format := cmd.Flags().String("format", "", "print in this `format`: table, json or csv")
	asJSON, asCSV := jsonFlag(cmd), cmd.Flags().Bool("csv", false, "print CSV")
	return func() (string, error) {
		chosen := *format
		for name, given := range map[string]bool{"json": *asJSON, "csv": *asCSV} {
			if given && chosen != "" && chosen != name {
				return "", usagef("give one of --json, --csv and --format")
			} else if given {
				chosen = name
			}
		}
		if !slices.Contains([]string{"", "table", "json", "csv"}, chosen) {
			return "", usagef("--format is %q: it must be table, json or csv", chosen)
		}
		return chosen, nil
	}
}

func fetchUsage(ctx context.Context, h *client.History, query url.Values) (history.UsageReport, error) {
	rows := []history.UsageRow{}
	query.Set("limit", "10000")
	for {
		var page struct {
			history.UsageReport
			Next string `json:"next"`
		}
		err := h.Get(ctx, "usage", query, &page)
		if rows = append(rows, page.Rows...); err != nil || page.Next == "" {
			page.Rows = rows
			return page.UsageReport, err
		}
		query.Set("cursor", page.Next)
	}
}

func usageTable(by string, report history.UsageReport, width int) string {
	total := history.UsageRow{Key: "Total", Spend: report.Totals.Spend}
	table := &display.Table[history.UsageRow]{Items: append(slices.Clip(report.Rows), total)}
	count := func(heading string, dropOrder int, of func(history.UsageRow) int64) {
		table.Add(heading, display.Column{AlignRight: true, DropOrder: dropOrder}, func(r history.UsageRow) string { return humanize.Comma(of(r)) })
	}
	key := display.Column{CutTo: 26}
	if by == "project" {
		key.CutStart = true
	}
	table.Add(strings.ToUpper(by), key, func(r history.UsageRow) string { return cmp.Or(r.Key, "(none)") })
	count("REQUESTS", 1, func(r history.UsageRow) int64 { return r.Requests })
	count("INPUT", 3, func(r history.UsageRow) int64 { return r.InputTokens })
	count("CACHE READ", 2, func(r history.UsageRow) int64 { return r.CacheReadTokens })
	count("CACHE WRITE", 2, func(r history.UsageRow) int64 { return r.CacheWriteTokens })
	count("OUTPUT", 3, func(r history.UsageRow) int64 { return r.OutputTokens })
	count("TOKENS", 0, func(r history.UsageRow) int64 { return r.TotalTokens })
	table.Add("COST", display.Column{AlignRight: true}, func(r history.UsageRow) string { return cmp.Or(display.Cost(r.Usage), "unknown") })
	return display.Render(table.Columns, width)
}

// writeUsageCSV has no row for the total, which a sum of a column would count twice.
func writeUsageCSV(out io.Writer, by string, rows []history.UsageRow) error {
	lines := [][]string{{by, "requests", "inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens", "reasoningTokens", "totalTokens", "costUsd", "costKnown"}}
	for _, r := range rows {
		line, cost := []string{spreadsheetText(r.Key)}, ""
		for _, count := range []int64{r.Requests, r.InputTokens, r.CacheReadTokens, r.CacheWriteTokens, r.OutputTokens, r.ReasoningTokens, r.TotalTokens} {
			line = append(line, strconv.FormatInt(count, 10))
		}
		if r.CostUSD != nil {
			cost = strconv.FormatFloat(*r.CostUSD, 'f', -1, 64)
		}
		lines = append(lines, append(line, cost, strconv.FormatBool(r.CostKnown)))
	}
	return csv.NewWriter(out).WriteAll(lines)
}

// spreadsheetText puts an apostrophe before what a spreadsheet would take for a
// formula. That goes for after a semicolon too, where some split their cells.
func spreadsheetText(text string) string {
	parts := strings.Split(display.Plain(text), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
