package subagents

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/insight/breakdown"
)

// syntheticSpan is how many events that name no agent may pass for the work of one.
const syntheticSpan = 50

// An agent is a [Node] with what it takes to work it out.
type agent struct {
	Node
	events   []canonical.Event
	parent   *agent
	children []*agent
	// task is what the agent was asked to do, where its start tells.
	task string
	// ended is the status that its latest end states. It outranks what its work suggests.
	ended   string
	changed bool
	retries int
	// Each of these lists event ids.
	calls, failedChecks, retryEvidence []string
}

// A team is the agents of one session.
type team struct {
	agents   []*agent
	byID     map[string]*agent
	root     *agent
	handoffs []*handoff
	byEnds   map[[2]*agent]*handoff
	// holders has the first agent to name each delegation.
	holders map[string]*agent
	spent   Spending
	// mainIsNamed says that an agent calls its parent [canonical.MainAgent], which then made the events that name none.
	mainIsNamed bool
}

// gather gives each event to its agent, and notes the handoffs that events state.
func gather(log canonical.Log) *team {
	t := &team{byID: map[string]*agent{}, byEnds: map[[2]*agent]*handoff{}, holders: map[string]*agent{}}
	t.mainIsNamed = slices.ContainsFunc(log.Events, func(e canonical.Event) bool { return e.Scope.ParentAgentID == canonical.MainAgent })
	intents := map[string]*canonical.Intent{}
	for _, intent := range canonical.ByIntent(log) {
		for _, e := range intent.Events {
			intents[e.ID] = &intent
		}
	}
	for _, e := range log.Events {
		if intent := intents[e.ID]; intent != nil && e.Basis != canonical.Forensic {
			a := t.agentOf(e, intent)
			t.noteHandoffs(a, e)
			a.take(e)
		} else if a := t.byID[e.Scope.AgentID]; a != nil && e.Kind == "session_end" && e.Derived {
			a.end(e.Payload.Text("outcome"))
		}
	}
	for _, a := range t.agents {
		a.settle(&t.spent)
	}
	return t
}

func (t *team) agentOf(e canonical.Event, intent *canonical.Intent) *agent {
	id := cmp.Or(e.Scope.AgentID, e.Payload.Text("agent_id"))
	if id == "" && e.Actor.Type == "agent" {
		id = e.Actor.ID
	}
	if id == "" && t.mainIsNamed {
		id = canonical.MainAgent
	}
	if id != "" {
		return t.named(id, e.Seq)
	}
	module := cmp.Or(e.Scope.Module, "general")
	a := t.named(fmt.Sprintf("agent:%s:%s:%d", intent.ID, module, e.Seq/syntheticSpan), e.Seq)
	a.Synthetic, a.Label = true, fmt.Sprintf("%s (%s)", intent.Title, module)
	return a
}

// named returns an agent, and adds it if seq is its first mention.
func (t *team) named(id string, seq int64) *agent {
	a := t.byID[id]
	if a == nil {
		a = &agent{Node: Node{AgentID: id, Label: id, Window: breakdown.Window{StartSeq: seq, EndSeq: seq}, Evidence: []string{}}}
		t.byID[id], t.agents = a, append(t.agents, a)
	}
	return a
}

func (a *agent) take(e canonical.Event) {
	a.events = append(a.events, e)
	a.EndSeq = e.Seq
	a.EventCount++
	if len(a.Evidence) < maxNodeEvidence {
		a.Evidence = append(a.Evidence, e.ID)
	}
	if e.Side() == canonical.Output {
		a.DeliverableCount++
	}
	switch e.Kind {
	case "file_op", "diff_summary":
		a.changed = true
	case "verification", "verification_run":
		if e.Payload.Text("result") == "fail" || e.Payload.Text("status") == "failed" {
			a.failedChecks = append(a.failedChecks, e.ID)
		}
	case "background_activity":
		if e.Payload.Text("worker_type") == "subagent" {
			a.live(e)
		}
	}
}

// live follows the agent's starts and ends.
func (a *agent) live(e canonical.Event) {
	action := e.Payload.Text("action")
	if action == "retry" || action == "spawn" && a.ended == failed {
		a.retries++
		a.retryEvidence = append(a.retryEvidence, e.ID)
	}
	switch action {
	case "spawn", "retry":
		a.ended = ""
		a.task = cmp.Or(e.Payload.Text("title"), a.task)
		a.Label = cmp.Or(a.task, e.Payload.Text("role"), a.Label)
	case "stop":
		a.end(e.Payload.Text("outcome"))
	}
}

func (a *agent) end(outcome string) {
	switch outcome {
	case completed:
		a.ended = completed
	case failed, "aborted":
		a.ended = failed
	}
}

// settle works out the agent's status and tokens, and adds those to the session's.
func (a *agent) settle(session *Spending) {
	switch {
	case a.ended != "":
		a.Status = a.ended
	case len(a.failedChecks) > 0:
		a.Status = failed
	case a.changed:
		a.Status = completed
	default:
		a.Status = active
	}
	for i, e := range a.events {
		if usage, ok := e.Usage(); ok {
			split := divide(usage.TotalTokens, e.ID, breakdown.Near(a.events, i))
			a.calls = append(a.calls, e.ID)
			a.add(usage, split)
			session.add(usage, split)
		}
	}
}

func (s *Spending) add(usage canonical.Usage, split breakdown.Split) {
	s.TokenTotal += usage.TotalTokens
	s.Split = s.Plus(split)
	s.Cost = s.With(usage)
}

// divide weighs an event of either side ten times as much as one of neither, which counts for both.
func divide(tokens int64, callID string, near []canonical.Event) breakdown.Split {
	const sided = 10
	context, output := 0, 0
	for _, e := range near {
		switch side := e.Side(); {
		case side == canonical.Context:
			context += sided
		case side == canonical.Output:
			output += sided
		case e.ID != callID:
			context++
			output++
		}
	}
	return breakdown.Divide(tokens, context, output)
}
