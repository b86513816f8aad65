package subagents

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// A handoff is an [Edge] in the making.
type handoff struct {
	from, to   *agent
	delegation string
	guessed    bool
	wait       time.Duration
	evidence   []string
}

// noteHandoffs takes what an event of a says of where its work came from.
func (t *team) noteHandoffs(a *agent, e canonical.Event) {
	parentID := cmp.Or(e.Scope.ParentAgentID, e.Payload.Text("parent_agent_id"))
	delegation := cmp.Or(e.Scope.DelegationID, e.Payload.Text("delegation_id"))
	holder := t.holders[delegation]
	if delegation != "" && holder == nil {
		t.holders[delegation] = a
	}
	if parentID != "" && parentID != a.AgentID {
		parent := t.named(parentID, e.Seq)
		a.parent = cmp.Or(a.parent, parent)
		t.state(parent, a, delegation, e)
		if holder == parent {
			return
		}
	}
	// A parent that names its child's delegation, as when it takes the result, was handed nothing.
	if holder != nil && holder != a && holder.parent != a {
		t.state(holder, a, delegation, e)
	}
}

// state notes that e, an event of to, has its work from from.
func (t *team) state(from, to *agent, delegation string, e canonical.Event) {
	h := t.byEnds[[2]*agent{from, to}]
	if h == nil {
		h = t.connect(from, to)
		if n := len(from.events); n > 0 {
			h.wait = max(0, e.Time.Sub(from.events[n-1].Time.Time))
			h.evidence = append(h.evidence, from.events[n-1].ID)
		}
	}
	h.delegation = cmp.Or(h.delegation, delegation)
	if len(h.evidence) < maxEdgeEvidence {
		h.evidence = append(h.evidence, e.ID)
	}
}

func (t *team) connect(from, to *agent) *handoff {
	h := &handoff{from: from, to: to}
	t.byEnds[[2]*agent{from, to}], t.handoffs = h, append(t.handoffs, h)
	from.children = append(from.children, to)
	return h
}

// link makes one tree of the agents. A parent is the stated one, else whoever
// handed over work, else the root.
func (t *team) link() {
	if len(t.agents) == 0 {
		return
	}
	for _, h := range t.handoffs {
		h.to.parent = cmp.Or(h.to.parent, h.from)
	}
	t.cutCircles()
	// The prompt before a named agent's first event is no agent above it.
	t.root = t.agents[max(0, slices.IndexFunc(t.agents, func(a *agent) bool { return !a.Synthetic }))]
	for t.root.parent != nil {
		t.root = t.root.parent
	}
	for _, a := range t.agents {
		if a.parent == nil && a != t.root {
			a.parent = t.root
			if t.byEnds[[2]*agent{t.root, a}] == nil {
				h := t.connect(t.root, a)
				h.guessed, h.evidence = true, first(a.Evidence, maxEdgeEvidence)
			}
		}
	}
	t.setLevels()
	t.countSecondTries()
}

// cutCircles takes the parent from an agent that is said to descend from itself.
func (t *team) cutCircles() {
	reachedFrom := map[*agent]*agent{}
	for _, start := range t.agents {
		at := start
		for at != nil && reachedFrom[at] == nil {
			reachedFrom[at], at = start, at.parent
		}
		if at != nil && reachedFrom[at] == start {
			at.parent = nil
		}
	}
}

func (t *team) setLevels() {
	for queue := []*agent{t.root}; len(queue) > 0; queue = queue[1:] {
		for _, child := range queue[0].children {
			if child.parent == queue[0] {
				child.ParentAgentID, child.Level = child.parent.AgentID, child.parent.Level+1
				queue = append(queue, child)
			}
		}
	}
}

// countSecondTries counts as a retry an agent that its parent started, after
// another had failed, on the same task or delegation.
func (t *team) countSecondTries() {
	type work struct {
		parent *agent
		name   string
	}
	latest := map[work]*agent{}
	for _, a := range t.agents {
		if a.parent == nil {
			continue
		}
		w := work{a.parent, cmp.Or(a.task, t.byEnds[[2]*agent{a.parent, a}].delegation)}
		if before := latest[w]; w.name != "" && before != nil && before.Status == failed && before.EndSeq < a.StartSeq {
			a.retries += before.retries + 1
			a.retryEvidence = slices.Concat(first(before.retryEvidence, maxBottleneckEvidence), first(a.Evidence, 1), a.retryEvidence)
		}
		latest[w] = a
	}
}
