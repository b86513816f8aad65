package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/guard"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// A launched is an agent under amp run whose launcher has started a worker.
type launched struct {
	*rig
	kept   shelf
	guard  *guard.Guard
	own    adapter.Origin
	worker int
}

func withLaunched(t *testing.T, test func(*launched)) {
	machine := sim.NewMachine(t.TempDir())
	l := &launched{guard: guard.New(guard.Options{HoldLimit: time.Hour})}
	withOptions(t, pipeline.Options{Processes: machine, History: &l.kept, Archived: []string{"robot"}, Guard: l.guard}, func(r *rig) {
		launcher := machine.Spawn(adapter.Process{Name: "robot"}, "/app")
		l.rig, l.worker = r, machine.Spawn(adapter.Process{Name: "robot", PPID: launcher.PID}, "/app").PID
		l.own = adapter.Origin{Agent: robot, PID: launcher.PID, ByProcess: true}
		test(l)
	})
}

func (l *launched) find() adapter.Sink {
	sink := l.Found(robot, adapter.Descriptor{PID: l.worker, StartedAt: time.Now()})
	sink.CaughtUp()
	return sink
}

func (l *launched) step() adapter.Passage {
	return adapter.Passage{Origin: l.own, Via: event.SourceProxy, TakesHint: true}
}

func (l *launched) admit() {
	if _, err := l.Gate().Admit(l.t.Context(), l.step()); err != nil {
		l.t.Fatal(err)
	}
}

func (l *launched) expectOnly(requests, tokens int64) {
	l.t.Helper()
	all := l.Snapshot().Instances
	if len(all) != 1 || all[0].Stats.RequestCount != requests || all[0].Stats.TotalTokens != tokens {
		l.t.Fatalf("want one instance with %d calls and %d tokens, got %+v", requests, tokens, all)
	}
}

func localCall(id string, output int64) event.Record {
	call := usage(id, output)
	call.Call.LocalID = true
	return call
}

func TestNamelessCallCountsOnceEvenIfItsFileIsReadFirst(t *testing.T) {
	withLaunched(t, func(l *launched) {
		files := l.find()
		files.Emit(session("s", event.SessionInfo{}), localCall("resumed", 1))
		tick()
		l.admit()
		l.kept = nil
		files.Emit(localCall("line", 20))
		l.Report(l.own, via(event.SourceProxy, usage("resp", 20))...)
		l.expectOnly(2, 21)
		l.kept.expect(l.t, "touch robot, model_call line in s of 0, model_call resp in s of 0")
	})
}

func TestCallWhoseIDTheProxyDistrustsCountsOnce(t *testing.T) {
	withLaunched(t, func(l *launched) {
		files := l.find()
		l.admit()
		l.Report(l.own, via(event.SourceProxy, usage("wire-1", 20))...)
		files.Emit(usage("chatcmpl-7", 20))
		l.expectOnly(1, 20)
	})
}

func TestTitleFromAnotherProviderLeavesTheFilesCounting(t *testing.T) {
	withLaunched(t, func(l *launched) {
		files, title := l.find(), usage("title", 2)
		title.Call.Purpose = "title"
		l.Report(l.own, via(event.SourceProxy, title)...)
		files.Emit(localCall("line", 20))
		l.expectOnly(2, 22)
	})
}

func TestCallBeforeTheSessionIsFoundIsStoredInThatSession(t *testing.T) {
	withLaunched(t, func(l *launched) {
		files := l.find()
		l.Report(l.own, via(event.SourceProxy, usage("routing", 2))...)
		l.kept.expect(l.t, "")
		files.Emit(session("s", event.SessionInfo{}))
		l.kept.expect(l.t, "model_call routing in s of 0")
	})
}

func TestCallsOfAnAgentThatWritesNoSessionAreStoredAtItsEnd(t *testing.T) {
	withLaunched(t, func(l *launched) {
		l.find()
		id, name := fmt.Sprint("robot-", l.worker), fmt.Sprintf("robot-%d-%d", l.worker, time.Now().Unix())
		l.Report(l.own, via(event.SourceProxy, usage("first", 2))...)
		l.Lost(id)
		l.expectID(l.Report(l.own, via(event.SourceProxy, usage("late", 2))...), id)
		l.kept.expect(l.t, "model_call first in "+name+" of 0, model_call late in "+name+" of 0")
	})
}

func TestWorkerThatIsFoundLateIsTheInstanceOfItsRun(t *testing.T) {
	withLaunched(t, func(l *launched) {
		l.admit()
		l.Report(l.own, via(event.SourceProxy, usage("resp", 20))...)
		l.find().Emit(session("s", event.SessionInfo{}), localCall("line", 20))
		l.expectOnly(1, 20)
	})
}

func TestHaltOfANamelessAgentHoldsItBeforeAndAfterItsSessionIsFound(t *testing.T) {
	withLaunched(t, func(l *launched) {
		files := l.find()
		l.admit()
		subject, _ := l.Subject(fmt.Sprint("robot-", l.worker))
		if _, err := l.guard.Halt(subject); err != nil {
			l.t.Fatal(err)
		}
		before := l.Gate().Holds(l.step())
		files.Emit(session("s", event.SessionInfo{}))
		if after := l.Gate().Holds(l.step()); !before || !after {
			l.t.Errorf("held before: %v, after: %v", before, after)
		}
	})
}
