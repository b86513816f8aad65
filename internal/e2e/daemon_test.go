//go:build agents && linux

package e2e

import (
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

func TestWrapperBringsBackADaemonKilledInMidTurn(t *testing.T) {
	forEach(t, []agent{claudePrint.wrapped(byProxy), codexExec.wrapped(byBaseURL)}, func(m *machine, a agent) {
		thought := make(chan struct{})
		m.provider.Script("Look around", scripted.Run("ls"), scripted.Reply("All is well.").HeldUntil(thought))
		m.Setenv("CLAUDE_CODE_MAX_RETRIES", "10")
		first := m.startProxy()

		p := m.run(a, "Look around")
		m.until("the second call", func() bool { return len(m.callsFor("Look around")) == 2 })
		id := first.only().first.ID
		m.check(first.daemon.cmd.Process.Kill())
		first.daemon.exitCode()

		second := m.connect()
		m.until("the agent to try again", func() bool { return len(m.callsFor("Look around")) > 2 })
		i := second.only()
		equal(m, "instance", i.first.ID, id)
		i.isProxied()
		close(thought)
		p.succeeds()
		equal(m, "output", p.stdout(), "All is well.\n")
		i.totalsEqual(i.exits(), m.provider.Ledger())
		equal(m, "completions", i.completions(), 1)
		second.announcedOnly(1)
	})
}

func TestAgentRunsDirectlyIfAmpCannotStart(t *testing.T) {
	forEach(t, []agent{claudePrint.wrapped(""), codexExec.wrapped("")}, func(m *machine, a agent) {
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		for _, port := range []string{"9527", "9528"} {
			taken, err := net.Listen("tcp", "127.0.0.1:"+port)
			m.check(err)
			m.Cleanup(func() { _ = taken.Close() })
		}

		p := m.run(a, "Say hello")
		p.succeeds()
		equal(m, "output", p.stdout(), "Hello there.\n")
		if p.warnings() == "" {
			m.Error("amp run gave no warning")
		}
	})
}

func TestSignalToTheWrapperEndsTheAgentAndItsCall(t *testing.T) {
	forEach(t, []agent{claudePrint.wrapped(""), codexExec.wrapped("")}, func(m *machine, a agent) {
		never := make(chan struct{})
		m.provider.Script("Ponder it", scripted.Reply("Too late.").HeldUntil(never))
		amp := m.startProxy()

		p := m.run(a, "Ponder it")
		m.untilAsked("Ponder it")
		m.check(p.cmd.Process.Signal(syscall.SIGTERM))
		equal(m, "it ended well", p.exitCode() == 0, false)
		m.until("the call to be cut", func() bool { return m.callsFor("Ponder it")[0].Left })
		i := amp.only()
		i.exits()
		equal(m, "completions", i.completions(), 0)
		amp.announcedOnly(1)
	})
}

func TestRunStartsTheDaemonAndStopThenNeedsForce(t *testing.T) {
	isolated(t, func(m *machine) {
		never := make(chan struct{})
		m.provider.Script("Ponder it", scripted.Reply("Too late.").HeldUntil(never))
		m.expectTraffic("")
		m.run(claudePrint.wrapped(""), "Ponder it")
		m.untilAsked("Ponder it")
		i := m.connect().only()
		i.reaches(event.Thinking, "")

		refused := m.start("amp", "stop")
		if code, said := refused.exitCode(), refused.stderr(); code == 0 || !strings.Contains(said, "--force") || !strings.Contains(strings.ToLower(said), "claude") {
			m.Errorf("amp stop exited with %d and said %q, want a refusal that names the agent and --force", code, said)
		}
		equal(m, "state after the refusal", i.now().State, event.Thinking)
		equal(m, "the call was cut", m.callsFor("Ponder it")[0].Left, false)

		m.start("amp", "stop", "--force").succeeds()
		m.until("the call to be cut", func() bool { return m.callsFor("Ponder it")[0].Left })
	})
}
