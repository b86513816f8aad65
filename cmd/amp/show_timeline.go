package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// Without --full, a text is cut to briefLines lines of briefWidth cells.
const (
	briefLines = 4
	briefWidth = 200
)

// A timeline lays out a session's records. Every line starts with a time or an
// indent of amp's own, so that an agent's text cannot pass for an entry.
type timeline struct {
	out  strings.Builder
	zone *time.Location
	full bool
	day  string
	// threads holds the work of each subagent that is still to be printed.
	threads map[string]*thread
	// started lists the subagents that each tool call started.
	started map[string][]string
}

// A thread is the records of one subagent, or of the session's own agent.
type thread struct {
	role, title string
	// startedBy is the id of a tool call, if that is known.
	startedBy string
	records   []history.TimelineRecord
}

func renderTimeline(records []history.TimelineRecord, zone *time.Location, full bool) string {
	t := timeline{zone: zone, full: full, threads: map[string]*thread{}, started: map[string][]string{}}
	callers := map[string]string{}
	for _, r := range records {
		if r.Kind == event.KindToolCall {
			callers[r.ID] = r.Subagent
		}
	}
	var subagents []string
	var root []history.TimelineRecord
	for _, r := range records {
		if r.Subagent == "" {
			root = append(root, r)
			continue
		}
		work := t.threads[r.Subagent]
		if work == nil {
			work = &thread{}
			t.threads[r.Subagent], subagents = work, append(subagents, r.Subagent)
			root = append(root, r) // It marks the place of a subagent that no tool call is known to have started.
		}
		work.records = append(work.records, r)
		if r.Info != nil {
			work.role, work.title = cmp.Or(r.Info.Role, work.role), cmp.Or(r.Info.Title, work.title)
		}
		if caller, ok := callers[r.Parent]; ok && caller != r.Subagent && work.startedBy == "" {
			work.startedBy, t.started[r.Parent] = r.Parent, append(t.started[r.Parent], r.Subagent)
		}
	}
	t.printThread("", root, "")
	for _, id := range subagents { // Only those that name each other as their starters are left.
		t.printSubagent(id, "")
	}
	return t.out.String()
}

func (t *timeline) printThread(id string, records []history.TimelineRecord, indent string) {
	var spent spending
	for _, r := range records {
		if r.Subagent != id {
			if work := t.threads[r.Subagent]; work != nil && work.startedBy == "" {
				t.printSubagent(r.Subagent, indent)
			}
			continue
		}
		switch r.Kind {
		case event.KindPrompt, event.KindReply:
			t.entry(r.Start, indent, string(r.Kind), r.Text)
		case event.KindToolCall:
			t.printTool(r, indent)
		case event.KindModelCall:
			if !isCounted(r) {
				continue
			}
			if spent.add(r); t.full {
				var one spending
				one.add(r)
				t.entry(r.Start, indent, "model", strings.TrimSpace(r.Call.Model+" "+r.Call.Purpose)+": "+one.String())
			}
		case event.KindTurnEnd:
			text := cmp.Or(string(r.Outcome), "ended")
			if spent.requests > 0 {
				text += "; " + counted(spent.requests, "request") + ", " + spent.String()
			}
			t.entry(r.Start, indent, "end", text+"\n"+r.Text)
			spent = spending{}
		case event.KindNote:
			if label, text := describeNote(r.Record); !r.IsEvidence() {
				t.entry(r.Start, indent, label, text)
			}
		default: // The rest describe the session, and are no step of it.
		}
	}
	if spent.requests > 0 {
		t.entry(time.Time{}, indent, "used", counted(spent.requests, "request")+", "+spent.String())
	}
}

func (t *timeline) printSubagent(id, indent string) {
	work := t.threads[id]
	if work == nil {
		return
	}
	delete(t.threads, id)
	t.entry(work.records[0].Start, indent, "agent", strings.TrimSuffix(cmp.Or(work.role, id)+": "+work.title, ": "))
	t.printThread(id, work.records, indent+"│ ")
}

func (t *timeline) printTool(r history.TimelineRecord, indent string) {
	tool := *cmp.Or(r.Tool, &event.ToolUse{})
	result := cmp.Or(string(r.Outcome), "no result")
	if tool.ExitCode != nil && *tool.ExitCode != 0 {
		result += fmt.Sprintf(", exit %d", *tool.ExitCode)
	}
	if !r.Start.IsZero() && r.End.After(r.Start) {
		result += ", " + roundDuration(r.End.Sub(r.Start)).String()
	}
	summary := runewidth.Truncate(display.Plain(tool.Summary), briefWidth/2, "…")
	t.entry(r.Start, indent, "tool", strings.TrimSpace(r.Name+" "+summary)+" ("+result+")")
	if t.full && tool.Input != "" {
		t.entry(time.Time{}, indent, "input", tool.Input)
	}
	if (t.full || r.Outcome == event.Failed) && tool.Output != "" {
		t.entry(time.Time{}, indent, "output", tool.Output)
	}
	for _, id := range t.started[r.ID] {
		t.printSubagent(id, indent)
	}
}

func roundDuration(d time.Duration) time.Duration {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond)
	case d < time.Minute:
		return d.Round(100 * time.Millisecond)
	default:
		return d.Round(time.Second)
	}
}

// entry prints one step, under its date if that is new.
func (t *timeline) entry(at time.Time, indent, label, text string) {
	clock := ""
	if !at.IsZero() {
		at = at.In(t.zone)
		if day := at.Format("Monday 2006-01-02"); day != t.day {
			t.day = day
			t.out.WriteString("\n" + day + "\n")
		}
		clock = at.Format(time.TimeOnly)
	}
	lines := strings.Split(strings.Trim(text, "\r\n"), "\n")
	if hidden := len(lines) - briefLines; !t.full && hidden > 1 {
		lines = append(lines[:briefLines], "… "+counted(hidden, "more line"))
	}
	for _, line := range lines {
		if line = display.Plain(strings.ReplaceAll(line, "\t", "    ")); !t.full {
			line = runewidth.Truncate(line, briefWidth, "…")
		}
		t.out.WriteString(strings.TrimRight(fmt.Sprintf("%8s  %s%-6s  %s", clock, indent, label, line), " ") + "\n")
		clock, label = "", ""
	}
}

// isCounted reports whether r is a model call that is part of its session's totals.
func isCounted(r history.TimelineRecord) bool {
	return r.Kind == event.KindModelCall && r.Call != nil && !r.Call.Superseded && !r.Copied
}

// spending adds up model calls.
type spending struct {
	requests, priced, tokens int64
	usd                      float64
}

func (s *spending) add(r history.TimelineRecord) {
	s.requests++
	if r.Call.Tokens != nil {
		s.tokens += r.Call.Tokens.Total()
	}
	if r.CostUSD != nil {
		s.priced, s.usd = s.priced+1, s.usd+*r.CostUSD
	}
}

func (s *spending) String() string {
	if s.tokens == 0 && s.priced == 0 {
		return "usage unknown"
	}
	return display.Count(s.tokens) + " tokens, " + cmp.Or(display.Cost(event.Usage{CostUSD: &s.usd, CostKnown: s.priced == s.requests}), "cost unknown")
}
