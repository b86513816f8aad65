package guard

import (
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard/budget"
	"github.com/agent-monitor-proxy/amp/internal/guard/loop"
)

// SawTool takes a sighting of a tool call, and returns what is to be published.
// One from a report with no token is not verified, and keeps its turn from
// being halted.
func (g *Guard) SawTool(s Subject, step loop.Step, verified bool) []event.Payload {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.wardOf(s)
	if w.loops == nil {
		w.loops = loop.NewDetector(g.options.LoopThreshold)
	}
	w.unverified = w.unverified || !verified
	found, ok := w.loops.Observe(step)
	if !ok {
		return nil
	}
	if found.Halted = g.options.HaltOnLoop && w.haltable() && !w.unverified; !found.Halted {
		return []event.Payload{found}
	}
	return append([]event.Payload{found}, g.hold(w, causeLoop, found.Summary, found.Subagent)...)
}

// SawPrompt starts a new turn of a subject's own agent, or of a subagent.
func (g *Guard) SawPrompt(s Subject, subagent string, at time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w := g.subjects[s]; w != nil && w.loops != nil {
		w.loops.ResetAt(subagent, at)
		w.unverified = w.unverified && subagent != ""
	}
}

// SawSubagentEnd passes the hints that a subagent never took to the subject's own agent.
func (g *Guard) SawSubagentEnd(s Subject, subagent string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.subjects[s]
	if w == nil {
		return
	}
	for i := range w.Hints {
		if w.Hints[i].Subagent == subagent {
			w.Hints[i].Subagent = ""
		}
	}
	if w.Hold != nil && w.Hold.Subagent == subagent {
		w.Hold.Subagent = ""
	}
}

// Spent takes what a model call added, and returns what is to be published.
func (g *Guard) Spent(s Subject, spend budget.Spend) []event.Payload {
	g.mu.Lock()
	defer g.mu.Unlock()
	var told []event.Payload
	for _, alert := range g.budget.Add(spend) {
		w := g.subjects[s]
		alert.Halted = alert.Level == event.BudgetExceeded && g.options.HaltOnBudget && w.haltable()
		if told = append(told, alert); alert.Halted {
			told = append(told, g.hold(w, causeBudget, alert.Summary, "")...)
		}
	}
	return told
}

// SetEarlier tells the budgets what was spent on a day before amp started.
func (g *Guard) SetEarlier(day time.Time, byProject map[string]event.Usage) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.budget.SetEarlier(day, byProject)
}
