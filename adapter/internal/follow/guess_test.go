package follow_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestLaunchWaitsOnlyUntilItsSubagentStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newToy(t)
		a.start(1)
		time.Sleep(time.Minute)
		// The toy has no file to wake its watcher, which does look again and again for a command.
		a.write("a", event.Record{Kind: event.KindToolCall, ID: "launch", Name: "shell", Start: time.Now()})
		defer a.watch()()
		time.Sleep(time.Minute)
		a.write("a",
			event.Record{Kind: event.KindSession, Subagent: "child", Parent: "launch", Start: time.Now()},
			event.Record{Kind: event.KindToolCall, Subagent: "child", ID: "inner", Name: "edit", Start: time.Now()})
		time.Sleep(time.Minute)
		got := a.told(func(r event.Record) string {
			if r.Status == nil {
				return ""
			}
			return string(r.Status.State) + "/" + r.Parent
		})
		if want := "waiting/launch thinking/ waiting/inner"; got != want {
			t.Errorf("told %q, want %q", got, want)
		}
	})
}
