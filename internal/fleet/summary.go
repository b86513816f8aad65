package fleet

import "github.com/agent-monitor-proxy/amp/bus/event"

// SummaryOf sums up some of one machine's instances. It has no quota, since a reading does not say whose it is.
func SummaryOf(instances []event.Instance) event.Summary {
	return summarize(instances, []event.Summary{totalsOf(instances)})
}

// summarize counts instances, and adds up the totals of their machines. Those
// are not the sums of the instances' own: a session with two processes counts once.
func summarize(instances []event.Instance, machines []event.Summary) event.Summary {
	sum := noTotals()
	for _, machine := range machines {
		add(&sum, machine)
	}
	if sum.CostKnown && sum.CostUSD == nil {
		sum.CostUSD = new(0.0)
	}
	for _, state := range event.States() {
		sum.ByState[state] = 0
	}
	sum.TotalInstances = len(instances)
	for _, i := range instances {
		ofType := sum.ByType[i.Type]
		ofType.Count++
		sum.ByType[i.Type] = ofType
		if i.Stale {
			sum.StaleInstances++
		} else {
			sum.ByState[i.State]++
		}
	}
	sum.ActiveInstances = sum.TotalInstances - sum.StaleInstances - sum.ByState[event.Completed] - sum.ByState[event.Stopped]
	return sum
}

// totalsOf adds up instances that are only a part of their machine's.
func totalsOf(instances []event.Instance) event.Summary {
	sum := noTotals()
	for _, i := range instances {
		add(&sum, event.Summary{
			Usage: i.Stats.Usage, TotalToolCalls: i.Stats.ToolCallCount, TotalMessages: i.Stats.MessageCount,
			ByType: map[string]event.TypeSummary{i.Type: {Tokens: i.Stats.TotalTokens}},
		})
	}
	return sum
}

func noTotals() event.Summary {
	return event.Summary{
		Usage:  event.Usage{CostKnown: true},
		ByType: map[string]event.TypeSummary{}, ByState: map[event.State]int{}, Quota: []event.QuotaReading{},
	}
}

func add(sum *event.Summary, more event.Summary) {
	sum.Usage = plus(sum.Usage, more.Usage, 1)
	sum.CostKnown = sum.CostKnown && more.CostKnown
	sum.TotalToolCalls += more.TotalToolCalls
	sum.TotalMessages += more.TotalMessages
	sum.Quota = append(sum.Quota, more.Quota...)
	for agent, ofType := range more.ByType {
		sum.ByType[agent] = event.TypeSummary{Tokens: sum.ByType[agent].Tokens + ofType.Tokens}
	}
}

// plus returns a with b added, or taken away if sign is -1. It keeps a's CostKnown.
func plus(a, b event.Usage, sign float64) event.Usage {
	tokens := tokensOf(a).Plus(tokensOf(b))
	if sign < 0 {
		tokens = tokensOf(a).Minus(tokensOf(b))
	}
	sum := tokens.Usage()
	if sum.CostKnown = a.CostKnown; a.CostUSD != nil || b.CostUSD != nil {
		sum.CostUSD = new(dollars(a) + sign*dollars(b))
	}
	return sum
}

func tokensOf(u event.Usage) event.Tokens {
	return event.Tokens{Input: u.InputTokens, CacheRead: u.CacheReadTokens, CacheWrite: u.CacheWriteTokens, Output: u.OutputTokens, Reasoning: u.ReasoningTokens}
}

func dollars(u event.Usage) float64 {
	if u.CostUSD == nil {
		return 0
	}
	return *u.CostUSD
}
