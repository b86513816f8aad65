package notify

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

func everything() Options {
	return Options{Events: []string{"waiting", "completed", "loop", "budget", "quota"}, QuotaPercent: 90}
}

func noon() time.Time { return time.Date(2026, 3, 2, 12, 0, 0, 0, time.Local) }

// on is an event of an instance, some time after noon.
func on(id string, after time.Duration, data event.Payload) event.Event {
	return event.Event{InstanceID: id, Timestamp: event.MillisOf(noon().Add(after)), Data: data}
}

// kindsOf plays payloads of the instance "a", or whole events.
func kindsOf(options Options, steps ...any) string {
	p := newEpisodes(options)
	var kinds []string
	for _, step := range steps {
		e, whole := step.(event.Event)
		if !whole {
			e = on("a", 0, step.(event.Payload))
		}
		for _, n := range p.notices(e) {
			kinds = append(kinds, n.Kind)
		}
	}
	return strings.Join(kinds, " ")
}

func waits(previous event.State, reason event.Reason) event.StateChange {
	return event.StateChange{PreviousState: previous, NewState: event.Waiting, Reason: reason}
}

func TestOncePerEpisode(t *testing.T) {
	var (
		asks, stillAsks = waits(event.Executing, event.ReasonPermission), waits(event.Waiting, event.ReasonPermission)
		held, stillHeld = waits(event.Thinking, event.ReasonHalted), waits(event.Waiting, event.ReasonHalted)
		guess           = event.StateChange{PreviousState: event.Executing, NewState: event.Waiting, Guessed: true}
		works           = event.StateChange{PreviousState: event.Waiting, NewState: event.Thinking}
		done            = event.StateChange{PreviousState: event.Thinking, NewState: event.Completed}
		loop            = event.Loop{Halted: true}
		session         = event.Budget{Level: event.BudgetExceeded, Scope: "session"}
		day             = event.Budget{Level: event.BudgetExceeded, Scope: "day"}
		dayHalts        = event.Budget{Level: event.BudgetExceeded, Scope: "day", Halted: true}
		unpriced        = event.Budget{Level: event.BudgetUnpriced, Scope: "session", Model: "m"}
	)
	found := func(state event.State) event.Payload {
		return event.InstanceDiscovered{Instance: event.Instance{State: state}}
	}
	for name, c := range map[string]struct {
		steps []any
		want  string
	}{
		"a wait that changes reason and certainty": {[]any{guess, stillAsks, waits(event.Waiting, event.ReasonQuestion)}, "waiting"},
		"two waits":                           {[]any{asks, works, asks}, "waiting waiting"},
		"a completion":                        {[]any{done, event.Completion{}}, "completed"},
		"discovered waiting":                  {[]any{found(event.Waiting), stillAsks}, ""},
		"discovered completed":                {[]any{found(event.Completed)}, ""},
		"a subagent's end":                    {[]any{event.ToolResult{ToolCall: event.ToolCall{Subagent: "s"}}}, ""},
		"a halt by the user":                  {[]any{event.Intervention{Action: event.ActionHalt}, held, works}, ""},
		"a hold in the middle of a wait":      {[]any{asks, stillHeld, stillAsks}, "waiting"},
		"a wait that a hold was hiding":       {[]any{held, stillAsks}, "waiting"},
		"a loop, then its hold":               {[]any{loop, held}, "loop"},
		"a hold, then its loop":               {[]any{held, loop}, "loop"},
		"two limits, one hold":                {[]any{loop, held, dayHalts}, "loop"},
		"held again after a hint":             {[]any{loop, event.Intervention{Action: event.ActionSteer}, loop}, "loop loop"},
		"held again after working":            {[]any{loop, held, works, loop}, "loop loop"},
		"a warning, then the limit":           {[]any{event.Budget{Level: event.BudgetWarning, Scope: "day"}, day}, "budget budget"},
		"two sessions pass their own budgets": {[]any{session, on("b", 0, session)}, "budget budget"},
		"two sessions pass the day's":         {[]any{day, on("b", time.Hour, day)}, "budget"},
		"the day's is passed on two days":     {[]any{day, on("b", 13*time.Hour, day)}, "budget budget"},
		"two sessions are held for the day's": {[]any{dayHalts, on("b", 0, dayHalts)}, "budget budget"},
		"two sessions use an unpriced model":  {[]any{unpriced, on("b", 0, unpriced)}, "budget"},
	} {
		equal(t, name, kindsOf(everything(), c.steps...), c.want)
	}
}

func TestAQuotaWindowIsToldOnceUntilItResets(t *testing.T) {
	const h = time.Hour
	reading := func(id string, at time.Duration, percent float64, resets time.Duration) any {
		window := event.QuotaWindow{Minutes: 300, UsedPercent: percent}
		if resets != 0 {
			window.ResetsAt = event.MillisOf(noon().Add(resets))
		}
		return on(id, at, event.Quota{Provider: "p", Windows: []event.QuotaWindow{window}})
	}
	first := reading("a", 0, 90, h)
	for name, c := range map[string]struct {
		steps []any
		want  string
	}{
		"below the mark":     {[]any{reading("a", 0, 89.9, h)}, ""},
		"already reset":      {[]any{reading("a", 2*h, 99, h)}, ""},
		"across instances":   {[]any{first, reading("b", 0, 20, h), reading("b", 0, 95, h)}, "quota"},
		"a reset that slips": {[]any{first, reading("a", h+time.Second, 95, h+2*time.Second)}, "quota"},
		"the next window":    {[]any{first, reading("a", 5*h, 91, 6*h)}, "quota quota"},
		"no reset time":      {[]any{reading("a", 0, 95, 0), reading("a", 4*h, 96, 0), reading("a", 5*h, 95, 0)}, "quota quota"},
		"another window":     {[]any{first, event.Quota{Provider: "p", Windows: []event.QuotaWindow{{Minutes: 10080, UsedPercent: 92}}}}, "quota quota"},
	} {
		equal(t, name, kindsOf(everything(), c.steps...), c.want)
	}
}

func TestOnlyTheChosenEventsAreToldAndAHaltCountsAsAWait(t *testing.T) {
	steps := []any{event.Completion{}, event.Loop{}, event.Loop{Halted: true}, waits(event.Thinking, event.ReasonHalted)}
	equal(t, "for completed", kindsOf(Options{Events: []string{"completed"}}, steps...), "completed")
	equal(t, "for waiting", kindsOf(Options{Events: []string{"waiting"}}, steps...), "waiting")
}

func TestALateReplayAndAHeldTurnsEndAreNotTold(t *testing.T) {
	options := everything()
	options.Instance = func(string) (event.Instance, bool) {
		return event.Instance{StateChangedAt: 1, DiscoveredAt: 2, Halt: &event.Halt{}}, true
	}
	equal(t, "told", kindsOf(options, waits(event.Executing, event.ReasonQuestion), event.Completion{}), "")
}

func TestWording(t *testing.T) {
	for want, data := range map[string]event.Payload{
		"Pilot (shop) may be waiting for you | This is a guess. It needs your permission: Bash: ls": event.StateChange{
			NewState: event.Waiting, Guessed: true, Activity: "Bash:\r\n\x1b\u202els",
		},
		"Pilot (shop) is waiting for you | It has a question":                               waits(event.Thinking, event.ReasonQuestion),
		"Pilot (shop) has finished | Done in 1m5s":                                          event.Completion{DurationMs: 65200},
		"Pilot (shop) is in a loop and was halted | make, 3x (to release it: amp resume a)": event.Loop{Summary: "make, 3x", Halted: true},
		"Pilot (shop) is in a loop | API_TOKEN=[redacted] make":                             event.Loop{Summary: "API_TOKEN=made-up-1234567890 make"},
		"p quota is at 92% | 92% of the 7-day limit is used": event.Quota{
			Provider: "p", Windows: []event.QuotaWindow{{Minutes: 10080, UsedPercent: 92}},
		},
	} {
		p := newEpisodes(everything())
		p.notices(on("a", 0, event.InstanceDiscovered{Instance: event.Instance{DisplayName: "Pilot (shop)"}}))
		n := p.notices(on("a", 0, data))[0]
		equal(t, "text", n.Title+" | "+n.Message, want)
	}
}

func TestWhatIsRememberedIsBounded(t *testing.T) {
	p := newEpisodes(everything())
	for i := range 2 * maxShared {
		id := strconv.Itoa(i)
		p.notices(on(id, 0, event.Budget{Level: event.BudgetUnpriced, Model: id}))
		p.notices(on(id, 0, waits(event.Thinking, event.ReasonHalted)))
		p.notices(on(id, 0, event.InstanceLost{}))
	}
	equal(t, "shared episodes and instances", []int{len(p.shared), len(p.instances)}, []int{maxShared, 0})
}
