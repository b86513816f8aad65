package adaptertest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/discovery"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

// A monitor is amp's own discovery, pipeline and bus around the adapter.
type monitor struct {
	*rig
	bus      *bus.Bus
	pipeline *pipeline.Pipeline
}

func (r *rig) monitor() monitor {
	m := monitor{rig: r, bus: bus.New()}
	m.pipeline = pipeline.New(pipeline.Options{Bus: m.bus})
	scanner := discovery.New(discovery.Options{
		Adapters: []adapter.AgentAdapter{r.adapter}, Host: r.host, Tracker: m.pipeline,
		Interval: 20 * time.Millisecond, WatchFolders: true,
	})
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := scanner.Run(ctx); err != nil {
			r.Errorf("discovery: %v", err)
		}
	})
	r.stops = append(r.stops, func() {
		cancel()
		running.Wait()
		m.pipeline.Close()
		m.bus.Close()
	})
	nextMillisecond()
	return m
}

func (m monitor) awaitState(agent Agent, want event.State) (found event.Instance) {
	m.Helper()
	m.await(func() error {
		instances := m.pipeline.Snapshot().Instances
		i := slices.IndexFunc(instances, func(i event.Instance) bool { return is(agent, i.PID, i.SessionID) })
		if i < 0 {
			return fmt.Errorf("no instance has PID %d or session %q: %s", agent.PID(), agent.SessionID(), show(instances))
		}
		if found = instances[i]; found.State != want {
			return fmt.Errorf("the state is %s, want %s; the events were %s", found.State, want, show(m.events(found)))
		}
		return nil
	})
	return found
}

func (m monitor) events(of event.Instance, types ...event.Type) []event.Event {
	return m.bus.Recent(bus.Filter{Instances: []string{of.ID}, Types: types}, 1000)
}

// exit ends the agent, and waits for its last event.
func (m monitor) exit(agent Agent, instance event.Instance) {
	m.Helper()
	m.step(agent.Exit())
	m.await(func() error {
		if len(m.events(instance, event.TypeInstanceLost)) == 0 {
			return fmt.Errorf("%s has exited, and is not lost", instance.ID)
		}
		return nil
	})
}

func (m monitor) wantEvents(of event.Instance, counts map[event.Type]int64) {
	m.Helper()
	for eventType, want := range counts {
		if got := m.events(of, eventType); int64(len(got)) != want {
			m.Errorf("%d %s events, want %d: %s", len(got), eventType, want, show(got))
		}
	}
}

// wantTotals compares the final totals of an instance that has exited.
func (m monitor) wantTotals(of event.Instance, want Tally) {
	m.Helper()
	stats := m.events(of, event.TypeInstanceLost)[0].Data.(event.InstanceLost).Stats
	got := Tally{
		Requests: stats.RequestCount, Input: stats.InputTokens, Output: stats.OutputTokens,
		CacheRead: stats.CacheReadTokens, CacheWrite: stats.CacheWriteTokens, Reasoning: stats.ReasoningTokens,
		ToolCalls: stats.ToolCallCount, ToolErrors: stats.ToolErrorCount, UserPrompts: want.UserPrompts,
	}
	if got != want {
		m.Errorf("the totals of %s are %+v, want %+v", of.ID, got, want)
	}
}

func checkTurn(r *rig) {
	m := r.monitor()
	agent := r.start()
	instance := m.awaitState(agent, event.Thinking)
	if instance.ProjectPath != r.project {
		r.Errorf("the project is %q, want %q", instance.ProjectPath, r.project)
	}
	want := r.finishTurn(agent, func(now event.State) { m.awaitState(agent, now) })
	m.exit(agent, instance)

	m.wantTotals(instance, want)
	m.wantEvents(instance, map[event.Type]int64{
		event.TypeInstanceDiscovered: 1, event.TypeMessage: 2, event.TypeCompleted: 1, event.TypeError: 0,
		event.TypeToolCall: want.ToolCalls, event.TypeToolResult: want.ToolCalls, event.TypeInstanceLost: 1,
	})
	var published int64
	for _, e := range m.events(instance, event.TypeTokenUsage) {
		published += e.Data.(event.TokenUsage).TotalTokens
	}
	if total := want.Requests * r.usage.Total(); published != total {
		r.Errorf("the token_usage events add up to %d, want %d", published, total)
	}
}

func checkPermission(r *rig) {
	m := r.monitor()
	agent := r.start()
	r.step(agent.AskPermission(commandText, r.usage))
	if got := m.awaitState(agent, event.Waiting).Reason; got != event.ReasonPermission {
		r.Errorf("the reason is %q, want %q", got, event.ReasonPermission)
	}
	r.step(agent.Approve())
	r.step(agent.FinishTool(outputText, 0))
	m.awaitState(agent, event.Thinking)
	r.step(agent.Reply(replyText, r.usage))
	m.awaitState(agent, event.Completed)
}

func checkInterrupt(r *rig) {
	m := r.monitor()
	agent := r.start()
	instance := m.awaitState(agent, event.Thinking)
	r.step(agent.Interrupt())
	r.await(func() error {
		if got := m.awaitState(agent, event.Idle).Reason; got != event.ReasonInterrupted {
			return fmt.Errorf("the reason is %q, want %q", got, event.ReasonInterrupted)
		}
		return nil
	})
	m.wantEvents(instance, map[event.Type]int64{event.TypeCompleted: 0})
	r.step(agent.Prompt(promptText))
	m.awaitState(agent, event.Thinking)
}

func checkTwoInstances(r *rig) {
	m := r.monitor()
	quiet, busy := r.start(), r.start()
	want := r.finishTurn(busy, nil)
	first, second := m.awaitState(quiet, event.Thinking), m.awaitState(busy, event.Completed)
	if (first.PID != 0 && first.PID != quiet.PID()) || (second.PID != 0 && second.PID != busy.PID()) {
		r.Errorf("the PIDs are %d and %d, want %d and %d, or none", first.PID, second.PID, quiet.PID(), busy.PID())
	}
	m.exit(busy, second)
	m.wantTotals(second, want)
	m.awaitState(quiet, event.Thinking)
	m.exit(quiet, first)
	m.wantTotals(first, Tally{})
}

func checkReplay(r *rig) {
	agent, want := r.playTurn()
	m := r.monitor()
	instance := m.awaitState(agent, event.Completed)
	if events := m.events(instance); len(events) != 1 {
		r.Errorf("the events are %s, want instance_discovered alone", show(events))
	}
	r.step(agent.Prompt(promptText))
	m.awaitState(agent, event.Thinking)
	m.exit(agent, instance)
	m.wantTotals(instance, want)
	m.wantEvents(instance, map[event.Type]int64{
		event.TypeMessage: 1, event.TypeToolCall: 0, event.TypeTokenUsage: 0, event.TypeCompleted: 0,
	})
}
