package guard

import (
	"strconv"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestAConversationKeepsItsLatestHints(t *testing.T) {
	withHalted(t, func(r *rig) {
		for i := range 101 {
			r.must(r.Steer(ours, "hint", ""))
			r.pass(request).Settle(true, strconv.Itoa(i))
		}
		if placed := r.pass(request).Placed; len(placed) != 100 || placed[0].Anchor != "1" {
			r.t.Errorf("%d hints are kept, from %q on", len(placed), placed[0].Anchor)
		}
	})
}

func TestLoopsHoldOnlySoManyTracesOfAProject(t *testing.T) {
	r := newRig(t, "")
	r.SetTenant("shop", true)
	r.SetTenant("blog", true)
	trace := func(tenant string, n int) Subject {
		return SubjectOf(event.Session{Agent: event.Traced, Tenant: tenant, ID: strconv.Itoa(n)}, 0)
	}
	for n := range 100 {
		if !r.haltsOnLoop(trace("shop", n)) {
			t.Fatalf("a loop would not hold trace %d", n)
		}
		r.CanAsk(trace("shop", n))
		r.must(r.Halt(trace("shop", n)))
	}
	if r.haltsOnLoop(trace("shop", 100)) || !r.haltsOnLoop(trace("blog", 0)) {
		t.Error("the limit is not 100 for each project")
	}
}
