package runs

import (
	"context"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

// A Comparison sets runs beside the first of them.
type Comparison struct {
	Baseline string     `json:"baseline"`
	Runs     []Compared `json:"runs"`
}

// Compared is one run of a [Comparison].
type Compared struct {
	TraceID       string  `json:"trace_id"`
	Task          *string `json:"task"`
	Model         *string `json:"model"`
	StoppedReason *string `json:"stopped_reason"`
	Measures
	Delta Measures `json:"delta_vs_first"`
}

// Measures is what runs are compared by.
type Measures struct {
	DurationMs  *float64 `json:"duration_ms"`
	CostUSD     *float64 `json:"cost_usd"`
	TotalTokens *int64   `json:"total_tokens"`
	ToolCalls   int64    `json:"tool_calls"`
	Failures    int64    `json:"failures"`
}

// Compare needs at least one session.
func Compare(ctx context.Context, store *history.Store, sessions []history.Session) (Comparison, error) {
	c := Comparison{Baseline: sessions[0].ID, Runs: make([]Compared, len(sessions))}
	for i, session := range sessions {
		run, err := Summary(ctx, store, session)
		if err != nil {
			return c, err
		}
		m := Measures{DurationMs: run.DurationMs, CostUSD: run.usage.CostUSD, ToolCalls: run.ToolCalls}
		if run.LLMCalls == 0 || run.usage.UnmeasuredCalls < run.LLMCalls {
			m.TotalTokens = new(run.usage.TotalTokens)
		}
		if m.Failures, err = store.CountFailures(ctx, session); err != nil {
			return c, err
		}
		c.Runs[i] = Compared{TraceID: run.TraceID, Task: run.Task, Model: run.Model, StoppedReason: run.StoppedReason, Measures: m}
		c.Runs[i].Delta = m.minus(c.Runs[0].Measures)
	}
	return c, nil
}

func (m Measures) minus(first Measures) Measures {
	return Measures{
		DurationMs: difference(m.DurationMs, first.DurationMs), CostUSD: difference(m.CostUSD, first.CostUSD),
		TotalTokens: difference(m.TotalTokens, first.TotalTokens), ToolCalls: m.ToolCalls - first.ToolCalls, Failures: m.Failures - first.Failures,
	}
}

func difference[N int64 | float64](a, b *N) *N {
	if a == nil || b == nil {
		return nil
	}
	d := *a - *b
	if fraction, ok := any(d).(float64); ok {
		d = N(round(fraction, 8))
	}
	return &d
}
