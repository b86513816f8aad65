//go:build agents && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

const (
	// failing is a command that both agents run unasked.
	failing = "cat Makefile"
	hint    = "there is no Makefile"
	// awkwardHint would break JSON, XML, a shell or a format string.
	awkwardHint = "say \"no\" to 'make' \\n\n<b>&amp;</b> `ls` $(ls) %s\n\"}], \"é\": ✓"
	built       = "It is built."
)

// afterJob is a turn that a test can step into while its first tool runs.
func afterJob() []scripted.Step {
	return []scripted.Step{scripted.Run(job), scripted.Run("ls"), scripted.Run("pwd"), scripted.Reply(built)}
}

func TestLoopingAgentIsHeldUntilSteeredAndAnotherIsUndisturbed(t *testing.T) {
	forEachRoute(t, []route{claudeRun, claudeProxy, claudeHooks, codexProxy, codexSSE, codexHooks}, func(m *machine, r route) {
		g := m.guard(r, "guard:\n  onLoop: halt\n", scripted.Run(failing).UntilTold(hint), scripted.Run("ls"), scripted.Reply(built))
		g.reaches(event.Waiting, event.ReasonHalted)
		g.staysHeld(len(g.calls()) + 1) // One may have been on its way.
		g.isHalted("loop")
		equal(m, "proxied", g.now().Proxied, r.proxied)
		asked := len(g.calls())

		g.command("steer", hint)
		g.completes(built)
		// The hook that holds Codex can carry no hint, so the next tool's does.
		if late := m.wasTold(g.prompt, hint) - asked; late != 0 && (late != 1 || r.name != codexHooks.name) {
			m.Errorf("the hint came %d calls after the one that it released", late)
		}
		want := []string{"halt:loop steer:user hint_sent:" + g.hintWentBy()}
		if r.name == claudeRun.name { // Whichever step was held takes the hint.
			want = append(want, "halt:loop steer:user hint_sent:proxy")
		}
		g.intervened(want...)
		g.loopedOnce(true)
		equal(m, "completions", g.completions(), 1)
		equal(m, "over a WebSocket", slices.ContainsFunc(g.calls(), overWebSocket), r.headless.typ == codexExec.typ && !r.overSSE)

		g.announcedOnly(2)
		second := &instance{feed: g.feed, first: g.announced()[1]}
		second.reaches(event.Completed, "")
		equal(m, "interventions in the second agent", second.interventions(), "")
	})
}

// hintWentBy is the way that a hint must take on the route.
func (g *guarded) hintWentBy() string {
	if g.route.proxied && g.route.name != claudeRun.name {
		return "proxy"
	}
	return "hook"
}

func (g *guarded) loopedOnce(halted bool) {
	m := g.m
	m.Helper()
	loops := sent[event.Loop](g.instance)
	if len(loops) != 1 {
		m.Fatalf("amp published %d loops, want 1", len(loops))
	}
	loop := loops[0]
	equal(m, "loop", fmt.Sprint(loop.Pattern, loop.Count, len(loop.Evidence), loop.Halted), fmt.Sprint("repeat", 3, 3, halted))
	calls := sent[event.ToolCall](g.instance)
	for n, call := range loop.Evidence {
		equal(m, "call in the evidence", call.ID, calls[n].ID)
		if shown := fmt.Sprintf("%+v", call); !strings.Contains(shown, failing) || !strings.Contains(shown, "No such file") {
			m.Errorf("the evidence lacks the command or its error: %s", shown)
		}
	}
}

func TestByDefaultALoopIsOnlyReported(t *testing.T) {
	forEachRoute(t, []route{claudeRun, codexProxy}, func(m *machine, r route) {
		g := m.guard(r, "", append(scripted.Repeat(7, scripted.Run(failing)), scripted.Reply(built))...)
		g.completes(built)
		g.loopedOnce(false)
		equal(m, "interventions", g.interventions(), "")
	})
}

func TestTokenBudgetHaltsUntilResume(t *testing.T) {
	forEachRoute(t, []route{claudeProxy, codexProxy}, func(m *machine, r route) {
		// A scripted call costs a little over 10,000 tokens.
		g := m.guard(r, "guard:\n  onBudget: halt\n  budget:\n    sessionTokens: 20000\n    warnAt: 0.5\n",
			scripted.Run("ls"), scripted.Run("pwd"), scripted.Run("ls -a"), scripted.Reply(built))
		g.isHalted("budget")
		g.staysHeld(3) // The third may have left before the second was counted.

		g.command("resume")
		g.completes(built)
		g.intervened("halt:budget resume:user")
		var told []string
		for _, b := range sent[event.Budget](g.instance) {
			told = append(told, fmt.Sprintf("%s %s %s %t", b.Level, b.Scope, b.Unit, b.Halted))
		}
		equal(m, "budget events", strings.Join(told, ", "), "warning session tokens false, exceeded session tokens true")
	})
}

func TestAwkwardHintReachesARunningAgentAsText(t *testing.T) {
	forEachRoute(t, []route{claudeRun, claudeProxy, codexSSE, codexHooks}, func(m *machine, r route) {
		g := m.guard(r, "", afterJob()...)
		g.isInJob()
		g.command("steer", awkwardHint)
		m.finishJob()
		g.completes(built)
		m.wasTold(g.prompt, awkwardHint)
		g.intervened("steer:user hint_sent:" + g.hintWentBy())
	})
}

func TestCodexTakesAHintByItsControlSocket(t *testing.T) {
	isolated(t, func(m *machine) {
		const prompt = "Build the project for me"
		m.write(configFile, "adapters:\n  codex:\n    controlSocket: true\n")
		m.provider.Script(prompt, afterJob()...)
		amp := m.startAmp()
		term := m.open(codexThread)
		i := amp.find(codexThread, term.pid)
		term.prompt(prompt)
		i.reaches(event.Executing, "")

		i.command("steer", hint)
		i.intervened("steer:user hint_sent:socket")
		m.finishJob()
		term.shows(built)
		i.reaches(event.Completed, "")
		m.wasTold(prompt, hint)
	})
}
