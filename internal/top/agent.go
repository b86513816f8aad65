package top

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

// An agent is one row.
type agent struct {
	event.Instance
	trouble
}

// agentOf takes the loop of a hold from the hold, which outlasts the daemon's events.
func agentOf(i event.Instance, t trouble) agent {
	if i.Halt != nil {
		t.loop = cmp.Or(i.Halt.Loop, t.loop)
	}
	return agent{i, t}
}

// looping is true of a loop that amp has reported and lets run.
func (a agent) looping() bool { return a.loop != nil && !a.Stale && display.IsWorking(a.State) }

// urgency puts an agent that loops beside one that has failed.
func (a agent) urgency() int {
	if a.looping() {
		return display.Urgency(event.Instance{State: event.Idle, Reason: event.ReasonFailed})
	}
	return display.Urgency(a.Instance)
}

func (a agent) since() time.Time { return display.Since(a.Instance) }

func (a agent) state() string {
	if a.looping() {
		return display.State(a.State, "loop", a.Guessed)
	}
	return display.Standing(a.Instance)
}

// briefID leaves out the host, which has a column of its own.
func (a agent) briefID() string {
	if a.Host == "" {
		return a.ID
	}
	id, _, _ := strings.Cut(a.ID, "@")
	return id
}

// briefState is the reason alone, where there is one.
func (a agent) briefState() string {
	if a.Stale {
		return "stale"
	}
	if a.looping() {
		return "looping"
	}
	return display.State(cmp.Or(event.State(a.Reason), a.State), "", a.Guessed)
}

// why is the one line that best explains the state.
func (a agent) why() string {
	switch {
	case a.looping():
		return a.loop.Summary
	case a.Reason == event.ReasonFailed && a.fatal != "" && !a.Stale:
		return a.fatal
	case a.Stale, a.Halt != nil, a.Activity != "", len(a.Session.Messages) == 0:
		return display.Activity(a.Instance)
	default:
		return a.Session.Messages[len(a.Session.Messages)-1].ContentPreview
	}
}

// matches is true if each word of filter is somewhere in what describes a.
func (a agent) matches(filter string) bool {
	text := strings.ToLower(strings.Join([]string{
		a.ID, a.Host, a.DisplayName, a.SessionID, a.state(), a.briefState(), a.ProjectPath, a.Branch, a.Model, a.Title, a.why(),
	}, "\n"))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(filter)), func(word string) bool { return !strings.Contains(text, word) })
}

// An order sorts agents, with the one of most interest first.
type order struct {
	name, heading string
	compare       func(a, b agent) int
}

const hostHeading = "HOST"

var orders = []order{
	{"need", "STATE", func(a, b agent) int {
		if display.IsWorking(a.State) && display.IsWorking(b.State) { // By time, they would trade places at each step.
			return cmp.Compare(b.urgency(), a.urgency())
		}
		return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), cmp.Compare(a.StateChangedAt, b.StateChangedAt))
	}},
	{"cost", "COST", largest(func(a agent) *float64 { return a.Stats.CostUSD })},
	{"burn", "BURN", largest(func(a agent) *float64 { return a.Stats.BurnUSDPerHour })},
	{"tokens", "TOKENS", func(a, b agent) int { return cmp.Compare(b.Stats.TotalTokens, a.Stats.TotalTokens) }},
	{"context", "CONTEXT", largest(func(a agent) *float64 {
		if a.Context == nil || a.Context.WindowTokens == 0 {
			return nil
		}
		return &a.Context.Percent
	})},
	{"project", "PROJECT", func(a, b agent) int {
		return cmp.Compare(strings.ToLower(display.Folder(a.ProjectPath)), strings.ToLower(display.Folder(b.ProjectPath)))
	}},
	{"host", hostHeading, func(a, b agent) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(b.urgency(), a.urgency()))
	}},
}

// largest sorts by a figure, with unknown ones after zero.
func largest(figure func(agent) *float64) func(a, b agent) int {
	rank := func(a agent) float64 { return *cmp.Or(figure(a), new(-1.0)) }
	return func(a, b agent) int { return cmp.Compare(rank(b), rank(a)) }
}

// Sorts names the orders of the list. The first is the default.
func Sorts() (names []string) {
	for _, o := range orders {
		names = append(names, o.name)
	}
	return names
}
