package guard

import (
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// maxHeldTraces is how many traces of one tenant can be held for loops. Nothing
// ends a hold but an answer, and a program can make traces without end.
const maxHeldTraces = 100

// SetTenant says whether a tenant's loops are held as well as told of.
func (g *Guard) SetTenant(tenant string, haltsOnLoop bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tenantHalts[tenant] = haltsOnLoop
}

// haltsOnLoop needs g.mu.
func (g *Guard) haltsOnLoop(s Subject) bool {
	halts := g.options.HaltOnLoop
	if s.Tenant != "" {
		halts = g.tenantHalts[s.Tenant]
	}
	if !halts || s.Agent != event.Traced {
		return halts
	}
	held := 0
	for _, w := range g.subjects {
		if w.Hold != nil && w.Agent == s.Agent && w.Tenant == s.Tenant {
			held++
		}
	}
	return held < maxHeldTraces
}

// CanAsk makes a trace haltable: it has a key, with which it can [Guard.Ask].
func (g *Guard) CanAsk(s Subject) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.wardOf(s).reached |= event.SourceReport
}

// An Answer is what a program is told that asks, in place of passing the gate.
type Answer struct {
	Held bool
	// Answered is true once a person has steered or released it.
	Answered bool
	Hint     string
}

// Ask tells how a subject stands, and returns what is to be published. With
// collect, the hint is given this once, unless the subject's requests pass the
// proxy, which then delivers it.
func (g *Guard) Ask(s Subject, collect bool) (Answer, []event.Payload) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w := g.subjects[s]
	if w == nil || w.Hold != nil {
		return Answer{Held: w != nil}, nil
	}
	texts := make([]string, len(w.Hints))
	for i, h := range w.Hints {
		texts[i] = h.Text
	}
	answer := Answer{Answered: len(texts) > 0 || !w.answeredAt.IsZero(), Hint: strings.Join(texts, "\n\n")}
	if !collect || len(texts) == 0 || w.reached&event.SourceProxy != 0 {
		return answer, nil
	}
	w.Hints = nil
	g.changed()
	return answer, []event.Payload{hintSent(answer.Hint, "poll")}
}
