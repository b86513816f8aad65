package metrics

import (
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func (c *collector) collectLive(p page) {
	type agentState struct {
		agent string
		state event.State
	}
	var (
		snapshot      = c.Snapshot()
		counts        = map[agentState]float64{}
		stale, halted float64
		longestWait   time.Duration
	)
	for _, instance := range snapshot.Instances {
		if instance.Stale {
			stale++
			continue
		}
		counts[agentState{c.agents.of("", instance.Type), instance.State}]++
		if instance.Halt != nil {
			halted++
		}
		if instance.State == event.Waiting && instance.StateChangedAt != 0 {
			longestWait = max(longestWait, time.Since(instance.StateChangedAt.Time()))
		}
	}
	// An agent that was once seen keeps its series, so that a graph falls to zero and does not break off.
	for agent := range c.agents.known {
		for _, state := range event.States() {
			counts[agentState{agent.value, state}] += 0
		}
	}
	instances := p.family("amp_instances", "Running agents, stale ones aside.", "agent", "state")
	for key, count := range counts {
		instances(count, key.agent, string(key.state))
	}
	p.family("amp_instances_stale", "Agents of hosts that have gone silent.")(stale)
	p.family("amp_instances_halted", "Agents that amp holds.")(halted)
	p.family("amp_longest_wait_seconds", "How long the agent that has waited longest for its user has done so.")(longestWait.Seconds())
	c.collectQuota(p, snapshot.Summary.Quota)
}

func (c *collector) collectQuota(p page, readings []event.QuotaReading) {
	shares := map[[2]string]float64{}
	for _, reading := range readings {
		for _, window := range reading.Windows {
			if window.ResetsAt == 0 || window.ResetsAt.Time().After(time.Now()) {
				key := [2]string{c.providers.of("", reading.Provider), c.windows.of("", strconv.FormatInt(window.Minutes, 10)+"m")}
				shares[key] = max(shares[key], window.UsedPercent/100)
			}
		}
	}
	used := p.family("amp_quota_used_ratio", "The used share of a provider's rate limit, until its window resets.", "provider", "window")
	for key, share := range shares {
		used(share, key[0], key[1])
	}
}
