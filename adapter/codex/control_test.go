package codex

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestStatedStatusCoversSubagents(t *testing.T) {
	for _, c := range []struct{ root, child, want event.State }{
		{event.Idle, event.Thinking, event.Thinking},
		{event.Thinking, event.Waiting, event.Waiting},
		{event.Waiting, event.Thinking, event.Waiting},
		{event.Idle, event.Idle, event.Idle},
	} {
		s := statedStatus{threads: map[string]event.Status{"root": {State: c.root}, "child": {State: c.child}}}
		equal(t, "joint state", s.joint([]*followed{{id: "root"}, {id: "child"}}).State, c.want)
	}
}
