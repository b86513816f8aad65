package main

import (
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestHintFromAFileReadsLikeACleanOne(t *testing.T) {
	const want = "  say \"no\"\n\n<b>$HOME</b>"
	for _, saved := range []string{want, want + "\n", "\ufeff\r\n" + strings.ReplaceAll(want, "\n", "\r\n") + "\r\n\r\n"} {
		if got, err := readHint([]string{"-"}, strings.NewReader(saved)); got != want || err != nil {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
	for saved, want := range map[string]string{" \n": "empty", "caf\xe9": "not UTF-8", strings.Repeat("x", maxHintInput+1): "too long"} {
		if _, err := readHint([]string{"-"}, strings.NewReader(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.10q gave %v, want %s", saved, err, want)
		}
	}
}

func TestTableTellsWhyAnInstanceIsHalted(t *testing.T) {
	instances := []event.Instance{{
		ID: "a-1", State: event.Waiting, Reason: event.ReasonHalted, Activity: "make",
		Halt: &event.Halt{Cause: "loop", Summary: "make failed\x1b 3 times"},
	}}
	for _, width := range []int{0, 50} {
		table := instanceTable(instances, false, time.Time{}, width)
		if strings.Count(table, `halted for a loop: make failed\x1b 3 times`) != 1 {
			t.Errorf("at width %d:\n%s", width, table)
		}
	}
}

func TestTimelineWordsTheGuardsNotes(t *testing.T) {
	note := func(source event.Source, name, text, cause, via string) history.TimelineRecord {
		attrs := map[string]string{"cause": cause, "via": via}
		return history.TimelineRecord{Record: event.Record{Kind: event.KindNote, Source: source, Name: name, Text: text, Attrs: attrs}}
	}
	const guard = event.SourceGuard
	got := renderTimeline([]history.TimelineRecord{
		note(guard, "loop_detected", "make failed 3 times", "", ""),
		note(guard, "budget_exceeded", "over $5", "", ""),
		note(guard, "intervention:halt", "over $5", "budget", ""),
		note(guard, "intervention:turn_ended", "", "limit", ""),
		note(guard, "intervention:steer", "one\n<two>", "user", ""),
		note(guard, "intervention:hint_sent", "", "user", "hook"),
		note(guard, "intervention:resume", "", "user", ""),
		note(event.SourceHook, "loop_detected", "says the agent", "", ""),
	}, time.UTC, false)
	want := `          loop    make failed 3 times
          budget  over $5
          guard   halted for a budget: over $5
          guard   turn ended at the hold limit
          guard   steered: one
                  <two>
          guard   hint sent by hook
          guard   resumed
          note    loop_detected: says the agent
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
