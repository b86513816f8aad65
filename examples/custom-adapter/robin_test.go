package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/demo/demotest"
)

func TestConformance(t *testing.T) {
	adaptertest.Run(t, adaptertest.Subject{New: func() adapter.AgentAdapter { return new(robin) }, Start: startRobin})
}

func TestEmbedderHearsOfACompletedTurn(t *testing.T) {
	machine := adaptertest.NewMachine(t.TempDir())
	agent, err := startRobin(machine, "/src/shop")
	if err != nil {
		t.Fatal(err)
	}
	monitor, err := newMonitor(amp.WithHost(machine.Host()))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var out demotest.Output
	done := make(chan error, 1)
	go func() { done <- report(ctx, monitor, &out) }()
	demotest.Eventually(t, "Robin is found", func() bool { return len(monitor.Snapshot().Instances) == 1 })

	if err := errors.Join(agent.Prompt("Hello."), agent.Reply("Hello!", event.Tokens{Input: 40, Output: 2})); err != nil {
		t.Fatal(err)
	}
	out.Expect(t, fmt.Sprintf("robin-%d completed a turn with 42 tokens\n", agent.PID()))
	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

// A pretendRobin writes what the agent would.
type pretendRobin struct {
	machine       *adaptertest.Machine
	pid           int
	session, call string
}

func startRobin(m *adaptertest.Machine, project string) (adaptertest.Agent, error) {
	r := &pretendRobin{machine: m, pid: m.Spawn(adapter.Process{Name: "robin"}, project).PID, session: rand.Text()}
	return r, os.MkdirAll(filepath.Dir(logPath(m.Host(), r.pid)), 0o700)
}

func (r *pretendRobin) PID() int          { return r.pid }
func (r *pretendRobin) SessionID() string { return r.session }

func (r *pretendRobin) Prompt(text string) error {
	return r.write(entry{Type: "prompt", ID: rand.Text(), Text: text})
}

func (r *pretendRobin) CallTool(command string, used event.Tokens) error {
	r.call = rand.Text()
	return r.write(entry{Type: "run", ID: r.call, Text: command, Tokens: &used})
}

func (r *pretendRobin) FinishTool(output string, exitCode int) error {
	return r.write(entry{Type: "ran", ID: r.call, Text: output, Exit: exitCode})
}

func (r *pretendRobin) Reply(text string, used event.Tokens) error {
	return r.write(entry{Type: "reply", ID: rand.Text(), Text: text, Tokens: &used})
}

func (r *pretendRobin) Exit() error {
	r.machine.Kill(r.pid)
	return nil
}

func (*pretendRobin) AskPermission(string, event.Tokens) error { return errors.ErrUnsupported }
func (*pretendRobin) Approve() error                           { return errors.ErrUnsupported }
func (*pretendRobin) Interrupt() error                         { return errors.ErrUnsupported }

func (r *pretendRobin) write(e entry) error {
	e.Session, e.Time = r.session, time.Now()
	file, err := os.OpenFile(logPath(r.machine.Host(), r.pid), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(e), file.Close())
}
