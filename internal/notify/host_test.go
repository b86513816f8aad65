package notify

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestANoticeOfAnotherMachineSaysWhereToGo(t *testing.T) {
	o := occasion{event.Event{InstanceID: "codex-1@build.ca9781"}, event.Instance{DisplayName: "Codex", Host: "build"}}
	n := o.guarded(kindLoop, "is in a loop", "", true)
	if n.Title != "Codex on build is in a loop and was halted" || n.Message != "It is in a loop (to release it on build: amp resume)" {
		t.Errorf("%q: %q", n.Title, n.Message)
	}
}
