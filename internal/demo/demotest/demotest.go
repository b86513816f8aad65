// Package demotest runs amp on a pretend machine, for the tests of its clients.
package demotest

import (
	"context"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/demo"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
)

// Patience is how long a test waits for something that should come at once.
const Patience = 30 * time.Second

// A Stage is a running monitor whose agents the test directs.
type Stage struct {
	*amp.Monitor
	// Stop ends the monitor early.
	Stop func()

	t       *testing.T
	machine *sim.Machine
}

// Start serves on a loopback port, a free one if it is zero, until the test ends.
func Start(t *testing.T, port int) *Stage {
	t.Helper()
	s := &Stage{t: t, machine: sim.NewMachine(t.TempDir())}
	var err error
	s.Monitor, err = demo.NewMonitor(s.machine, demo.Options{Port: port})
	s.Must(err)

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- s.Run(ctx) }()
	select {
	case <-s.Ready():
	case err := <-done:
		t.Fatalf("amp did not start: %v", err)
	}
	s.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("amp ended with: %v", err)
		}
	})
	t.Cleanup(s.Stop)
	return s
}

// Thinking starts an agent in project, and returns when amp has seen it take a prompt.
func (s *Stage) Thinking(project string) sim.Agent {
	s.t.Helper()
	agent, err := claudesim.Start(s.machine, project)
	s.Must(err)
	s.Must(agent.Prompt("Fix the build."))
	s.Await(agent, event.Thinking)
	return agent
}

// Ask has agent ask for permission to run command, and returns when amp shows both.
func (s *Stage) Ask(agent sim.Agent, command string) {
	s.t.Helper()
	s.Must(agent.AskPermission(command, event.Tokens{Input: 100, Output: 20}))
	s.await(agent, "waiting", func(i event.Instance) bool { return i.State == event.Waiting && i.Activity != "" })
}

// Await returns when amp shows agent in state.
func (s *Stage) Await(agent sim.Agent, state event.State) {
	s.t.Helper()
	s.await(agent, string(state), func(i event.Instance) bool { return i.State == state })
}

func (s *Stage) await(agent sim.Agent, what string, ok func(event.Instance) bool) {
	s.t.Helper()
	Eventually(s.t, "the agent is "+what, func() bool {
		return slices.ContainsFunc(s.Snapshot().Instances, func(i event.Instance) bool { return i.PID == agent.PID() && ok(i) })
	})
}

// Must fails the test on an error.
func (s *Stage) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Eventually fails the test unless ok comes true within [Patience].
func Eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Node runs Node.js until the test ends, and returns what it prints. It skips
// the test where there is no Node.js with a WebSocket client.
func Node(t *testing.T, args ...string) *Output {
	t.Helper()
	if err := exec.CommandContext(t.Context(), "node", "-e", "WebSocket").Run(); err != nil {
		t.Skipf("needs Node.js 22 or later on PATH: %v", err)
	}
	out := &Output{}
	node := exec.CommandContext(t.Context(), "node", args...)
	node.Stdout, node.Stderr = out, out
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() }) // the test's context has killed it
	return out
}
