package server

import (
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// shareOf returns what a tenant may see of a snapshot. The owner sees all.
func shareOf(live Live, tenant string) event.Snapshot {
	if divided, ok := live.(TenantLive); ok {
		return divided.SnapshotOf(tenant)
	}
	s := live.Snapshot()
	if tenant != "" {
		s.Instances = covered(s.Instances, bus.Filter{Tenant: tenant})
		s.Summary = summaryOf(s.Instances)
	}
	return s
}

// summaryOf has no quota, since a reading does not say whose it is.
func summaryOf(instances []event.Instance) event.Summary {
	sum := event.Summary{
		Usage: event.Usage{CostKnown: true}, TotalInstances: len(instances),
		ByType: map[string]event.TypeSummary{}, ByState: map[event.State]int{}, Quota: []event.QuotaReading{},
	}
	for _, state := range event.States() {
		sum.ByState[state] = 0
	}
	cost := 0.0
	for _, instance := range instances {
		stats, ofType := instance.Stats, sum.ByType[instance.Type]
		sum.InputTokens += stats.InputTokens
		sum.CacheReadTokens += stats.CacheReadTokens
		sum.CacheWriteTokens += stats.CacheWriteTokens
		sum.OutputTokens += stats.OutputTokens
		sum.ReasoningTokens += stats.ReasoningTokens
		sum.TotalTokens += stats.TotalTokens
		sum.TotalToolCalls += stats.ToolCallCount
		sum.TotalMessages += stats.MessageCount
		sum.CostKnown = sum.CostKnown && stats.CostKnown
		if stats.CostUSD != nil {
			cost += *stats.CostUSD
		}
		sum.ByState[instance.State]++
		sum.ByType[instance.Type] = event.TypeSummary{Count: ofType.Count + 1, Tokens: ofType.Tokens + stats.TotalTokens}
	}
	if cost > 0 || sum.CostKnown {
		sum.CostUSD = &cost
	}
	sum.ActiveInstances = sum.TotalInstances - sum.ByState[event.Completed] - sum.ByState[event.Stopped]
	return sum
}
