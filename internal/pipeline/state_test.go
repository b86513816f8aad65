package pipeline_test

import (
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestTurnGoesThroughItsStatesAndCompletesOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(prompt("p"), usage("m1", 5), tool("t"))
		r.expect("user >thinking +5 tool_call >executing")
		time.Sleep(time.Hour)
		if got := r.instance(1); got.State != event.Executing || got.Activity != "Bash: make" || got.CurrentTaskTokens.TotalTokens != 5 {
			r.t.Errorf("after an hour of one tool: %+v", got)
		}
		out.Emit(result("t", event.Succeeded), reply("r"), end("e", event.Succeeded), usage("m2", 7))
		r.expect("tool_result >thinking assistant +7 >completed completed")
		out.Emit(end("from a hook", event.Succeeded))
		r.expect("")
		r.Lost("robot-1")
		r.expect(">stopped instance_lost")
	})
}

func TestCompletionIsTheSameWhicheverOfStatusAndTranscriptComesFirst(t *testing.T) {
	for name, order := range map[string][]int{
		"transcript leads":  {1, 0, 2, 3},
		"status leads":      {0, 1, 3, 2},
		"status far ahead":  {0, 3, 1, 2},
		"status far behind": {1, 2, 0, 3},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				out := r.start(1)
				records := []event.Record{stated(event.Thinking), prompt("p"), end("e", event.Succeeded), stated(event.Idle)}
				for _, i := range order {
					out.Emit(records[i])
					time.Sleep(100 * time.Millisecond)
				}
				time.Sleep(time.Minute)
				if order[0] == 1 {
					r.expect("user >thinking >completed completed")
				} else {
					r.expect(">thinking user >completed completed")
				}
			})
		})
	}
}

func TestInterruptThatLeavesNoRecordIsGuessedAndCanBeCorrected(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(stated(event.Thinking), prompt("p"))
		late := end("e", event.Succeeded)
		out.Emit(stated(event.Idle))
		r.expect(">thinking user")
		time.Sleep(time.Second)
		r.expect(">idle/interrupted?")
		out.Emit(late)
		r.expect(">completed completed")
	})
}

func TestRefusalGoesStraightFromWaitingToIdle(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(stated(event.Thinking), prompt("p"), tool("t"), status(event.Stated, event.Waiting, event.ReasonPermission))
		r.expect(">thinking user tool_call >executing >waiting/permission")
		transcript := []event.Record{result("t", event.Denied), end("e", event.Interrupted)}
		out.Emit(stated(event.Idle))
		out.Emit(transcript...)
		r.expect("tool_result >idle/interrupted")
		if got := r.instance(1).Stats; got.ToolCallCount != 1 || got.ToolErrorCount != 1 {
			r.t.Errorf("stats = %+v", got)
		}
	})
}

func TestAPIErrorIsNotUndoneByANormalStop(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(prompt("p"), end("error", event.Failed))
		out.Emit(end("stop", event.Succeeded))
		r.expect("user >thinking error >idle/failed")
	})
}

func TestGuessedWaitIsMarkedAndEndsWithItsOwnTool(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(prompt("p"), tool("risky"))
		guess := status(event.Guessed, event.Waiting, event.ReasonPermission)
		guess.Parent = "risky"
		out.Emit(guess, usage("m", 1), tool("other"), result("other", event.Succeeded))
		r.expect("user >thinking tool_call >executing >waiting/permission? +1 tool_call tool_result")
		out.Emit(result("risky", event.Succeeded))
		r.expect("tool_result >thinking")
	})
}

func TestStatedStatusOutranksAGuessUntilItBreaksOff(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(stated(event.Thinking), prompt("p"), tool("t"), status(event.Guessed, event.Waiting, event.ReasonPermission))
		r.expect(">thinking user tool_call >executing")
		out.Emit(stated(""))
		r.expect(">waiting/permission?")
	})
}

func TestTurnIsNotCompleteWhileASubagentWorks(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(prompt("p"), by("a", session("s", event.SessionInfo{Role: "scout"})), by("a", prompt("task")), end("e", event.Succeeded))
		time.Sleep(time.Minute)
		r.expect("user >thinking >executing")
		out.Emit(by("a", usage("m", 3)), by("a", reply("r")), by("a", end("ae", event.Succeeded)))
		r.expect("+3 >completed completed")
		if got := r.instance(1).Subagents; len(got) != 1 || got[0].Role != "scout" || got[0].State != event.Completed || got[0].TotalTokens != 3 {
			r.t.Errorf("subagents = %+v", got)
		}
	})
}

func TestSubagentsEndIsNotTheTurns(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1).Emit(prompt("p"), by("a", prompt("task")), by("a", end("ae", event.Succeeded)))
		r.expect("user >thinking")
	})
}

func TestQueuedPromptCompletesTheTurnBeforeIt(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1).Emit(stated(event.Thinking), prompt("p1"), end("e1", event.Succeeded), prompt("p2"), end("e2", event.Succeeded), stated(event.Idle))
		r.expect(">thinking user >completed completed user >thinking >completed completed")
	})
}

func TestHeadlessAgentCompletesBeforeItStops(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1).Emit(stated(event.Thinking), prompt("p"), end("e", event.Succeeded))
		r.Lost("robot-1")
		r.expect(">thinking user >completed completed >stopped instance_lost")
	})
}

func TestKilledAgentDoesNotComplete(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(prompt("p"))
		r.Lost("robot-1")
		out.Emit(end("e", event.Succeeded))
		r.expect("user >thinking >stopped instance_lost")
	})
}

func TestSlashCommandIsNeitherACompletionNorAnInterrupt(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(prompt("p"), end("e", event.Succeeded))
		r.events()
		out.Emit(stated(event.Thinking), event.Record{Kind: event.KindNote, Name: event.NoteCompaction}, stated(event.Idle))
		time.Sleep(time.Minute)
		r.expect(">thinking system >idle")
	})
}

func TestLateResultDoesNotReopenATurn(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(prompt("p"), tool("t"), end("e", event.Interrupted))
		r.events()
		out.Emit(result("t", event.Succeeded), usage("title", 2))
		r.expect("tool_result +2")
	})
}

func TestStoppedToolShowsThinkingOnlyIfTheTurnGoesOn(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(prompt("p"), tool("t1"), result("t1", event.Denied))
		r.expect("user >thinking tool_call >executing tool_result >thinking")
		out.Emit(tool("t2"), result("t2", event.Interrupted), end("e", event.Interrupted))
		r.expect("tool_call >executing tool_result >idle/interrupted")
	})
}

func TestRequestForPermissionWaitsBrieflyToNameItsTool(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(stated(event.Thinking), prompt("p"), status(event.Stated, event.Waiting, event.ReasonPermission))
		r.expect(">thinking user")
		out.Emit(tool("t"))
		if change := r.events()[1].Data.(event.StateChange); change.NewState != event.Waiting || change.Activity != "Bash: make" {
			r.t.Errorf("change = %+v", change)
		}
		out.Emit(stated(event.Thinking), result("t", event.Succeeded), status(event.Stated, event.Waiting, event.ReasonPermission))
		r.events()
		time.Sleep(250 * time.Millisecond)
		r.expect(">waiting/permission")
	})
}
