package runs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const decisionName = "hitl.decision"

// machines are the first words of approvers that are no person.
var machines = []string{"auto", "automatic", "autoapprove", "policy", "rule", "system", "config"}

// An Approval is one decision on whether a tool may run.
type Approval struct {
	Tool      string  `json:"tool"`
	Decision  *string `json:"decision"`
	Approver  *string `json:"approver"`
	Rationale string  `json:"rationale"`
	Edited    bool    `json:"edited"`
	Ref
	byPerson bool
}

func (a Approval) denies() bool { return a.Decision != nil && strings.EqualFold(*a.Decision, "deny") }

// Approvals returns the latest decisions, in the order of their spans' starts.
func Approvals(ctx context.Context, store *history.Store, scope history.Scope, limit int) ([]Approval, error) {
	steps, err := store.Decided(ctx, scope, limit)
	slices.Reverse(steps)
	sortByStart(steps)
	log := []Approval{}
	for _, step := range steps {
		log = append(log, decisionsOf(step.Record)...)
	}
	return log[max(0, len(log)-limit):], err
}

// decisionsOf reads a span's events, or else its attributes. A call that was
// refused without either has a denial by no known approver.
func decisionsOf(r event.Record) (decisions []Approval) {
	add := func(attrs event.Attributes) {
		approver := attrs.Text("hitl.approver")
		firstWord := strings.ToLower(approver[:strings.IndexAny(approver+" ", " -_:")])
		decisions = append(decisions, Approval{
			Tool: *cmp.Or(toolOf(r), new(nameOf(r))), Decision: textOrNil(attrs.Text(decisionName)), Approver: textOrNil(approver),
			Rationale: text(attrs.Text("hitl.rationale")), Ref: refOf(r), byPerson: !slices.Contains(machines, firstWord),
			Edited: !slices.Contains([]string{"", "false", "0"}, strings.ToLower(attrs.Text("hitl.edited"))),
		})
	}
	for _, e := range sent(r).Events {
		if e.Name == decisionName {
			add(e.Attrs)
		}
	}
	switch {
	case decisions != nil:
	case sent(r).Attrs.Text(decisionName) != "":
		add(r.Span.Attrs)
	case r.Kind == event.KindToolCall && r.Outcome == event.Denied:
		return []Approval{{Tool: text(cmp.Or(r.Name, "?")), Decision: new("deny"), Rationale: *cmp.Or(detailOf(r), new("")), Ref: refOf(r)}}
	}
	return decisions
}
