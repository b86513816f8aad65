package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

var ofSession = adapter.Origin{Agent: robot, SessionID: "s"}

func via(source event.Source, records ...event.Record) []event.Record {
	return changed(func(r *event.Record) { r.Source = source }, records...)
}

func fallback(r event.Record) event.Record {
	r.Fallback = true
	return r
}

func leaving() event.Record { return status(event.Inferred, event.Thinking, "") }

func (r *rig) expectID(got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("the report went to %q, want %q", got, want)
	}
}

func withMachine(t *testing.T, test func(*rig, *sim.Machine)) {
	machine := sim.NewMachine(t.TempDir())
	withOptions(t, pipeline.Options{Processes: machine}, func(r *rig) { test(r, machine) })
}

func TestCallSeenByProxyAndFilesCountsOnceAndSideCallsAdd(t *testing.T) {
	withRig(t, func(r *rig) {
		files := r.start(1)
		r.expectID(r.Report(ofSession, via(event.SourceProxy, leaving(), fallback(prompt("")))...), "robot-1")
		r.expect(">thinking")
		title := usage("title", 2)
		title.Call.Purpose = "title"
		r.Report(ofSession, via(event.SourceProxy, usage("m", 40), title, fallback(reply("")), fallback(end("", event.Succeeded)))...)
		files.Emit(prompt("p"), usage("m", 40), reply("r"), end("e", event.Succeeded))
		r.expect("+40 +2 user assistant >completed completed")
		if got := r.instance(1); !got.Proxied || got.HookManaged || got.Stats.RequestCount != 2 {
			r.t.Errorf("instance = %+v", got)
		}
	})
}

func TestCallsWithMadeUpIDsCountOnlyUntilTheProxyDoes(t *testing.T) {
	withRig(t, func(r *rig) {
		local := func(id string, output int64) event.Record {
			call := usage(id, output)
			call.Call.LocalID = true
			return call
		}
		files, before := r.start(1), local("line 1", 1)
		r.Report(ofSession, via(event.SourceProxy, leaving(), usage("resp", 20))...)
		files.Emit(before, local("line 2", 20))
		r.expect(">thinking +20 +1")
	})
}

func TestRequestShowsThinkingBeforeTheToolsResultIsWritten(t *testing.T) {
	withRig(t, func(r *rig) {
		files := r.start(1)
		files.Emit(stated(event.Thinking), prompt("p"))
		stale := leaving()
		files.Emit(tool("t"))
		r.Report(ofSession, via(event.SourceProxy, stale)...)
		r.expect(">thinking user tool_call >executing")
		r.Report(ofSession, via(event.SourceProxy, leaving())...)
		r.expect(">thinking")
	})
}

func TestUntoldSideCallDoesNotUndoACompletion(t *testing.T) {
	withRig(t, func(r *rig) {
		files := r.start(1)
		files.Emit(stated(event.Thinking), prompt("p"), end("e", event.Succeeded))
		r.Report(ofSession, via(event.SourceProxy, leaving())...)
		files.Emit(stated(event.Idle))
		r.Report(ofSession, via(event.SourceProxy, leaving())...)
		r.expect(">thinking user >completed completed")
	})
}

func TestHookCannotMoveAWatchedInstanceToAnotherSession(t *testing.T) {
	withMachine(t, func(r *rig, _ *sim.Machine) {
		r.start(1)
		r.expectID(r.Report(adapter.Origin{Agent: robot, PID: 1, SessionID: "other"}, via(event.SourceHook, session("other", event.SessionInfo{}))...), "robot-1")
		if got := r.instance(1).SessionID; got != "s" {
			r.t.Errorf("session = %q", got)
		}
	})
}

func TestTagFindsTheAgentBelowALauncher(t *testing.T) {
	withMachine(t, func(r *rig, machine *sim.Machine) {
		machine.Spawn(adapter.Process{PID: 10}, "/")
		machine.Spawn(adapter.Process{PID: 11, PPID: 10}, "/")
		machine.Spawn(adapter.Process{PID: 12, PPID: 11}, "/")
		r.start(12)
		r.start(13)
		r.expectID(r.Report(adapter.Origin{Agent: robot, PID: 10}, via(event.SourceProxy, usage("m", 3))...), "robot-12")
		if got := r.instance(12); got.Stats.TotalTokens != 3 || got.Model != "" {
			r.t.Errorf("a call that names no session left %+v", got)
		}
	})
}

func TestReportWaitsForDiscoveryBeforeItMakesAnInstance(t *testing.T) {
	var r *rig
	withOptions(t, pipeline.Options{Rescan: func(string) { r.start(7) }}, func(started *rig) {
		r = started
		r.expectID(r.Report(ofSession, via(event.SourceHook, prompt("p"))...), "robot-7")
	})
}

func TestUnknownProgramIsAnInstanceUntilItsProcessExits(t *testing.T) {
	withMachine(t, func(r *rig, machine *sim.Machine) {
		machine.Spawn(adapter.Process{PID: 5}, "/")
		from := adapter.Origin{PID: 5}
		r.expectID(r.Report(from, via(event.SourceProxy, fallback(prompt("")), usage("m", 3), fallback(end("", event.Succeeded)))...), "api-client-5")
		time.Sleep(24 * time.Hour)
		r.expect("discovered:idle user >thinking +3 >completed completed")
		machine.Kill(5)
		time.Sleep(time.Second)
		r.expect(">stopped instance_lost")
	})
}

func TestInstanceWithNoProcessEndsByItsWordOrBySilence(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Report(ofSession, via(event.SourceHook, prompt("p"))...)
		time.Sleep(11 * time.Hour)
		r.Report(ofSession, via(event.SourceHook, end("e", event.Succeeded))...)
		r.expect("discovered:idle user >thinking >completed completed")
		time.Sleep(time.Hour)
		r.expect(">stopped instance_lost")
		r.Report(ofSession)
		r.Ended(ofSession)
		r.expect("discovered:idle >stopped instance_lost")
	})
}

func TestWithoutFilesHooksTellTheConversationAndTheProxyTheUsage(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Report(ofSession, via(event.SourceHook, fallback(prompt("")))...)
		r.Report(ofSession, via(event.SourceProxy, fallback(prompt("")), usage("m", 6))...)
		r.Report(ofSession, via(event.SourceHook, fallback(usage("", 6)))...)
		r.expect("discovered:idle user >thinking +6")
	})
}

func TestProcessFoundLaterOnlyAddsItsPID(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Report(ofSession, via(event.SourceProxy, usage("m", 6))...)
		r.start(9).Emit(usage("m", 6))
		r.Ended(ofSession)
		if got := r.Snapshot().Instances; len(got) != 1 || got[0].ID != "robot-s" || got[0].PID != 9 || got[0].Stats.TotalTokens != 6 {
			r.t.Errorf("instances = %+v", got)
		}
		r.Lost("robot-9")
		r.expect(">stopped instance_lost")
	})
}

func TestInstanceThatTurnsOutToBeAWatchedOneIsMerged(t *testing.T) {
	withRig(t, func(r *rig) {
		files := r.start(1)
		r.Report(adapter.Origin{Agent: robot, SessionID: "next"}, via(event.SourceProxy, usage("m", 6))...)
		files.Emit(session("next", event.SessionInfo{}), usage("m", 6))
		r.expect("discovered:idle +6 >stopped instance_lost")
		if got := r.Snapshot().Summary; got.TotalInstances != 1 || got.TotalTokens != 6 {
			r.t.Errorf("summary = %+v", got)
		}
	})
}

func TestLastWordsOfAnExitedAgentMakeNoGhost(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1)
		r.Lost("robot-1")
		r.expectID(r.Report(ofSession, via(event.SourceHook, end("e", event.Succeeded))...), "robot-1")
		r.expect(">stopped instance_lost")
	})
}

func TestReportsCannotMakeInstancesWithoutBound(t *testing.T) {
	withRig(t, func(r *rig) {
		for i := range 510 {
			r.Report(adapter.Origin{SessionID: fmt.Sprint(i)}, prompt("p"))
		}
		if got := r.Snapshot().Instances; len(got) != 500 || got[0].SessionID != "10" {
			r.t.Errorf("%d instances, from %s", len(got), got[0].ID)
		}
	})
}

func TestQuotaIsPublishedWhenItMovesAndOutlastsItsInstance(t *testing.T) {
	withRig(t, func(r *rig) {
		reading := func(plan string, used float64) event.Record {
			quota := &event.Quota{Provider: "p", Plan: plan, Windows: []event.QuotaWindow{{Minutes: 300, UsedPercent: used}}}
			return event.Record{Kind: event.KindQuota, Start: tick(), Quota: quota}
		}
		stale := reading("", 5)
		r.start(1).Emit(reading("pro", 10), reading("", 10), reading("", 11), stale)
		r.expect("quota quota")
		r.Lost("robot-1")
		if got := r.Snapshot().Summary.Quota; len(got) != 1 || got[0].Plan != "pro" || got[0].Windows[0].UsedPercent != 11 {
			r.t.Errorf("quota = %+v", got)
		}
	})
}

func TestGuessesDoNotReplaceWhatAHookTold(t *testing.T) {
	withRig(t, func(r *rig) {
		files := r.start(1)
		files.Emit(prompt("p"))
		r.Report(ofSession, via(event.SourceHook, status(event.Inferred, event.Waiting, event.ReasonPermission), session("s", event.SessionInfo{ContextWindow: 1000}))...)
		call := usage("m", 0)
		call.Call.Tokens.Input = 10
		files.Emit(status(event.Guessed, event.Waiting, event.ReasonPermission), session("s", event.SessionInfo{ContextWindow: 200, ContextWindowGuessed: true}), call)
		r.expect("user >thinking >waiting/permission +10")
		if got := r.instance(1).Context; got.WindowTokens != 1000 || got.Guessed {
			r.t.Errorf("context = %+v", got)
		}
	})
}

func TestApplicationsSessionThatIsAlsoWatchedShowsOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		app := adapter.Origin{Agent: adapter.Identity{Type: "robot-app"}, Kind: event.App, SessionID: "s"}
		r.expectID(r.Report(app), "robot-app-s")
		r.start(1).Emit(session("s", event.SessionInfo{}))
		r.expectID(r.Report(app), "robot-1")
		if got := r.Snapshot().Instances; len(got) != 1 {
			r.t.Errorf("instances = %+v", got)
		}
	})
}

func TestCallDecodedJustAfterTheExitStillCounts(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1)
		r.Report(ofSession, via(event.SourceProxy, usage("first", 1))...)
		go r.Lost("robot-1")
		time.Sleep(100 * time.Millisecond)
		r.Report(ofSession, via(event.SourceProxy, usage("last", 2))...)
		time.Sleep(time.Second)
		r.expect("+1 +2 >stopped instance_lost")
	})
}

func TestTrafficTellsTheConversationOfAnAgentWithNoTranscript(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Found(robot, adapter.Descriptor{PID: 1, SessionID: "s", NoTranscript: true}).CaughtUp()
		r.Report(ofSession, via(event.SourceProxy, fallback(prompt("")), fallback(end("", event.Succeeded)))...)
		r.expect("discovered:idle user >thinking >completed completed")
	})
}
