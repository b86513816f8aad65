package pipeline_test

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/guard/budget"
)

const haltedForBudget = " budget_exceeded intervention >waiting/halted"

func withBudget(t *testing.T, limits budget.Limits, test func(*rig, *guard.Guard)) {
	limits.WarnAt = 1
	withGuard(t, guard.Options{HaltOnBudget: true, Budget: limits}, test)
}

func TestDaysBudgetCountsAGrowingCallOnceAndNoReplay(t *testing.T) {
	withBudget(t, budget.Limits{DailyTokens: 100}, func(r *rig, g *guard.Guard) {
		out := r.start(1)
		r.comeToTheGate(g)
		out.Emit(changed(anHourAgo, usage("old", 500))...)
		for _, count := range []int64{60, 60, 99} {
			out.Emit(usage("1", count))
		}
		r.expect("+60 +39")
		out.Emit(usage("1", 100))
		r.expect("+1" + haltedForBudget)
	})
}

func TestBudgetPassedBeforeTheAgentCouldBeHeldHaltsItLater(t *testing.T) {
	withBudget(t, budget.Limits{SessionTokens: 100}, func(r *rig, g *guard.Guard) {
		out := r.start(1)
		out.Emit(usage("1", 100))
		r.expect("+100 budget_exceeded")
		r.comeToTheGate(g)
		out.Emit(usage("2", 1))
		r.expect("+1" + haltedForBudget)
		r.resume(g, "robot-1")
		out.Emit(usage("3", 1))
		r.expect("+1")
	})
}

func TestReleaseOfAnotherHoldDoesNotWaiveABudget(t *testing.T) {
	withBudget(t, budget.Limits{SessionTokens: 100}, func(r *rig, g *guard.Guard) {
		out := r.start(1)
		r.comeToTheGate(g)
		r.halt(g, "robot-1")
		out.Emit(usage("1", 100))
		r.resume(g, "robot-1")
		out.Emit(usage("2", 1))
		r.expect("+1" + haltedForBudget)
	})
}

func TestUsageWithNoTokenHaltsNobodyThenOrLater(t *testing.T) {
	withBudget(t, budget.Limits{SessionTokens: 100, DailyTokens: 100}, func(r *rig, g *guard.Guard) {
		out := r.start(1)
		r.comeToTheGate(g)
		r.Report(withoutToken(ofSession), usage("made up", 500))
		out.Emit(usage("1", 1))
		r.expect("+500 +1")
	})
}

func TestProjectThatIsLearnedLaterHasItsBudget(t *testing.T) {
	withBudget(t, budget.Limits{ProjectTokens: 100}, func(r *rig, _ *guard.Guard) {
		out := r.start(1)
		r.Update("robot-1", adapter.Descriptor{PID: 1, Project: r.t.TempDir()})
		out.Emit(usage("1", 100))
		r.expect("+100 budget_exceeded")
	})
}

func (r *rig) halt(g *guard.Guard, id string) { r.intervene(id, g.Halt) }

func (r *rig) resume(g *guard.Guard, id string) {
	r.intervene(id, func(s guard.Subject) ([]event.Payload, error) { return g.Resume(s), nil })
}

func (r *rig) intervene(id string, act func(guard.Subject) ([]event.Payload, error)) {
	subject, err := r.Subject(id)
	if err == nil {
		err = r.Intervene(subject, func() ([]event.Payload, error) { return act(subject) })
	}
	if err != nil {
		r.t.Fatal(err)
	}
	r.events()
}

func withoutToken(from adapter.Origin) adapter.Origin {
	from.Unverified = true
	return from
}
