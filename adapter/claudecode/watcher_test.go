package claudecode

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestMomentOfIdleAfterASubagentIsNotReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []event.State
		out := sink{emit: func(records []event.Record) {
			if status := records[0].Status; status != nil {
				got = append(got, status.State)
			}
		}}
		w := &watcher{out: out, session: newFollower(instance{}, time.Time{}, out)}
		state := func(status string, want ...event.State) {
			t.Helper()
			got, w.instance.file.status = nil, status
			if w.reportStatus(); !slices.Equal(got, want) {
				t.Fatalf("status %s reported %v, want %v", status, got, want)
			}
		}
		state("busy", event.Thinking)
		w.session.emit([]event.Record{{Kind: event.KindSession, Subagent: "x"}})
		state("idle")
		state("busy")
		time.Sleep(handoverWait)
		state("idle")
		time.Sleep(handoverWait)
		state("idle", event.Idle)

		// A turn without subagents is not held up.
		state("busy", event.Thinking)
		state("idle", event.Idle)
	})
}
