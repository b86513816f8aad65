package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/guard/budget"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func withGuard(t *testing.T, o guard.Options, test func(*rig, *guard.Guard)) {
	o.LoopThreshold, o.HoldLimit = 3, time.Hour
	g := guard.New(o)
	withOptions(t, pipeline.Options{Guard: g}, func(r *rig) { test(r, g) })
}

func (r *rig) comeToTheGate(g *guard.Guard) {
	if _, err := g.Admit(r.t.Context(), adapter.Passage{Origin: ofSession, Via: event.SourceProxy}); err != nil {
		r.t.Fatal(err)
	}
}

func failures(name string, n int) []event.Record {
	var records []event.Record
	for i := range n {
		id := fmt.Sprint(name, i)
		records = append(records, tool(id), result(id, event.Failed))
	}
	return records
}

const (
	oneFailure    = "tool_call >executing tool_result >thinking"
	threeFailures = oneFailure + " " + oneFailure + " " + oneFailure
)

func TestLoopHaltsAndAHintReleases(t *testing.T) {
	withGuard(t, guard.Options{HaltOnLoop: true}, func(r *rig, g *guard.Guard) {
		out := r.start(1)
		r.comeToTheGate(g)
		out.Emit(prompt("p"))
		out.Emit(failures("a", 3)...)
		r.expect("user >thinking " + threeFailures + " loop_detected intervention >waiting/halted")
		if got := r.instance(1); !got.Haltable || got.Halt.Cause != "loop" {
			r.t.Errorf("instance = %+v", got)
		}
		subject, _ := r.Subject("robot-1")
		if err := r.Intervene(subject, func() ([]event.Payload, error) { return g.Steer(subject, "hint", "") }); err != nil {
			r.t.Fatal(err)
		}
		r.expect("intervention >thinking")
	})
}

func TestLoopIsOnlyToldWhereAmpMustNotHalt(t *testing.T) {
	unverified := ofSession
	unverified.Unverified = true
	for name, c := range map[string]struct {
		halts, reached bool
		from           adapter.Origin
	}{
		"by default":          {false, true, ofSession},
		"with no way to hold": {true, false, ofSession},
		"with no token":       {true, true, unverified},
	} {
		t.Run(name, func(t *testing.T) {
			withGuard(t, guard.Options{HaltOnLoop: c.halts}, func(r *rig, g *guard.Guard) {
				r.start(1).Emit(prompt("p"))
				if c.reached {
					r.comeToTheGate(g)
				}
				r.Report(c.from, failures("a", 4)...)
				r.expect("user >thinking " + threeFailures + " loop_detected " + oneFailure)
			})
		})
	}
}

func TestReplayedLoopAndRepeatsAcrossPromptsAreNone(t *testing.T) {
	withGuard(t, guard.Options{}, func(r *rig, _ *guard.Guard) {
		out := r.start(1)
		out.Emit(changed(anHourAgo, failures("old", 5)...)...)
		out.Emit(append(failures("a", 2), prompt("p"))...)
		out.Emit(failures("b", 2)...)
		for _, e := range r.events() {
			if e.Type == event.TypeLoopDetected {
				r.t.Errorf("got %+v", e)
			}
		}
	})
}

func TestSessionsBudgetCountsItsPastWarnsAndHalts(t *testing.T) {
	withGuard(t, guard.Options{HaltOnBudget: true, Budget: budget.Limits{SessionTokens: 100, WarnAt: 0.8}}, func(r *rig, g *guard.Guard) {
		out := r.start(1)
		r.comeToTheGate(g)
		out.Emit(changed(anHourAgo, usage("old", 75))...)
		out.Emit(usage("1", 10))
		r.expect("+10 budget_exceeded")
		out.Emit(usage("2", 20))
		r.expect("+20 budget_exceeded intervention >waiting/halted")
	})
}
