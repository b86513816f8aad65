package pipeline_test

import (
	"maps"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

type bindings map[int]string

func (b bindings) BindSession(pid int, session string) { b[pid] = session }

// twoRobots has processes 1 and 2, each with a hook's shell, 11 and 12. The first has started the second.
func twoRobots(t *testing.T) *sim.Machine {
	machine := sim.NewMachine(t.TempDir())
	for pid, parent := range map[int]int{1: 0, 2: 1, 11: 1, 12: 2, 13: 0} {
		machine.Spawn(adapter.Process{PID: pid, PPID: parent}, "/")
	}
	return machine
}

func TestHookReachesTheNearestInstanceAboveItWhateverWasGuessed(t *testing.T) {
	var scan func()
	withOptions(t, pipeline.Options{Processes: twoRobots(t), Rescan: func(string) { scan() }}, func(r *rig) {
		r.start(1) // wrongly with session "s"
		scan = func() { r.Found(robot, adapter.Descriptor{PID: 2}).CaughtUp(); scan = func() {} }
		told := bindings{}
		for _, hook := range []struct {
			shell         int
			session, want string
		}{{12, "new", "robot-2"}, {12, "s", "robot-2"}, {11, "not on disk", "robot-1"}, {13, "stranger", "robot-stranger"}} {
			from := adapter.Origin{Agent: robot, SessionID: hook.session}
			from.PID = r.Identify(from, hook.shell, told)
			if got := r.Report(from); got != hook.want {
				r.t.Errorf("the hook of session %q reached %s, want %s", hook.session, got, hook.want)
			}
		}
		if want := (bindings{2: "s", 1: "not on disk"}); !maps.Equal(told, want) {
			r.t.Errorf("bound %v, want %v", told, want)
		}
	})
}

func TestWaitThatAHookToldOutlastsLateLinesAndGuesses(t *testing.T) {
	withRig(t, func(r *rig) {
		files := r.start(1)
		late := []event.Record{prompt("p"), status(event.Inferred, event.Thinking, ""), tool("c")}
		r.Report(ofSession, status(event.Inferred, event.Waiting, event.ReasonPermission))
		files.Emit(append(late, status(event.Guessed, event.Waiting, event.ReasonPermission))...)
		r.expect(">waiting/permission user tool_call")
		files.Emit(status(event.Inferred, event.Thinking, ""))
		r.expect(">executing")
	})
}
