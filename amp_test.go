package amp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
	"github.com/agent-monitor-proxy/amp/internal/sim/codexsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func testConfig() amp.Config {
	cfg := amp.DefaultConfig()
	cfg.Server.Port, cfg.Server.ProxyPort = 0, 0
	cfg.Discovery.Interval = 50 * time.Millisecond
	return cfg
}

// run starts a monitor of a pretend machine, and stops it with the test.
func run(t *testing.T, cfg amp.Config, machine *sim.Machine, opts ...amp.Option) *amp.Monitor {
	t.Helper()
	m := must(amp.New(cfg, append(opts, amp.WithHost(machine.Host()))...))(t)
	done := make(chan error, 1)
	go func() { done <- m.Run(t.Context()) }()
	select {
	case <-m.Ready():
	case err := <-done:
		t.Fatalf("Run: %v", err)
	}
	t.Cleanup(func() {
		check(t, <-done)
		http.DefaultClient.CloseIdleConnections()
	})
	return m
}

func getJSON(t *testing.T, m *amp.Monitor, path string, into any) {
	t.Helper()
	response, err := http.Get("http://" + m.Addr() + path)
	check(t, err)
	check(t, json.NewDecoder(response.Body).Decode(into), response.Body.Close())
}

func TestTwoMonitorsShareAProcessAndSeeOnlyTheirOwnMachine(t *testing.T) {
	for agentType, start := range map[string]func(*sim.Machine, string) (sim.Agent, error){
		"claude-code": claudesim.Start,
		"codex":       codexsim.Start,
	} {
		machine := sim.NewMachine(t.TempDir())
		m := run(t, testConfig(), machine)
		completions := bus.On[event.Completion](patient(t), m.Bus(), bus.Filter{})
		agent := must(start(machine, "/work/app"))(t)
		check(t, agent.Prompt("hello"), agent.Reply("hi", event.Tokens{Input: 3, Output: 4}))
		for e, err := range completions {
			check(t, err)
			if e.Data.AgentType != agentType {
				t.Errorf("completion of %s, want %s", e.Data.AgentType, agentType)
			}
			break
		}
		var instances []event.Instance
		getJSON(t, m, "/api/instances", &instances)
		if len(instances) != 1 || instances[0].Type != agentType || instances[0].Stats.TotalTokens != 7 {
			t.Errorf("instances = %+v", instances)
		}
	}
}

func TestAgentThatWasAlreadyRunningShowsOnceReady(t *testing.T) {
	machine := sim.NewMachine(t.TempDir())
	agent := must(claudesim.Start(machine, "/work/app"))(t)
	check(t, agent.Prompt("clean up"), agent.AskPermission("rm -r build", event.Tokens{Output: 5}))
	time.Sleep(2 * time.Millisecond) // what shares amp's first millisecond is news
	cfg := testConfig()
	cfg.Server.Enabled = false
	m := run(t, cfg, machine)
	instances := m.Snapshot().Instances
	if len(instances) != 1 || instances[0].State != event.Waiting || instances[0].Activity != "Bash: rm -r build" {
		t.Errorf("instances = %+v", instances)
	}
	if events := m.Bus().Recent(bus.Filter{}, 0); len(events) != 1 || m.Addr() != "" {
		t.Errorf("events = %+v, address %q", events, m.Addr())
	}
}

func TestSecondMonitorOnOneDataFolderIsRefused(t *testing.T) {
	machine, cfg := sim.NewMachine(t.TempDir()), testConfig()
	cfg.DataDir = t.TempDir()
	first := run(t, cfg, machine)
	err := must(amp.New(cfg, amp.WithHost(machine.Host())))(t).Run(patient(t))
	if !errors.Is(err, datadir.ErrLocked) || !strings.Contains(err.Error(), first.Addr()) {
		t.Errorf("Run = %v", err)
	}
}

func TestTakenPortIsNamedWithItsFlagAndLeavesNothingLocked(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	port := taken.Addr().(*net.TCPAddr).Port
	for flag, ports := range map[string][2]int{"--port": {port, 0}, "--proxy-port": {0, port}} {
		cfg := testConfig()
		cfg.DataDir, cfg.Server.Port, cfg.Server.ProxyPort = t.TempDir(), ports[0], ports[1]
		err := must(amp.New(cfg, amp.WithHost(sim.NewMachine(t.TempDir()).Host())))(t).Run(patient(t))
		want := fmt.Sprintf("port %d is in use; if amp has it, run `amp stop`, or else choose another with %s", port, flag)
		if err == nil || !strings.Contains(err.Error(), want) || datadir.Dir(cfg.DataDir).Locked() {
			t.Errorf("Run = %v", err)
		}
	}
	check(t, taken.Close())
}

type named struct {
	adapter.AgentAdapter
	agentType string
}

func (n named) Identity() adapter.Identity { return adapter.Identity{Type: n.agentType} }

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(*amp.Config) amp.Option{
		"server.port is 70000":    func(c *amp.Config) amp.Option { c.Server.Port = 70000; return nil },
		`server.auth is "some"`:   func(c *amp.Config) amp.Option { c.Server.Auth = "some"; return nil },
		"server.host is empty":    func(c *amp.Config) amp.Option { c.Server.Host = ""; return nil },
		`allowedOrigins has "*"`:  func(c *amp.Config) amp.Option { c.Server.AllowedOrigins = []string{"*"}; return nil },
		"discovery.interval is 0": func(c *amp.Config) amp.Option { c.Discovery.Interval = 0; return nil },
		`adapters is "claude"`:    func(c *amp.Config) amp.Option { c.Adapters["claude"] = amp.AdapterConfig{}; return nil },
		`"My Agent" is not`:       func(*amp.Config) amp.Option { return amp.WithAdapters(named{agentType: "My Agent"}) },
		"two adapters": func(*amp.Config) amp.Option {
			return amp.WithAdapters(named{agentType: "a"}, named{agentType: "a"})
		},
	} {
		cfg := amp.DefaultConfig()
		opts := []amp.Option{amp.WithHost(sim.NewMachine(t.TempDir()).Host())}
		if opt := spoil(&cfg); opt != nil {
			opts = append(opts, opt)
		}
		if _, err := amp.New(cfg, opts...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New = %v, want it to say %s", err, want)
		}
	}
}
