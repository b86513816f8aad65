//go:build agents && linux

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

func TestHaltOutlastsAKilledDaemonUntilResume(t *testing.T) {
	forEachRoute(t, []route{claudeRun, claudeHooks, codexProxy, codexHooks}, func(m *machine, r route) {
		m.Setenv("CLAUDE_CODE_MAX_RETRIES", "10")
		g := m.guard(r, "", afterJob()...)
		g.haltInJob()
		g.staysHeld(1)
		g.intervened("halt:user")

		m.check(g.daemon.cmd.Process.Kill())
		g.daemon.exitCode()
		if r.proxied {
			g.feed = m.connect() // amp run brings the daemon back.
		} else {
			g.staysHeld(1)
			g.feed = m.startAmp()
		}
		g.staysHeld(1)
		m.until("the instance to be found again", func() bool {
			return slices.ContainsFunc(g.announced(), func(i event.Instance) bool { return i.ID == g.first.ID })
		})
		g.isHalted("user")

		g.command("resume")
		g.completes(built)
		g.intervened("resume:user")
		equal(m, "model calls", len(g.calls()), len(afterJob()))
	})
}

func TestHaltingAnAgentThatIsOnlyWatchedIsRefusedWithAdvice(t *testing.T) {
	forEach(t, headless, func(m *machine, a agent) {
		m.provider.Script("Build the project for me", afterJob()...)
		amp := m.startAmp()
		p := m.run(a, "Build the project for me")
		i := amp.find(a, p.pid())
		i.reaches(event.Executing, "")
		equal(m, "haltable", i.now().Haltable, false)

		refused := m.start("amp", "halt", i.first.ID)
		if code, said := refused.exitCode(), refused.stderr(); code == 0 || !strings.Contains(said, "amp run") || !strings.Contains(said, "amp hooks install") {
			m.Errorf("amp halt exited with %d and said %q, want a refusal that names amp run and amp hooks install", code, said)
		}
		m.finishJob()
		p.succeeds()
		i.exits()
		equal(m, "interventions", i.interventions(), "")
	})
}

const shortLimit = "guard:\n  holdLimit: 1s\n"

func TestPastTheHoldLimitTheTurnEndsWithAMessage(t *testing.T) {
	forEachRoute(t, []route{claudeRun, claudeProxy, claudeHooks, codexProxy, codexSSE}, func(m *machine, r route) {
		// claude -p does not print why a hook stopped it.
		r.onScreen = r.name == claudeRun.name || r.name == claudeHooks.name
		g := m.guard(r, shortLimit, afterJob()...)
		g.haltInJob()

		const advice = "amp resume"
		if r.onScreen {
			g.term.shows(advice)
			m.until("the turn to stop", func() bool { return !g.term.showing("to interrupt") })
		} else {
			equal(m, "exit code", g.process.exitCode(), 1)
			equal(m, "the agent shows amp's message", strings.Contains(g.process.stdout()+g.process.stderr(), advice), true)
		}
		g.intervened("halt:user turn_ended:limit")
		g.madeAtMost(1)
		equal(m, "completions", g.completions(), 0)
	})
}

func TestCodexByHooksAloneStaysHeldPastTheLimit(t *testing.T) {
	isolated(t, func(m *machine) {
		g := m.guard(codexHooks, shortLimit, afterJob()...)
		g.haltInJob()
		g.staysHeld(1)
		time.Sleep(time.Second) // The limit passes, which no event tells.
		g.staysHeld(1)
		g.isHalted("user")

		g.command("resume")
		g.completes(built)
		g.intervened("halt:user resume:user")
	})
}

func TestEscEndsAHeldTurn(t *testing.T) {
	forEachRoute(t, []route{claudeRun, claudeHooks, codexProxy, codexHooks}, func(m *machine, r route) {
		r.onScreen = true
		g := m.guard(r, "", afterJob()...)
		g.haltInJob()
		g.staysHeld(1)

		g.term.interrupt()
		g.isHalted("user")
		g.command("resume")
		g.reaches(event.Idle, event.ReasonInterrupted)
		g.madeAtMost(1)

		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		g.term.prompt("Say hello")
		g.completes("Hello there.")
	})
}
