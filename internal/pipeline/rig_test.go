package pipeline_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

var robot = adapter.Identity{Type: "robot", Name: "Robot"}

// rig is a pipeline on a fake clock.
type rig struct {
	*pipeline.Pipeline
	t    *testing.T
	bus  *bus.Bus
	seen uint64
}

func withRig(t *testing.T, test func(*rig)) {
	t.Helper()
	withOptions(t, pipeline.Options{}, test)
}

func withOptions(t *testing.T, o pipeline.Options, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		o.Bus = bus.New()
		r := &rig{Pipeline: pipeline.New(o), t: t, bus: o.Bus, seen: o.Bus.Seq()}
		defer r.Close()
		test(r)
	})
}

// start announces an instance of session "s" that has no past.
func (r *rig) start(pid int) adapter.Sink {
	sink := r.Found(robot, adapter.Descriptor{PID: pid, SessionID: "s", StartedAt: time.Now()})
	sink.CaughtUp()
	r.events()
	return sink
}

// events returns what was published since the last call.
func (r *rig) events() []event.Event {
	synctest.Wait()
	events := slices.DeleteFunc(r.bus.Recent(bus.Filter{}, 0), func(e event.Event) bool { return e.Seq <= r.seen })
	r.seen = r.bus.Seq()
	return events
}

// expect checks the events since the last call, in the words of describe.
func (r *rig) expect(want string) {
	r.t.Helper()
	var words []string
	for _, e := range r.events() {
		words = append(words, describe(e))
	}
	if got := strings.Join(words, " "); got != want {
		r.t.Fatalf("events:\n got %s\nwant %s", got, want)
	}
}

func (r *rig) instance(pid int) event.Instance {
	r.t.Helper()
	instance, ok := r.Instance(fmt.Sprint("robot-", pid))
	if !ok {
		r.t.Fatalf("no instance of pid %d", pid)
	}
	return instance
}

func describe(e event.Event) string {
	switch data := e.Data.(type) {
	case event.StateChange:
		word := ">" + string(data.NewState)
		if data.Reason != "" {
			word += "/" + string(data.Reason)
		}
		if data.Guessed {
			word += "?"
		}
		return word
	case event.InstanceDiscovered:
		return "discovered:" + string(data.State)
	case event.Message:
		return string(data.Role)
	case event.TokenUsage:
		return fmt.Sprintf("%+d", data.TotalTokens)
	default:
		return string(e.Type)
	}
}

// tick moves the clock on, and returns the new time.
func tick() time.Time {
	time.Sleep(time.Millisecond)
	return time.Now()
}

func prompt(id string) event.Record {
	return event.Record{Kind: event.KindPrompt, ID: id, Text: "do " + id, Start: tick()}
}

func reply(id string) event.Record {
	return event.Record{Kind: event.KindReply, ID: id, Text: "said " + id, Start: tick()}
}

func usage(id string, output int64) event.Record {
	return event.Record{Kind: event.KindModelCall, ID: id, Start: tick(), Call: &event.ModelCall{Model: "m", Tokens: &event.Tokens{Output: output}}}
}

func tool(id string) event.Record {
	return event.Record{Kind: event.KindToolCall, ID: id, Name: "Bash", Start: tick(), Tool: &event.ToolUse{Input: `{"command":"make"}`, Summary: "make"}}
}

func result(id string, outcome event.Outcome) event.Record {
	return event.Record{Kind: event.KindToolCall, ID: id, End: tick(), Outcome: outcome, Tool: &event.ToolUse{Output: "made"}}
}

func end(id string, outcome event.Outcome) event.Record {
	return event.Record{Kind: event.KindTurnEnd, ID: id, Start: tick(), Outcome: outcome}
}

func status(basis event.Basis, state event.State, reason event.Reason) event.Record {
	return event.Record{Kind: event.KindStatus, Start: tick(), Status: &event.Status{State: state, Reason: reason, Basis: basis}}
}

func stated(state event.State) event.Record { return status(event.Stated, state, "") }

func session(id string, info event.SessionInfo) event.Record {
	return event.Record{Kind: event.KindSession, Session: event.Session{ID: id}, Start: tick(), Info: &info}
}

func by(subagent string, r event.Record) event.Record {
	r.Subagent = subagent
	return r
}

// changed returns records after edit has been applied to each.
func changed(edit func(*event.Record), records ...event.Record) []event.Record {
	for i := range records {
		edit(&records[i])
	}
	return records
}

func anHourAgo(r *event.Record) {
	for _, at := range []*time.Time{&r.Start, &r.End} {
		if !at.IsZero() {
			*at = at.Add(-time.Hour)
		}
	}
}
