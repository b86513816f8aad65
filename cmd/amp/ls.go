package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

func lsCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the running agents",
		Long: "List the running agents, those that need their user first. A question mark follows a guess.\n" +
			"COST is an estimate at API prices, and BURN its rate over the last ten minutes.\n" +
			"VIA tells whose hooks or traffic reach amp. Below the table is the use of each provider's rate limits.",
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	withResources := cmd.Flags().Bool("resources", false, "add the CPU and memory of each agent's process tree")
	host := cmd.Flags().String("host", "", hostFlagHelp)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon, _, err := app.connect(cmd.Context())
		if err != nil {
			return err
		}
		path := "/api/instances"
		if *withResources {
			path += "?resources=true"
		}
		if *asJSON {
			var answer []json.RawMessage
			if err := daemon.Get(cmd.Context(), path, &answer); err != nil {
				return err
			}
			return app.printJSON(slices.DeleteFunc(answer, func(i json.RawMessage) bool { return !isOn(*host, gjson.GetBytes(i, "host").Str) }))
		}

		var instances []event.Instance
		if err := daemon.Get(cmd.Context(), path, &instances); err != nil {
			return err
		}
		instances = slices.DeleteFunc(instances, func(i event.Instance) bool { return !isOn(*host, i.Host) })
		if label := daemon.Health.Label; label != "" {
			app.warnf("this daemon is labelled %q", label)
		}
		var summary event.Summary
		if err := daemon.Get(cmd.Context(), "/api/summary", &summary); err != nil {
			return err
		}
		now, width := time.Now(), terminalWidth(app.stdout)
		text := "No agents are running. If one is, `amp doctor` tells why it does not show.\n"
		if len(instances) > 0 {
			text = instanceTable(instances, *withResources, now, width)
		} else if *host != "" {
			text = fmt.Sprintf("No agents are running on %q.\n", *host)
		}
		if quota := display.QuotaTable(summary.Quota, now, width); quota != "" && isOn(*host, "") {
			text += "\n" + quota
		}
		_, err = io.WriteString(app.stdout, text)
		return err
	}
	return cmd
}

func instanceTable(instances []event.Instance, withResources bool, now time.Time, width int) string {
	slices.SortStableFunc(instances, func(a, b event.Instance) int {
		return cmp.Or(cmp.Compare(display.Urgency(b), display.Urgency(a)), cmp.Compare(a.StateChangedAt, b.StateChangedAt))
	})
	table := &display.Table[event.Instance]{Items: instances}
	add := table.Add

	// An id that is cut is still a prefix, which other commands accept.
	add("ID", display.Column{CutTo: 22}, func(i event.Instance) string { return i.ID })
	addHostColumn(table, func(i event.Instance) string { return i.Host })
	add("STATE", display.Column{}, display.Standing)
	add("FOR", display.Column{AlignRight: true, DropOrder: 5}, func(i event.Instance) string {
		return display.Duration(now.Sub(display.Since(i)))
	})
	add("PROJECT", display.Column{CutTo: 10, DropOrder: 7}, func(i event.Instance) string { return display.Folder(i.ProjectPath) })
	add("MODEL", display.Column{CutTo: 18, DropOrder: 2}, func(i event.Instance) string { return i.Model })
	add("TOKENS", display.Column{AlignRight: true, DropOrder: 4}, display.Tokens)
	if slices.ContainsFunc(instances, func(i event.Instance) bool { return i.Stats.CostUSD != nil }) {
		add("COST", display.Column{AlignRight: true, DropOrder: 4}, func(i event.Instance) string { return display.Cost(i.Stats.Usage) })
		add("BURN", display.Column{AlignRight: true, DropOrder: 2}, display.Burn)
	}
	add("CONTEXT", display.Column{AlignRight: true, DropOrder: 3}, display.Context)
	if slices.ContainsFunc(instances, func(i event.Instance) bool { return display.Via(i) != "" }) {
		add("VIA", display.Column{DropOrder: 1}, display.Via)
	}
	if withResources {
		add("CPU", display.Column{AlignRight: true}, cpuCell)
		add("MEMORY", display.Column{AlignRight: true}, memoryCell)
	}
	add("ACTIVITY", display.Column{CutTo: 14, DropOrder: 6}, display.Activity)
	text := display.Render(table.Columns, width)

	// Why an agent is halted is never lost to a narrow terminal.
	var reasons strings.Builder
	for _, i := range instances {
		if why := display.Plain(display.Activity(i)); i.Halt != nil && !i.Stale && !strings.Contains(text, why) {
			fmt.Fprintf(&reasons, "\n%s is %s\n", display.Plain(i.ID), why)
		}
	}
	return text + reasons.String()
}

func cpuCell(i event.Instance) string {
	if i.Resources == nil {
		return ""
	}
	return fmt.Sprintf("%.0f%%", i.Resources.CPUPercent)
}

func memoryCell(i event.Instance) string {
	if i.Resources == nil {
		return ""
	}
	return humanize.Bytes(i.Resources.MemoryBytes)
}
