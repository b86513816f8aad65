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

	"github.com/agent-monitor-proxy/amp/bus/event"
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
			var answer json.RawMessage
			if err := daemon.Get(cmd.Context(), path, &answer); err != nil {
				return err
			}
			return app.printJSON(answer)
		}

		var instances []event.Instance
		if err := daemon.Get(cmd.Context(), path, &instances); err != nil {
			return err
		}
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
		}
		if quota := quotaTable(summary.Quota, now, width); quota != "" {
			text += "\n" + quota
		}
		_, err = io.WriteString(app.stdout, text)
		return err
	}
	return cmd
}

func instanceTable(instances []event.Instance, withResources bool, now time.Time, width int) string {
	slices.SortStableFunc(instances, func(a, b event.Instance) int {
		return cmp.Or(cmp.Compare(urgency(b), urgency(a)), cmp.Compare(a.StateChangedAt, b.StateChangedAt))
	})
	table := &tableOf[event.Instance]{items: instances}
	add := table.add

	// An id that is cut is still a prefix, which other commands accept.
	add("ID", column{cutTo: 22}, func(i event.Instance) string { return i.ID })
	add("STATE", column{}, func(i event.Instance) string { return describeState(i.State, i.Reason, i.Guessed) })
	add("FOR", column{alignRight: true, dropOrder: 5}, func(i event.Instance) string {
		return shortDuration(now.Sub(cmp.Or(i.StateChangedAt, i.DiscoveredAt).Time()))
	})
	add("PROJECT", column{cutTo: 10, dropOrder: 7}, func(i event.Instance) string { return folderOf(i.ProjectPath) })
	add("MODEL", column{cutTo: 18, dropOrder: 2}, func(i event.Instance) string { return i.Model })
	add("TOKENS", column{alignRight: true, dropOrder: 4}, tokensCell)
	if slices.ContainsFunc(instances, func(i event.Instance) bool { return i.Stats.CostUSD != nil }) {
		add("COST", column{alignRight: true, dropOrder: 4}, func(i event.Instance) string { return costCell(i.Stats.Usage) })
		add("BURN", column{alignRight: true, dropOrder: 2}, burnCell)
	}
	add("CONTEXT", column{alignRight: true, dropOrder: 3}, contextCell)
	if slices.ContainsFunc(instances, func(i event.Instance) bool { return viaCell(i) != "" }) {
		add("VIA", column{dropOrder: 1}, viaCell)
	}
	if withResources {
		add("CPU", column{alignRight: true}, cpuCell)
		add("MEMORY", column{alignRight: true}, memoryCell)
	}
	add("ACTIVITY", column{cutTo: 14, dropOrder: 6}, activityCell)
	text := renderTable(table.columns, width)

	// Why an agent is halted is never lost to a narrow terminal.
	var reasons strings.Builder
	for _, i := range instances {
		if why := plain(activityCell(i)); i.Halt != nil && !strings.Contains(text, why) {
			fmt.Fprintf(&reasons, "\n%s is %s\n", plain(i.ID), why)
		}
	}
	return text + reasons.String()
}

func activityCell(i event.Instance) string {
	if i.Halt != nil {
		return describeHalt(*i.Halt)
	}
	return cmp.Or(i.Activity, i.Title)
}

// urgency is higher the more an instance needs its user.
func urgency(i event.Instance) int {
	switch {
	case i.State == event.Waiting && !i.Guessed:
		return 5
	case i.State == event.Waiting:
		return 4
	case i.Reason == event.ReasonFailed:
		return 3
	case i.State == event.Completed:
		return 2
	case isWorking(i.State):
		return 1
	default:
		return 0
	}
}

func isWorking(state event.State) bool { return state == event.Thinking || state == event.Executing }

// tokensCell never shows unknown usage as zero, and marks a count that is too low.
func tokensCell(i event.Instance) string {
	switch stats := i.Stats; {
	case stats.UsageKnown || stats.RequestCount == 0:
		return shortCount(stats.TotalTokens)
	case stats.TotalTokens == 0:
		return ""
	default:
		return shortCount(stats.TotalTokens) + "+"
	}
}

func burnCell(i event.Instance) string {
	if rate := i.Stats.BurnUSDPerHour; rate != nil && *rate > 0 {
		return dollars(*rate) + "/h"
	}
	return ""
}

func contextCell(i event.Instance) string {
	switch {
	case i.Context == nil || i.Context.WindowTokens == 0:
		return ""
	case i.Context.Guessed:
		return fmt.Sprintf("%.0f%%?", i.Context.Percent)
	default:
		return fmt.Sprintf("%.0f%%", i.Context.Percent)
	}
}

func viaCell(i event.Instance) string {
	var ways []string
	if i.HookManaged {
		ways = append(ways, "hooks")
	}
	if i.Proxied {
		ways = append(ways, "proxy")
	}
	return strings.Join(ways, "+")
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
