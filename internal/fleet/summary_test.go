package fleet

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestStoppedCompletedAndStaleInstancesAreNotActive(t *testing.T) {
	instances := []event.Instance{{State: event.Idle}, {State: event.Stopped}, {State: event.Completed}, {State: event.Idle, Stale: true}}
	equal(t, "active", summarize(instances, nil).ActiveInstances, 1)
}

func TestAProjectWithNoInstanceHasAKnownCostOfNothing(t *testing.T) {
	if sum := SummaryOf(nil); !sum.CostKnown || sum.CostUSD == nil || *sum.CostUSD != 0 {
		t.Errorf("the usage is %+v", sum.Usage)
	}
}
