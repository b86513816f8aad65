package main

import (
	"errors"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestWhatEndsAWait(t *testing.T) {
	change := func(id string, from, to event.State) event.Event {
		return event.Event{InstanceID: id, Data: event.StateChange{PreviousState: from, NewState: to}}
	}
	found := func(at event.Millis) event.Event {
		return event.Event{Data: event.InstanceDiscovered{Instance: event.Instance{ID: "a", State: event.Completed, StateChangedAt: at}}}
	}
	goesOn := errors.New("the wait goes on")
	for name, test := range map[string]struct {
		ids   []string
		event event.Event
		want  error
	}{
		"any agent completes":          {nil, change("a", event.Thinking, event.Completed), nil},
		"another agent completes":      {[]string{"b"}, change("a", event.Thinking, event.Completed), goesOn},
		"any agent dies at work":       {nil, change("a", event.Executing, event.Stopped), exitAgentExited},
		"any idle agent is closed":     {nil, change("a", event.Idle, event.Stopped), goesOn},
		"the idle agent is closed":     {[]string{"a"}, change("a", event.Idle, event.Stopped), exitAgentExited},
		"it is gone from a snapshot":   {[]string{"a"}, event.Event{Data: event.Snapshot{}}, exitAgentExited},
		"a quick one is found done":    {nil, found(101), nil},
		"one is found done long since": {nil, found(99), goesOn},
	} {
		w := waiter{ids: test.ids, states: []event.State{event.Completed, event.Waiting}, notBefore: 100}
		got := goesOn
		if result := w.step(test.event); result != nil {
			got = w.verdict(*result)
		}
		if !errors.Is(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestIDsMayBeShortened(t *testing.T) {
	instances := []event.Instance{{ID: "a-12", PID: 12}, {ID: "a-123", PID: 123, SessionID: "12ff"}, {ID: "b-0199"}}
	for name, want := range map[string]string{
		"a-12": "a-12", "12": "a-12", "12f": "a-123", "b": "b-0199", "b-01…": "b-0199", "a-1": "", "c": "", "": "", "0": "",
	} {
		if got, err := resolveID(instances, name); got != want || (err != nil) != (want == "") {
			t.Errorf("resolveID(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
}
