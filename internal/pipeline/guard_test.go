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
	for name, c := range map[string]struct {
		halts, reached bool
		from           adapter.Origin
	}{
		"by default":          {false, true, ofSession},
		"with no way to hold": {true, false, ofSession},
		"with no token":       {true, true, withoutToken(ofSession)},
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

func TestLatePromptDoesNotVouchForCallsWithNoToken(t *testing.T) {
	withGuard(t, guard.Options{HaltOnLoop: true}, func(r *rig, g *guard.Guard) {
		out := r.start(1)
		r.comeToTheGate(g)
		late := prompt("p")
		r.Report(withoutToken(ofSession), failures("a", 2)...)
		out.Emit(late)
		out.Emit(failures("b", 1)...)
		if r.instance(1).Halt != nil {
			r.t.Fatal("calls with no token caused a halt")
		}
		out.Emit(prompt("next"))
		out.Emit(failures("c", 3)...)
		if r.instance(1).Halt == nil {
			r.t.Error("the next turn's loop was not halted")
		}
	})
}

func TestHeldInstanceStaysListedSoThatItCanBeReleased(t *testing.T) {
	for name, then := range map[string]func(*rig){
		"after days of silence":      func(*rig) { time.Sleep(72 * time.Hour) },
		"after an end with no token": func(r *rig) { r.Ended(withoutToken(ofSession)) },
		"among too many": func(r *rig) {
			for i := range 501 {
				r.Report(adapter.Origin{Agent: robot, SessionID: fmt.Sprint(i)}, prompt("p"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withGuard(t, guard.Options{}, func(r *rig, g *guard.Guard) {
				id := r.Report(ofSession, prompt("p"))
				r.comeToTheGate(g)
				r.halt(g, id)
				then(r)
				r.resume(g, id)
				time.Sleep(13 * time.Hour)
				if _, listed := r.Instance(id); listed {
					r.t.Error("once released, it never times out")
				}
			})
		})
	}
}

func TestSessionStaysHaltableWhenItsFilesAreFound(t *testing.T) {
	withGuard(t, guard.Options{}, func(r *rig, g *guard.Guard) {
		r.Report(ofSession, prompt("p"))
		r.comeToTheGate(g)
		out := r.Found(robot, adapter.Descriptor{PID: 1})
		out.Emit(session("s", event.SessionInfo{}))
		out.CaughtUp()
		if got := r.instance(1); !got.Haltable {
			r.t.Errorf("instance = %+v", got)
		}
	})
}
