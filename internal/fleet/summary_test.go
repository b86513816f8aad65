package fleet

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestStoppedCompletedAndStaleInstancesAreNotActive(t *testing.T) {
	instances := []event.Instance{{State: event.Idle}, {State: event.Stopped}, {State: event.Completed}, {State: event.Idle, Stale: true}}
	equal(t, "active", summarize(instances, nil).ActiveInstances, 1)
}
