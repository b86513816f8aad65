package main

import (
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

// An outcome is the state that ended a wait.
type outcome struct {
	ID        string       `json:"id"`
	SessionID string       `json:"sessionId,omitempty"`
	State     event.State  `json:"state"`
	Reason    event.Reason `json:"reason,omitempty"`
	Guessed   bool         `json:"guessed,omitempty"`
	Activity  string       `json:"activity,omitempty"`
	Project   string       `json:"projectPath,omitempty"`
}

// A waiter decides, event by event, whether a wait is over.
type waiter struct {
	// ids is empty for any instance.
	ids    []string
	states []event.State
	// notBefore passes over states that were entered earlier.
	notBefore event.Millis
}

func (w *waiter) step(e event.Event) *outcome {
	switch data := e.Data.(type) {
	case event.Snapshot:
		return w.snapshot(data.Instances)
	case event.InstanceDiscovered:
		return w.standing(data.Instance)
	case event.StateChange:
		o := outcome{e.InstanceID, e.SessionID, data.NewState, data.Reason, data.Guessed, data.Activity, data.Project}
		// Of agents that were not named, only one that dies at work is news.
		exited := o.State == event.Stopped && (len(w.ids) > 0 || display.IsWorking(data.PreviousState))
		if w.watches(o.ID) && (exited || !data.Stale && w.ends(o)) {
			return &o
		}
	}
	return nil
}

func (w *waiter) snapshot(instances []event.Instance) *outcome {
	slices.SortStableFunc(instances, func(a, b event.Instance) int { return display.Urgency(b) - display.Urgency(a) })
	for _, instance := range instances {
		if o := w.standing(instance); o != nil {
			return o
		}
	}
	for _, id := range w.ids {
		if !slices.ContainsFunc(instances, func(i event.Instance) bool { return i.ID == id && i.State != event.Stopped }) {
			return &outcome{ID: id, State: event.Stopped}
		}
	}
	return nil
}

// standing is the outcome, if any, of the state that an instance is found in.
func (w *waiter) standing(i event.Instance) *outcome {
	o := outcome{i.ID, i.SessionID, i.State, i.Reason, i.Guessed, i.Activity, i.ProjectPath}
	if w.watches(i.ID) && !i.Stale && i.StateChangedAt >= w.notBefore && w.ends(o) {
		return &o
	}
	return nil
}

func (w *waiter) watches(id string) bool { return len(w.ids) == 0 || slices.Contains(w.ids, id) }

// ends is true of a state that is waited for, and of a bad end to a turn
// whose completion is.
func (w *waiter) ends(o outcome) bool {
	endedBadly := o.State == event.Idle && o.Reason != ""
	return slices.Contains(w.states, o.State) || endedBadly && slices.Contains(w.states, event.Completed)
}

func (w *waiter) verdict(o outcome) error {
	switch {
	case slices.Contains(w.states, o.State):
		return nil
	case o.State == event.Stopped:
		return exitAgentExited
	default:
		return exitTurnFailed
	}
}
