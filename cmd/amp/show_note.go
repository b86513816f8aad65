package main

import (
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

// describeNote gives a note's label and text in a timeline. The guard's notes
// have labels of their own, which no note of an agent's can take.
func describeNote(r event.Record) (label, text string) {
	label, lead := "note", r.Name
	if r.Source&event.SourceGuard != 0 {
		switch kind, action, _ := strings.Cut(r.Name, ":"); event.Type(kind) {
		case event.TypeLoopDetected:
			return "loop", r.Text
		case event.TypeBudgetExceeded:
			return "budget", r.Text
		case event.TypeIntervention:
			label, lead = "guard", describeIntervention(event.Action(action), r.Attrs)
		}
	}
	return label, strings.TrimSuffix(lead+": "+r.Text, ": ")
}

func describeIntervention(action event.Action, attrs map[string]string) string {
	switch action {
	case event.ActionHalt:
		return display.Halt(event.Halt{Cause: attrs["cause"]})
	case event.ActionSteer:
		return "steered"
	case event.ActionResume:
		return "resumed"
	case event.ActionHintSent:
		return strings.TrimSuffix("hint sent by "+attrs["via"], " by ")
	case event.ActionTurnEnded:
		return "turn ended at the hold limit"
	default:
		return string(action)
	}
}
