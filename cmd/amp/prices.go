package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/api/historyapi"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

func pricesCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prices [MODEL]",
		Short: "List the prices that costs are estimated with",
		Long:  "List every model's price, or one model's with its tiers, and name the models in history that have none.",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, models []string) error {
		var list historyapi.PriceList
		err := app.withHistory(cmd.Context(), func(h *client.History) error {
			return h.Get(cmd.Context(), "prices", url.Values{"model": models}, &list)
		})
		switch {
		case err != nil:
			return err
		case len(models) > 0 && len(list.Prices) == 0:
			return fmt.Errorf("there is no price for %s\n%s", display.Plain(models[0]), app.priceAdvice())
		case *asJSON:
			return app.printJSON(list)
		}
		_, err = io.WriteString(app.stdout, priceTable(list.Prices, len(models) > 0, terminalWidth(app.stdout))+"\n")
		app.printf("Prices are in US dollars per million tokens.")
		if len(models) > 0 {
			app.printSurcharges(list.Prices[0].Price)
			return err
		}
		if list.UpdatedAt != 0 {
			app.printf("They were last updated %s.", minute(list.UpdatedAt, time.Local))
		}
		if len(list.Unpriced) > 0 {
			app.printf("%s %s", describeUnpriced(list.Unpriced, list.MissingRates), app.priceAdvice())
		}
		return err
	}
	cmd.AddCommand(pricesUpdateCommand(app))
	return cmd
}

func (a *app) printSurcharges(p price.Price) {
	if p.Fast != 0 {
		a.printf("Fast mode costs %g times as much.", p.Fast)
	}
	for _, region := range slices.Sorted(maps.Keys(p.Regions)) {
		a.printf("The region %s costs %g times as much.", region, p.Regions[region])
	}
	if p.WebSearch != nil {
		a.printf("A thousand web searches cost %s.", display.Dollars(*p.WebSearch))
	}
}

type priceRow struct {
	name, source, from string
	price.Rates
}

func priceTable(entries []price.Entry, withTiers bool, width int) string {
	table := &display.Table[priceRow]{}
	for _, entry := range entries {
		row := priceRow{name: entry.Model, source: entry.Source, Rates: entry.Rates}
		if !entry.From.IsZero() {
			row.from = entry.From.Format(time.DateOnly)
		}
		if table.Items = append(table.Items, row); withTiers {
			table.Items = append(table.Items, tierRows(entry.Price)...)
		}
	}
	rate := func(heading string, dropOrder int, of func(priceRow) *float64) {
		table.Add(heading, display.Column{AlignRight: true, DropOrder: dropOrder}, func(r priceRow) string {
			if of(r) == nil {
				return ""
			}
			return strconv.FormatFloat(*of(r), 'g', 6, 64)
		})
	}
	table.Add("MODEL", display.Column{CutTo: 32}, func(r priceRow) string { return r.name })
	rate("INPUT", 0, func(r priceRow) *float64 { return &r.Input })
	rate("CACHE READ", 5, func(r priceRow) *float64 { return r.CacheRead })
	rate("WRITE 5M", 4, func(r priceRow) *float64 { return r.CacheWrite })
	rate("WRITE 1H", 3, func(r priceRow) *float64 { return r.CacheWrite1h })
	rate("OUTPUT", 0, func(r priceRow) *float64 { return &r.Output })
	table.Add("FROM", display.Column{DropOrder: 1}, func(r priceRow) string { return r.from })
	table.Add("SOURCE", display.Column{DropOrder: 2}, func(r priceRow) string { return r.source })
	return display.Render(table.Columns, width)
}

func tierRows(p price.Price) (rows []priceRow) {
	addLong := func(indent string, schedule price.Schedule) {
		for _, long := range schedule.Long {
			rows = append(rows, priceRow{name: indent + "prompt over " + display.Count(long.Above), Rates: long.Rates})
		}
	}
	addLong("  ", p.Schedule)
	for _, tier := range slices.Sorted(maps.Keys(p.Tiers)) {
		rows = append(rows, priceRow{name: "  " + tier, Rates: p.Tiers[tier].Rates})
		addLong("    ", p.Tiers[tier])
	}
	return rows
}

func pricesUpdateCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update",
		Short: "Fetch the price list at prices.url",
		Long:  "Fetch the price list at prices.url. It prices what was unpriced, and leaves earlier days at their own prices.",
		Args:  cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var report price.Report
		var list historyapi.PriceList
		err := app.withHistory(cmd.Context(), func(h *client.History) error {
			if err := h.Post(cmd.Context(), "prices/update", struct{}{}, &report); err != nil {
				return err
			}
			_ = h.Get(cmd.Context(), "prices", nil, &list) // The update stands, also with history off.
			return nil
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(report)
		}
		app.printf("Prices are updated: %d new, %d changed, %d unchanged.", len(report.Added), len(report.Changed), report.Unchanged)
		if len(list.Unpriced) > 0 {
			app.printf("%s Give what is missing in %s.", describeUnpriced(list.Unpriced, list.MissingRates), app.overrideFile())
		}
		return nil
	}
	return cmd
}

func (a *app) overrideFile() string {
	cfg, _ := a.salvageConfig() // The command has reported any mistake.
	return cmp.Or(cfg.Prices.OverrideFile, "the file that prices.overrideFile names")
}
