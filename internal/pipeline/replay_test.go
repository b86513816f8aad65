package pipeline_test

import (
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestReplayRebuildsStateAndTotalsAndPublishesNothing(t *testing.T) {
	for want, last := range map[event.State]func() event.Record{
		event.Completed: func() event.Record { return end("e", event.Succeeded) },
		event.Executing: func() event.Record { return tool("t") },
		event.Waiting:   func() event.Record { return stated(event.Waiting) },
	} {
		withRig(t, func(r *rig) {
			out := r.Found(robot, adapter.Descriptor{PID: 1, SessionID: "s", StartedAt: time.Now().Add(-2 * time.Hour)})
			past := changed(anHourAgo, prompt("p"), usage("m", 9), last())
			out.Emit(past...)
			if len(r.Snapshot().Instances) != 0 {
				r.t.Error("the instance shows before it has caught up")
			}
			out.CaughtUp()
			time.Sleep(time.Minute)
			r.expect("discovered:" + string(want))
			if got := r.instance(1); got.Stats.TotalTokens != 9 || got.StateChangedAt != event.MillisOf(past[2].Start) {
				r.t.Errorf("instance = %+v", got)
			}
		})
	}
}

func TestResumedSessionStartsIdleWithItsTotals(t *testing.T) {
	for _, last := range []func() event.Record{
		func() event.Record { return end("e", event.Succeeded) },
		func() event.Record { return tool("left by a killed process") },
	} {
		withRig(t, func(r *rig) {
			out := r.Found(robot, adapter.Descriptor{PID: 1, SessionID: "s", StartedAt: time.Now()})
			out.Emit(changed(anHourAgo, prompt("p"), usage("m", 9), last())...)
			out.Emit(prompt("p2"), usage("m2", 1), end("e2", event.Succeeded))
			out.CaughtUp()
			r.expect("discovered:idle user >thinking +1 >completed completed")
			if got := r.instance(1).Stats.TotalTokens; got != 10 {
				r.t.Errorf("total = %d, want 10", got)
			}
		})
	}
}

func TestAgentThatExitsBeforeItIsAnnouncedIsSeenWhole(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Found(robot, adapter.Descriptor{PID: 1}).Emit(session("s", event.SessionInfo{}), prompt("p"), usage("m", 4), end("e", event.Succeeded))
		r.Lost("robot-1")
		r.expect("discovered:idle user >thinking +4 >completed completed >stopped instance_lost")
	})
}

func TestAdapterThatNeverSaysCaughtUpIsAnnouncedAfterASecond(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Found(robot, adapter.Descriptor{PID: 1}).Emit(prompt("p"))
		r.expect("")
		time.Sleep(time.Second)
		r.expect("discovered:idle user >thinking")
	})
}

func TestNewSessionKeepsTheInstanceAndItsTotals(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		out.Emit(session("s", event.SessionInfo{Title: "old"}), prompt("p"), usage("m", 4), end("e", event.Succeeded))
		r.events()
		out.Emit(session("next", event.SessionInfo{}))
		r.expect(">idle")
		out.Emit(changed(func(r *event.Record) { r.Replay = true }, prompt("earlier"), usage("m0", 2), end("e0", event.Succeeded))...)
		r.expect("")
		got := r.instance(1)
		if got.SessionID != "next" || got.Title != "" || len(got.Session.Messages) != 1 || got.Stats.TotalTokens != 6 {
			r.t.Errorf("instance = %+v", got)
		}
	})
}

func TestForksCopiedHistoryCountsNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start(1).Emit(changed(func(r *event.Record) { r.Copied, r.Session.ID = true, "parent" },
			session("parent", event.SessionInfo{}), prompt("p"), usage("m", 100), tool("t"), end("e", event.Succeeded))...)
		r.expect("")
		if got := r.instance(1); got.SessionID != "s" || got.Stats.TotalTokens+got.Stats.RequestCount+got.Stats.ToolCallCount+got.Stats.MessageCount != 0 {
			r.t.Errorf("instance = %+v", got)
		}
	})
}

func TestSharedSessionCountsOnceForTheProcessAtWork(t *testing.T) {
	withRig(t, func(r *rig) {
		idle, busy := r.start(1), r.start(2)
		idle.Emit(stated(event.Idle))
		busy.Emit(stated(event.Thinking))
		lines := []event.Record{prompt("p"), usage("m", 8), end("e", event.Succeeded)}
		idle.Emit(lines...)
		busy.Emit(lines...)
		busy.Emit(stated(event.Idle))
		r.expect(">thinking user +8 >completed completed")
		if r.instance(1).State != event.Idle || r.instance(2).Stats.TotalTokens != 8 || r.Snapshot().Summary.TotalTokens != 8 {
			r.t.Errorf("snapshot = %+v", r.Snapshot())
		}

		r.Lost("robot-2")
		idle.Emit(lines...)
		r.expect(">stopped instance_lost")
		if r.instance(1).Stats.TotalTokens != 8 || r.Snapshot().Summary.TotalTokens != 8 {
			r.t.Errorf("once the other has gone, snapshot = %+v", r.Snapshot())
		}
	})
}

func TestInstanceThatComesBackRepeatsNoEvent(t *testing.T) {
	withRig(t, func(r *rig) {
		lines := []event.Record{prompt("p"), usage("m", 8), end("e", event.Succeeded)}
		r.Found(robot, adapter.Descriptor{PID: 1}).Emit(lines...)
		tick()
		r.Lost("robot-1")
		r.events()
		again := r.Found(robot, adapter.Descriptor{PID: 1})
		again.Emit(lines...)
		again.CaughtUp()
		r.expect("discovered:completed")
	})
}
