package pipeline_test

import (
	"strconv"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// lateID returns the two sightings of a call whose response id is written after its usage.
func lateID(id string, output int64) (early, late event.Record) {
	early, late = usage("", output), usage(id, output)
	early.Call.RequestID, early.Call.LocalID, late.Call.RequestID = "local "+id, true, "local "+id
	return early, late
}

func TestCallWithALateIDCountsAtOnceAndOnceHoweverMuchLiesBetween(t *testing.T) {
	withRig(t, func(r *rig) {
		files := r.start(1)
		early, late := lateID("resp", 20)
		files.Emit(early)
		r.expect("+20")
		for n := range 300 {
			files.Emit(usage(strconv.Itoa(n), 0))
		}
		files.Emit(late)
		if got := r.instance(1).Stats; got.RequestCount != 301 || got.CompletionTokens != 20 {
			r.t.Errorf("stats = %+v", got)
		}
	})
}

func TestCallWithALateIDCountsOnceBesideTheProxy(t *testing.T) {
	withRig(t, func(r *rig) {
		files := r.start(1)
		r.Report(ofSession, via(event.SourceProxy, leaving(), usage("seen", 20))...)
		early, late := lateID("seen", 20)
		files.Emit(early, late)
		early, late = lateID("missed", 3)
		files.Emit(early, late)
		r.expect(">thinking +20 +3")
		if got := r.instance(1).Stats; got.RequestCount != 2 || got.CompletionTokens != 23 {
			r.t.Errorf("stats = %+v", got)
		}
	})
}
