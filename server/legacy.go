package server

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// The states that only Agent Monitor Proxy 0.2 has.
const (
	stateTaskStart    event.State = "task_start"
	stateWaitingInput event.State = "waiting_input"
	stateInterrupted  event.State = "interrupted"
	stateFailed       event.State = "failed"
)

func legacyStates() []event.State {
	return []event.State{
		event.Idle, stateTaskStart, event.Thinking, event.Executing, stateWaitingInput,
		event.Completed, stateInterrupted, stateFailed, event.Stopped,
	}
}

func legacyState(state event.State, reason event.Reason) event.State {
	switch {
	case state == event.Waiting:
		return stateWaitingInput
	case state == event.Idle && reason == event.ReasonInterrupted:
		return stateInterrupted
	case state == event.Idle && reason == event.ReasonFailed:
		return stateFailed
	default:
		return state
	}
}

// legacy is the dialect of Agent Monitor Proxy 0.2.
//
// Its wording of an event depends on the instance's earlier events, and must
// not depend on who asks, or when. So it reads the whole bus in order and keeps
// its wordings for as long as the bus keeps events. It reads only when it is
// asked for an event, so it costs nothing while it has no clients.
type legacy struct {
	live Live
	bus  *bus.Bus

	mu sync.Mutex
	// read is the Seq of the last event that tasks and worded reflect.
	read   uint64
	tasks  map[string]*task
	worded map[uint64][]event.Event
}

func (*legacy) types() []event.Type { return append(own{}.types(), typeTokenUpdate) }

func (*legacy) sources(t event.Type) []event.Type {
	if t == typeTokenUpdate || t == event.TypeTokenUsage {
		return []event.Type{event.TypeTokenUsage, event.TypeStateChange}
	}
	return []event.Type{t}
}

// instance leaves the running turn out of the totals: a client adds it when it is settled.
func (*legacy) instance(i event.Instance) event.Instance {
	i.State = legacyState(i.State, i.Reason)
	i.Stats.PromptTokens -= i.CurrentTaskTokens.PromptTokens
	i.Stats.CompletionTokens -= i.CurrentTaskTokens.CompletionTokens
	i.Stats.TotalTokens -= i.CurrentTaskTokens.TotalTokens
	i.Subagents = slices.Clone(i.Subagents)
	for n, sub := range i.Subagents {
		i.Subagents[n].State = legacyState(sub.State, "")
	}
	return i
}

func (l *legacy) snapshot(s event.Snapshot) event.Snapshot {
	sum := &s.Summary
	s.Instances, sum.ByType, sum.ByState = slices.Clone(s.Instances), maps.Clone(sum.ByType), map[event.State]int{}
	for _, state := range legacyStates() {
		sum.ByState[state] = 0
	}
	for n, i := range s.Instances {
		s.Instances[n] = l.instance(i)
		if !i.Stale {
			sum.ByState[s.Instances[n].State]++
		}
		sum.TotalTokens -= i.CurrentTaskTokens.TotalTokens
		if ofType, ok := sum.ByType[i.Type]; ok {
			ofType.Tokens -= i.CurrentTaskTokens.TotalTokens
			sum.ByType[i.Type] = ofType
		}
	}
	return s
}

func (l *legacy) events(e event.Event) []event.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Seq > l.read && !l.readUpTo(e.Seq) {
		l.startOver()
	}
	if worded, ok := l.worded[e.Seq]; ok {
		return worded
	}
	switch data := e.Data.(type) {
	case event.InstanceDiscovered:
		e.Data = event.InstanceDiscovered{Instance: l.instance(data.Instance)}
	case event.StateChange, event.TokenUsage: // It has left the bus since the client took it.
		return new(task).word(e)
	}
	return []event.Event{e}
}

// readUpTo reports false if the bus no longer has every event that is unread.
func (l *legacy) readUpTo(seq uint64) bool {
	sub, err := l.bus.Resume(l.read, bus.Filter{})
	if err != nil {
		return false
	}
	defer sub.Close()
	for l.read < seq {
		e, err := sub.Next(context.Background()) // never waits, since seq has been published
		if err != nil {
			return false
		}
		l.take(e)
	}
	return true
}

// startOver reads all that the bus keeps. An instance that is not among that
// is still as the snapshot has it.
func (l *legacy) startOver() {
	quiet := map[string]*task{}
	for _, i := range l.live.Snapshot().Instances {
		quiet[i.ID] = taskOf(i)
	}
	l.tasks, l.worded = map[string]*task{}, map[uint64][]event.Event{}
	for _, e := range l.bus.Recent(bus.Filter{}, 0) {
		if l.take(e); l.tasks[e.InstanceID] != nil || e.Type == event.TypeInstanceLost {
			delete(quiet, e.InstanceID)
		}
	}
	maps.Copy(l.tasks, quiet)
}

func (l *legacy) take(e event.Event) {
	l.read = e.Seq
	delete(l.worded, e.Seq-bus.DefaultCapacity)
	switch data := e.Data.(type) {
	case event.InstanceDiscovered:
		l.tasks[e.InstanceID] = taskOf(data.Instance)
	case event.InstanceLost:
		delete(l.tasks, e.InstanceID)
	case event.StateChange, event.TokenUsage:
		if l.tasks[e.InstanceID] == nil {
			l.tasks[e.InstanceID] = &task{}
		}
		l.worded[e.Seq] = l.tasks[e.InstanceID].word(e)
	}
}
