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
	// Spans come in batches, so those of a loop may still come after its answer.
	if step.Call.Span != nil && step.Call.Time().Before(w.answeredAt.Truncate(time.Millisecond)) {
		return nil
	}
	if w.loops == nil {
		w.loops = loop.NewDetector(g.options.LoopThreshold)
	}
	if !verified {
		w.unverifiedAt = time.Now()
	}
	found, ok := w.loops.Observe(step)
	if !ok {
		return nil
	}
	if found.Halted = w.haltable() && w.unverifiedAt.IsZero() && g.haltsOnLoop(s); !found.Halted {
		return []event.Payload{found}
	}
	return append([]event.Payload{found}, g.hold(w, event.Halt{Cause: causeLoop, Summary: found.Summary, Loop: &found}, found.Subagent)...)
}

// SawPrompt starts a new turn of a subject's own agent, or of a subagent.
func (g *Guard) SawPrompt(s Subject, subagent string, at time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w := g.subjects[s]; w != nil && w.loops != nil {
		w.loops.ResetAt(subagent, at)
		// A file may tell of a prompt after hooks have told of that turn's calls.
		if subagent == "" && !w.unverifiedAt.After(at) {
			w.unverifiedAt = time.Time{}
		}
	}
}

// SawTurnEnd takes the end of a subagent, or of a turn of the subject's own
// agent. A turn that was cut short may take its subagents with it, unannounced.
func (g *Guard) SawTurnEnd(s Subject, subagent string, outcome event.Outcome) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w := g.subjects[s]; w != nil && (subagent != "" || outcome != event.Succeeded) {
		g.readdress(w, subagent)
	}
}

// readdress passes what was meant for a subagent that has gone, or for any if
// that is "", to the subject's own agent. It needs g.mu.
func (g *Guard) readdress(w *ward, gone string) {
	pass := func(addressee *string) {
		if *addressee != "" && (gone == "" || *addressee == gone) {
			*addressee = ""
			g.changed()
		}
	}
	for i := range w.Hints {
		pass(&w.Hints[i].Subagent)
	}
	if w.Hold != nil {
		pass(&w.Hold.Subagent)
	}
}

// Spent takes what a model call added, and returns what is to be published.
func (g *Guard) Spent(s Subject, spend budget.Spend) []event.Payload {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.subjects[s]
	// The budgets are the owner's, and no tenant may have others halted by them.
	spend.Unverified = spend.Unverified || s.Tenant != ""
	// Releasing a hold that has another cause is no answer to a budget.
	spend.Halts = g.options.HaltOnBudget && w.haltable() && w.Hold == nil
	var told []event.Payload
	for _, alert := range g.budget.Add(spend) {
		if told = append(told, alert); alert.Halted {
			told = append(told, g.hold(w, event.Halt{Cause: causeBudget, Summary: alert.Summary}, "")...)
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
