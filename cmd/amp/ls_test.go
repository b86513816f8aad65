package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

func sampleTable(width int) string {
	now := time.UnixMilli(1_000_000)
	return instanceTable([]event.Instance{
		{
			ID: "claude-code-41", State: event.Thinking, StateChangedAt: 995_000, ProjectPath: "/src/商店", Model: "large", Title: "Add a cart",
			Stats:   event.Stats{Usage: event.Usage{TotalTokens: 999_990}, UsageKnown: true},
			Context: &event.Context{WindowTokens: 100, Percent: 42, Guessed: true},
		},
		{
			ID: "codex-77", State: event.Waiting, Reason: event.ReasonPermission, Guessed: true, StateChangedAt: 800_000,
			ProjectPath: "/src/blog", Activity: "echo \x1b[2J\nhi", Stats: event.Stats{RequestCount: 1},
		},
	}, false, now, width)
}

func TestTableLinesUpAndPutsWaitingFirst(t *testing.T) {
	want := `ID              STATE                  FOR  PROJECT  MODEL  TOKENS  CONTEXT  ACTIVITY
codex-77        waiting? (permission)   3m  blog     -           -        -  echo \x1b[2J hi
claude-code-41  thinking                5s  商店     large    1.0M     42%?  Add a cart
`
	if got := sampleTable(0); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTableFitsTheTerminal(t *testing.T) {
	for width := 1; width < 100; width++ {
		table := sampleTable(width)
		for line := range strings.SplitSeq(table, "\n") {
			if runewidth.StringWidth(line) > width {
				t.Fatalf("at width %d:\n%s", width, table)
			}
		}
		if width >= 37 && !strings.Contains(table, "waiting? (permission)") || width >= 62 && !strings.Contains(table, "echo") {
			t.Fatalf("width %d has room for more:\n%s", width, table)
		}
	}
}

func TestTableTellsWhoIsHookedOrProxiedWhereThatFits(t *testing.T) {
	instances := []event.Instance{{ID: "a", HookManaged: true, Proxied: true}, {ID: "b", Proxied: true}}
	table := instanceTable(instances, false, time.Time{}, 0)
	if !strings.Contains(table, " hooks+proxy ") || !strings.Contains(table, " proxy ") {
		t.Errorf("got\n%s", table)
	}
	if narrow := instanceTable(instances, false, time.Time{}, 60); strings.Contains(narrow, "VIA") || !strings.Contains(narrow, "MODEL") {
		t.Errorf("got\n%s", narrow)
	}
}

func TestQuotaShowsNoUseOfAWindowThatHasReset(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	in := func(d time.Duration) event.Millis { return event.MillisOf(now.Add(d)) }
	readings := []event.QuotaReading{
		{ReadAt: in(-time.Minute), Quota: event.Quota{Provider: "one", Plan: "max", Windows: []event.QuotaWindow{
			{Minutes: 10080, UsedPercent: 7.4, ResetsAt: in(75 * time.Hour)},
			{Minutes: 300, UsedPercent: 99.6, ResetsAt: in(130 * time.Minute)},
		}}},
		{ReadAt: in(-6 * time.Hour), Quota: event.Quota{Provider: "two", Windows: []event.QuotaWindow{
			{Minutes: 90, UsedPercent: 50},
			{Minutes: 300, UsedPercent: 100, ResetsAt: in(-time.Hour)},
			{Minutes: 1440, UsedPercent: 12},
		}}},
	}
	want := `QUOTA      WINDOW     USED  RESETS                     READ
one (max)  5-hour      99%  11:10 (in 2h)            1m ago
one (max)  weekly       7%  Thu 5 Mar 12:00 (in 3d)  1m ago
two        90-minute     -  has reset                6h ago
two        5-hour        -  has reset                6h ago
two        24-hour     12%  -                        6h ago
`
	if got := display.QuotaTable(readings, now, 0); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got := display.QuotaTable([]event.QuotaReading{{}}, now, 0); got != "" {
		t.Errorf("with no windows, got\n%s", got)
	}
}

func TestAgentsTextStaysText(t *testing.T) {
	const text = "a\x1b]0;b\a\r\n\u009b2J\u202ec\u2028\x7f 日本"
	if got, want := display.Plain(text), `a\x1b]0;b\a  \u009b2J\u202ec \x7f 日本`; got != want {
		t.Errorf("plain = %s, want %s", got, want)
	}

	var printed strings.Builder
	if err := (&app{stdout: &printed}).printJSON(text); err != nil {
		t.Fatal(err)
	}
	var decoded string
	line := strings.TrimSuffix(printed.String(), "\n")
	if err := json.Unmarshal([]byte(line), &decoded); err != nil || decoded != text || strings.ContainsFunc(line, display.IsControl) {
		t.Errorf("JSON %q decodes as %q, %v", line, decoded, err)
	}
}
