package runs

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	maxTools        = 10_000
	maxTracesOfTool = 10
)

// A ToolStat sums the calls of one tool. Traces are the latest runs that called it.
type ToolStat struct {
	Tool           string   `json:"tool"`
	Calls          int64    `json:"calls"`
	Errors         int64    `json:"errors"`
	ErrorRate      float64  `json:"error_rate"`
	Denials        int64    `json:"denials"`
	MeanDurationMs *float64 `json:"mean_duration_ms"`
	P95DurationMs  *float64 `json:"p95_duration_ms"`
	LastError      *string  `json:"last_error"`
	Traces         []string `json:"traces"`
	OmittedTraces  int64    `json:"omitted_traces,omitempty"`
}

type toolTally struct {
	ToolStat
	durations []time.Duration
	failedAt  time.Time
	lastRun   event.Session
}

// ToolStats returns those of one tool, or of all if its name is empty: the most
// errors first, and then the slowest. Of each call it holds only the duration.
func ToolStats(ctx context.Context, store *history.Store, scope history.Scope, tool string, limit int) ([]ToolStat, error) {
	tallies := map[string]*toolTally{}
	err := store.EachOutlined(ctx, history.Outline{Scope: scope, Kind: event.KindToolCall}, func(step history.Step) {
		name := cmp.Or(step.Name, "?")
		if tool != "" && tool != name || len(tallies) > maxTools {
			return
		}
		if tallies[name] == nil {
			tallies[name] = &toolTally{ToolStat: ToolStat{Tool: text(name)}}
		}
		tallies[name].add(step.Record)
	})
	if len(tallies) > maxTools {
		return nil, fmt.Errorf("there are over %d tools: give a trace_id or a tool_name", maxTools)
	}
	stats := []ToolStat{}
	for _, t := range tallies {
		stats = append(stats, t.finish())
	}
	slices.SortFunc(stats, func(a, b ToolStat) int {
		return cmp.Or(cmp.Compare(b.Errors, a.Errors), cmp.Compare(orZero(b.MeanDurationMs), orZero(a.MeanDurationMs)), cmp.Compare(a.Tool, b.Tool))
	})
	return stats[:min(limit, len(stats))], err
}

func (t *toolTally) add(r event.Record) {
	t.Calls++
	if d, known := took(r); known {
		t.durations = append(t.durations, d)
	}
	if r.Failed() {
		t.Errors++
		if detail := detailOf(r); detail != nil && !startOf(r).Before(t.failedAt) {
			t.LastError, t.failedAt = detail, startOf(r)
		}
	}
	if r.Outcome == event.Denied {
		t.Denials++
	}
	if r.Session == t.lastRun {
		return
	}
	if t.lastRun = r.Session; len(t.Traces) < maxTracesOfTool {
		t.Traces = append(t.Traces, r.Session.ID)
	} else {
		t.OmittedTraces++
	}
}

func (t *toolTally) finish() ToolStat {
	t.ErrorRate = round(float64(t.Errors)/float64(t.Calls), 4)
	slices.Sort(t.Traces)
	if n := float64(len(t.durations)); n > 0 {
		var sum float64
		for _, d := range t.durations {
			sum += float64(d)
		}
		slices.Sort(t.durations)
		t.MeanDurationMs = new(round(sum/n/float64(time.Millisecond), 2))
		t.P95DurationMs = new(millis(t.durations[int(math.RoundToEven((n-1)*0.95))]))
	}
	return t.ToolStat
}
