package server

import (
	"fmt"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const typeTokenUpdate event.Type = "token_update"

// A tokenUpdate shows the running turn's tokens grow, and go back to zero.
type tokenUpdate struct {
	// UpdateKind is "delta" or "reset".
	UpdateKind        string       `json:"updateKind"`
	DeltaTokens       event.Bucket `json:"deltaTokens"`
	CurrentTaskTokens event.Bucket `json:"currentTaskTokens"`
}

func (tokenUpdate) EventType() event.Type { return typeTokenUpdate }

// A settlement is the token_usage of Agent Monitor Proxy 0.2: a whole turn's.
type settlement struct {
	SettlementID  string       `json:"settlementId"`
	SettledTokens event.Bucket `json:"settledTokens"`
	TotalTokens   int64        `json:"totalTokens"`
	Reason        string       `json:"reason"`
}

func (settlement) EventType() event.Type { return event.TypeTokenUsage }

// A task is an instance as a client of Agent Monitor Proxy 0.2 knows it. The
// zero task is one whose past is no longer kept.
type task struct {
	state     event.State
	running   bool
	unsettled event.Bucket
}

func taskOf(i event.Instance) *task {
	return &task{
		state:     legacyState(i.State, i.Reason),
		running:   isWork(i.State) || i.CurrentTaskTokens != event.Bucket{},
		unsettled: i.CurrentTaskTokens,
	}
}

func isWork(state event.State) bool { return state == event.Thinking || state == event.Executing }

// word takes the instance's next state change or usage, and returns what is sent for it.
func (t *task) word(e event.Event) []event.Event {
	var payloads []event.Payload
	switch data := e.Data.(type) {
	case event.StateChange:
		payloads = t.change(e, data)
	case event.TokenUsage:
		payloads = t.use(e, data)
	}
	events := make([]event.Event, len(payloads))
	for n, payload := range payloads {
		events[n] = e
		events[n].Type, events[n].Data = payload.EventType(), payload
	}
	return events
}

func (t *task) change(e event.Event, change event.StateChange) (payloads []event.Payload) {
	if t.state == "" {
		t.state = legacyState(change.PreviousState, "")
		if t.running = isWork(change.PreviousState) || change.PreviousState == event.Waiting; t.running {
			t.unsettled = change.CurrentTaskTokens
		}
	}
	moveTo := func(state event.State) {
		if state != t.state {
			step := change
			step.PreviousState, step.NewState, step.CurrentTaskTokens = t.state, state, t.unsettled
			payloads, t.state = append(payloads, step), state
		}
	}
	if isWork(change.NewState) && !t.running {
		t.running = true
		moveTo(stateTaskStart)
	}
	moveTo(legacyState(change.NewState, change.Reason))
	if isWork(change.NewState) || change.NewState == event.Waiting {
		return payloads
	}
	t.running = false
	return append(payloads, t.settle(e, "turn_"+string(t.state))...)
}

// use settles at once a call that comes between turns, such as one for a title.
func (t *task) use(e event.Event, usage event.TokenUsage) []event.Payload {
	delta, sum := usage.SettledTokens, &t.unsettled
	sum.PromptTokens += delta.PromptTokens
	sum.CompletionTokens += delta.CompletionTokens
	sum.TotalTokens += delta.TotalTokens
	sum.CachedPromptTokens += delta.CachedPromptTokens
	sum.ReasoningTokens += delta.ReasoningTokens
	payloads := []event.Payload{tokenUpdate{UpdateKind: "delta", DeltaTokens: delta, CurrentTaskTokens: *sum}}
	if t.running || t.state == "" {
		return payloads
	}
	return append(payloads, t.settle(e, usage.Reason)...)
}

func (t *task) settle(e event.Event, reason string) []event.Payload {
	tokens := t.unsettled
	if tokens == (event.Bucket{}) {
		return nil
	}
	t.unsettled = event.Bucket{}
	id := fmt.Sprintf("%s:%s:%d", e.InstanceID, reason, e.Seq)
	return []event.Payload{
		settlement{SettlementID: id, SettledTokens: tokens, TotalTokens: tokens.TotalTokens, Reason: reason},
		tokenUpdate{UpdateKind: "reset"},
	}
}
