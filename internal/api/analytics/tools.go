package analytics

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/insight/toolscore"
)

type toolRow struct {
	ToolName    string  `json:"toolName"`
	TotalCalls  int64   `json:"totalCalls"`
	SuccessRate float64 `json:"successRate"`
	// AvgDurationMs is null if no call was timed.
	AvgDurationMs *float64 `json:"avgDurationMs"`
	RetryRate     float64  `json:"retryRate"`
	ErrorRate     float64  `json:"errorRate"`
}

func (a *api) tools(r *request) ([]toolRow, error) {
	query := history.ToolQuery{Filter: r.window(), Repeats: a.LoopThreshold, Limit: maxTools}
	store, err := a.open(r)
	if err != nil {
		return nil, err
	}
	tools, err := store.ToolTotals(r.Context(), query)
	rows := make([]toolRow, len(tools))
	for i, t := range tools {
		rows[i] = toolRow{
			ToolName: t.Name, TotalCalls: t.Calls,
			SuccessRate: percent(t.Successes, t.Calls), RetryRate: percent(t.Retries, t.Calls), ErrorRate: percent(t.Failures, t.Calls),
		}
		if t.MeanNanos != nil {
			rows[i].AvgDurationMs = new(*t.MeanNanos / float64(time.Millisecond))
		}
	}
	return rows, err
}

type insight struct {
	ToolName       string  `json:"toolName"`
	QValue         float64 `json:"qValue"`
	ActionCount    int64   `json:"actionCount"`
	AvgReward      float64 `json:"avgReward"`
	Recommendation string  `json:"recommendation"`
	// SampleSize counts the sessions that the score rests on.
	SampleSize int64   `json:"sampleSize"`
	ProjectID  *string `json:"projectId"`
}

// insights scores each tenant's tools apart, also for the owner, who is shown them all.
func (a *api) insights(r *request) ([]insight, error) {
	tenants := []string{r.tenant()}
	store, err := a.open(r)
	if err == nil && tenants[0] == "" {
		tenants, err = store.TenantsWithSessions(r.Context())
	}
	if err != nil {
		return nil, err
	}
	insights := []insight{}
	for _, tenant := range tenants {
		table := toolscore.Table{}
		if err := store.Episodes(r.Context(), tenant, maxEpisodes, table.Learn); err != nil {
			return nil, err
		}
		for _, s := range table.Scores() {
			insights = append(insights, insight{
				ToolName: s.Tool, QValue: s.Value(), ActionCount: s.Updates, AvgReward: s.MeanReward,
				Recommendation: s.Recommendation(), SampleSize: s.Sessions, ProjectID: orNull(tenant),
			})
		}
	}
	slices.SortStableFunc(insights, func(a, b insight) int { return cmp.Compare(b.QValue, a.QValue) })
	return insights[:min(len(insights), maxTools)], nil
}
