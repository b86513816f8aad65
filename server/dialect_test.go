package server

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const legacyEvents = "/api/instances/a-1/events?dialect=0.2"

func (f *fixture) move(from, to event.State, reason event.Reason) uint64 {
	return f.bus.Publish(event.Event{InstanceID: "a-1", Data: event.StateChange{PreviousState: from, NewState: to, Reason: reason}})
}

func (f *fixture) use(tokens int64) uint64 {
	usage := event.TokenUsage{SettledTokens: event.Tokens{Output: tokens}.Bucket(), Reason: "model_call"}
	return f.bus.Publish(event.Event{InstanceID: "a-1", Data: usage})
}

// playTurns returns what a client of 0.2 is told of three turns.
func (f *fixture) playTurns() []string {
	f.bus.Publish(event.Event{InstanceID: "a-1", Data: event.InstanceDiscovered{Instance: event.Instance{State: event.Idle, Reason: event.ReasonFailed}}})
	f.move(event.Idle, event.Thinking, "")
	f.use(10)
	f.move(event.Thinking, event.Waiting, event.ReasonQuestion)
	f.move(event.Waiting, event.Waiting, event.ReasonPermission)
	f.move(event.Waiting, event.Executing, "")
	f.use(5)
	f.move(event.Executing, event.Completed, "")
	f.bus.Publish(event.Event{InstanceID: "a-1", Data: event.Completion{}})
	f.use(2)
	f.move(event.Completed, event.Thinking, "")
	f.move(event.Thinking, event.Idle, event.ReasonInterrupted)
	f.move(event.Idle, event.Executing, "")
	f.use(1)
	f.move(event.Executing, event.Stopped, "")
	return []string{
		"instance_discovered failed",
		"state_change failed task_start 0", "state_change task_start thinking 0", "token_update delta 10 10",
		"state_change thinking waiting_input 10", "state_change waiting_input executing 10", "token_update delta 5 15",
		"state_change executing completed 15", "token_usage 15", "token_update reset 0 0", "completed",
		"token_update delta 2 2", "token_usage 2", "token_update reset 0 0",
		"state_change completed task_start 0", "state_change task_start thinking 0", "state_change thinking interrupted 0",
		"state_change interrupted task_start 0", "state_change task_start executing 0", "token_update delta 1 1",
		"state_change executing stopped 1", "token_usage 1", "token_update reset 0 0",
	}
}

func gist(text string) string {
	var words []string
	for _, field := range gjson.GetMany(text, "type", "data.state", "data.previousState", "data.newState", "data.updateKind",
		"data.deltaTokens.totalTokens", "data.settledTokens.totalTokens") {
		words = append(words, field.String())
	}
	if words[0] != string(event.TypeInstanceDiscovered) {
		words = append(words, gjson.Get(text, "data.currentTaskTokens.totalTokens").String())
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func (f *fixture) gists(t *testing.T, target string) (gists []string, seqs []uint64) {
	for _, text := range decodeReply[[]json.RawMessage](t, f.get(target)) {
		gists, seqs = append(gists, gist(string(text))), append(seqs, gjson.GetBytes(text, "seq").Uint())
	}
	return gists, seqs
}

func TestLegacyClientsGetNineStatesAndTokenUpdatesOnEveryTransport(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		conn, next := f.dial(t, "/?dialect=0.2"), f.stream(t, "/api/events?dialect=0.2")
		equal(t, "states in init", len(gjson.Get(readText(t, conn), "data.summary.byState").Map()), 9)
		next()
		want := f.playTurns()
		for _, one := range want {
			text := readText(t, conn)
			equal(t, "frame", gist(text), one)
			equal(t, "SSE block", next(), fmt.Sprintf("id: %s\ndata: %s\n\n", gjson.Get(text, "seq"), text))
		}
		got, _ := f.gists(t, legacyEvents)
		equal(t, "recent events", got, want)
	})
}

func TestLegacyResumeLosesNothingUnderAnyFilter(t *testing.T) {
	for _, kind := range []string{"", "state_change", "token_update", "token_usage"} {
		f := newFixture(Options{}).serveTCP(t)
		readText(t, f.dial(t, "/")) // Serve has set the server up before any call in process.
		var want []string
		for _, one := range f.playTurns() {
			if strings.HasPrefix(one, kind) {
				want = append(want, one)
			}
		}
		got, seqs := f.gists(t, legacyEvents+"&type="+kind)
		equal(t, kind+" events", got, want)
		for handled, since := range seqs {
			rest, _ := f.gists(t, fmt.Sprintf("%s&type=%s&since=%d", legacyEvents, kind, since))
			from := len(want) - len(rest)
			if repeats := handled + 1 - from; repeats < 0 || repeats > 2 || repeats > 0 && from+repeats == len(want) {
				t.Errorf("after %q, a resume gives %q", want[:handled+1], rest)
			}
			if len(rest) > 0 {
				conn := f.dial(t, fmt.Sprintf("/?dialect=0.2&type=%s&since=%d", kind, since))
				for _, one := range want[from:] {
					equal(t, "resumed frame", gist(readText(t, conn)), one)
				}
				must(t, conn.CloseNow())
			}
		}
	}
}

func TestLegacyPagesKeepAnEventsFramesTogether(t *testing.T) {
	f := newFixture(Options{})
	since := f.bus.Seq()
	want := f.playTurns()
	var all []string
	for range want {
		if page, seqs := f.gists(t, fmt.Sprintf("%s&limit=1&since=%d", legacyEvents, since)); len(page) > 0 {
			all, since = append(all, page...), seqs[len(seqs)-1]
		}
	}
	equal(t, "pages", all, want)
	latest, _ := f.gists(t, legacyEvents+"&limit=1")
	equal(t, "latest", latest, want[len(want)-3:])
}

func TestLegacyGoesOnWhenAnInstancesPastHasLeftTheBus(t *testing.T) {
	f := newFixture(Options{Bus: bus.New(bus.WithCapacity(2))})
	f.instances = []event.Instance{{ID: "a-1", State: event.Idle, Reason: event.ReasonFailed}}
	f.say("a-1", "hello")
	f.gists(t, legacyEvents)
	f.move(event.Idle, event.Thinking, "")
	got, _ := f.gists(t, legacyEvents+"&type=state_change")
	equal(t, "after a quiet time", got, []string{"state_change failed task_start 0", "state_change task_start thinking 0"})

	f.use(4)
	f.use(3)
	end := event.StateChange{PreviousState: event.Thinking, NewState: event.Completed, CurrentTaskTokens: event.Tokens{Output: 7}.Bucket()}
	f.bus.Publish(event.Event{InstanceID: "a-1", Data: end})
	got, _ = f.gists(t, legacyEvents+"&type=token_usage")
	equal(t, "after unread events", got, []string{"token_usage 7"})
}

func TestServersDialectIsADefaultThatAClientMayOverrule(t *testing.T) {
	f := newFixture(Options{Dialect: dialectLegacy})
	f.instances = []event.Instance{{
		ID: "a-1", State: event.Waiting, Subagents: []event.Subagent{{State: event.Waiting}},
		Stats: event.Stats{Usage: event.Usage{TotalTokens: 10}}, CurrentTaskTokens: event.Bucket{TotalTokens: 3},
	}}
	for _, c := range []struct{ route, field, legacy, own string }{
		{"/api/instances", "0.state", "waiting_input", "waiting"},
		{"/api/instances/a-1", "subagents.0.state", "waiting_input", "waiting"},
		{"/api/instances/a-1/stats", "totalTokens", "7", "10"},
		{"/api/summary", "byState.waiting_input", "1", ""},
	} {
		equal(t, c.route, gjson.Get(f.get(c.route).Body.String(), c.field).String(), c.legacy)
		equal(t, c.route+" in amp's dialect", gjson.Get(f.get(c.route+"?dialect=amp").Body.String(), c.field).String(), c.own)
		equal(t, c.route+" in an unknown dialect", f.get(c.route+"?dialect=0.3").Code, http.StatusBadRequest)
	}
	equal(t, "token_update in amp's dialect", f.get("/api/events?dialect=amp&type=token_update").Code, http.StatusBadRequest)

	l := &pipeListener{addr: &net.TCPAddr{IP: net.IPv6loopback}, closed: make(chan struct{})}
	contains(t, fmt.Sprint(newFixture(Options{Dialect: "0.3"}).Serve(t.Context(), l)), `dialect is "0.3"`)
}

func TestEventIsEncodedOnceForEachDialect(t *testing.T) {
	inBubble(t, 100, func(t *testing.T, f *fixture) {
		payload := countingPayload{new(atomic.Int32)}
		since := f.bus.Publish(event.Event{Data: payload}) - 1
		for range 3 {
			for _, name := range []string{dialectOwn, dialectLegacy} {
				readText(t, f.dial(t, fmt.Sprintf("/?dialect=%s&since=%d", name, since)))
			}
		}
		equal(t, "encodings", payload.encoded.Load(), 2)
	})
}
