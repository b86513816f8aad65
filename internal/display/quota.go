package display

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// QuotaTable has a line for each window of each provider. It is empty if there are none.
func QuotaTable(readings []event.QuotaReading, now time.Time, width int) string {
	columns := []Column{
		{Cells: []string{"QUOTA"}, CutTo: 9},
		{Cells: []string{"WINDOW"}},
		{Cells: []string{"USED"}, AlignRight: true},
		{Cells: []string{"RESETS"}},
		{Cells: []string{"READ"}, AlignRight: true, DropOrder: 1},
	}
	for _, reading := range readings {
		provider := reading.Provider
		if reading.Plan != "" {
			provider += " (" + reading.Plan + ")"
		}
		age := Duration(now.Sub(reading.ReadAt.Time())) + " ago"
		slices.SortStableFunc(reading.Windows, func(a, b event.QuotaWindow) int { return cmp.Compare(a.Minutes, b.Minutes) })
		for _, window := range reading.Windows {
			used, resets := Window(window, reading.ReadAt.Time(), now)
			for i, cell := range []string{provider, WindowName(window.Minutes), used, resets, age} {
				columns[i].Cells = append(columns[i].Cells, cell)
			}
		}
	}
	if len(columns[0].Cells) == 1 {
		return ""
	}
	return Render(columns, width)
}

// Window gives no use for a window that has reset since it was read.
// Use is rounded down, so that 100% means that nothing is left.
func Window(window event.QuotaWindow, readAt, now time.Time) (used, resets string) {
	used = fmt.Sprintf("%d%%", int(window.UsedPercent))
	resetsAt, length := window.ResetsAt.Time(), time.Duration(window.Minutes)*time.Minute
	switch {
	case resetsAt.IsZero() && (length == 0 || now.Sub(readAt) < length):
		return used, "-"
	case !resetsAt.After(now):
		return "-", "has reset"
	}
	left, layout := resetsAt.Sub(now), "15:04"
	if left >= 24*time.Hour {
		layout = "Mon 2 Jan 15:04"
	}
	return used, fmt.Sprintf("%s (in %s)", resetsAt.In(now.Location()).Format(layout), Duration(left))
}

// WindowName gives "5-hour" or "weekly".
func WindowName(minutes int64) string {
	switch {
	case minutes == 0:
		return "-"
	case minutes == 7*24*60:
		return "weekly"
	case minutes%60 == 0:
		return fmt.Sprintf("%d-hour", minutes/60)
	default:
		return fmt.Sprintf("%d-minute", minutes)
	}
}
