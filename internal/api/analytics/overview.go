package analytics

import (
	"context"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

// An overview's costs are null if nothing could be priced.
type overview struct {
	TotalSessions      int64    `json:"totalSessions"`
	SuccessRate        float64  `json:"successRate"`
	AvgCostPerSession  *float64 `json:"avgCostPerSession"`
	AvgCostPerSuccess  *float64 `json:"avgCostPerSuccess"`
	TotalTokens        int64    `json:"totalTokens"`
	TotalCostUSD       *float64 `json:"totalCostUsd"`
	CostKnown          bool     `json:"costKnown"`
	LoopDetectionRate  float64  `json:"loopDetectionRate"`
	AvgToolsPerSession float64  `json:"avgToolsPerSession"`

	TotalSessionsChange     float64  `json:"totalSessionsChange"`
	SuccessRateChange       float64  `json:"successRateChange"`
	CostPerSuccessChange    *float64 `json:"costPerSuccessChange"`
	LoopDetectionRateChange float64  `json:"loopDetectionRateChange"`
}

func (a *api) overview(r *request) (overview, error) {
	window := r.window()
	store, err := a.open(r)
	if err != nil {
		return overview{}, err
	}
	return overviewWithTrends(r.Context(), store, window)
}

func overviewWithTrends(ctx context.Context, store *history.Store, window history.Filter) (overview, error) {
	present, err := overviewOf(ctx, store, window)
	if err != nil {
		return present, err
	}
	window.Since, window.Until = window.Since.Add(-window.Until.Sub(window.Since)), window.Since
	before, err := overviewOf(ctx, store, window)

	present.TotalSessionsChange = percent(present.TotalSessions-before.TotalSessions, before.TotalSessions)
	present.SuccessRateChange = present.SuccessRate - before.SuccessRate
	present.LoopDetectionRateChange = present.LoopDetectionRate - before.LoopDetectionRate
	// A difference of two partial sums could have either sign.
	if present.CostKnown && before.CostKnown {
		present.CostPerSuccessChange = new(*present.AvgCostPerSuccess - *before.AvgCostPerSuccess)
	}
	return present, err
}

func overviewOf(ctx context.Context, store *history.Store, window history.Filter) (overview, error) {
	t, err := store.SessionTotals(ctx, window)
	if err != nil {
		return overview{}, err
	}
	o := overview{
		TotalSessions: t.Sessions, TotalTokens: t.TotalTokens, TotalCostUSD: t.CostUSD, CostKnown: t.CostKnown,
		SuccessRate: percent(t.Successes, t.Sessions), LoopDetectionRate: percent(t.Looped, t.Sessions),
		AvgToolsPerSession: per(float64(t.ToolCalls), t.Sessions),
	}
	if t.CostUSD != nil {
		o.AvgCostPerSession, o.AvgCostPerSuccess = new(per(*t.CostUSD, t.Sessions)), new(per(*t.CostUSD, t.Successes))
	}
	return o, nil
}
