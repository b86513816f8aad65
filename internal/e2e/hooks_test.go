//go:build agents && linux

package e2e

import (
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// openWithHooks installs amp's hooks and starts a, trusting them as its user would.
func (m *machine) openWithHooks(a agent) *terminal {
	m.Helper()
	m.start("amp", "hooks", "install").succeeds()
	if a.typ != codexTUI.typ {
		return m.open(a)
	}
	const trust = "Trust all and continue"
	ready := a.ready
	a.ready = trust
	term := m.open(a)
	term.press("2", "choose "+trust, func() bool { return !term.showing(trust) || term.showing("› 2.") })
	term.press("Enter", "trust the hooks", func() bool { return !term.showing(trust) })
	term.shows(ready)
	return term
}

func TestHooksGiveExactWaitingAndDoubleNothing(t *testing.T) {
	agents := []agent{claudeTUI, codexTUI, claudeTUI.wrapped(byProxy), plainCodex.wrapped(byProxy)}
	forEach(t, agents, func(m *machine, a agent) {
		m.provider.Script("Build the project for me", scripted.Run("ls"), scripted.RunWithApproval("touch built"), scripted.Reply("It is built."))
		start, proxied := m.startAmp, a.argv[0] == "amp"
		if proxied {
			start = m.startProxy
		}
		amp := start()
		term := m.openWithHooks(a)
		i := amp.only()

		term.prompt("Build the project for me")
		m.until("waiting that is no guess", func() bool { return !i.reaches(event.Waiting, event.ReasonPermission).Guessed })
		m.until("a hook", func() bool { return i.now().HookManaged })
		term.approve()
		i.reaches(event.Completed, "")
		if proxied {
			i.catchesUp()
		}
		term.quit()
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "messages", i.said(), "user: Build the project for me | assistant: It is built.")
		i.usedTools(2)
		equal(m, "completions", i.completions(), 1)
		amp.announcedOnly(1)
	})
}

func TestHooksAreSilentWhileTheDaemonIsDown(t *testing.T) {
	forEach(t, selfHosted, func(m *machine, a agent) {
		m.provider.Script("Build the project for me", scripted.Run("ls"), scripted.RunWithApproval("touch built"), scripted.Reply("It is built."))
		term := m.openWithHooks(a.inShell())

		term.prompt("Build the project for me")
		term.approve()
		term.shows("It is built.")
		m.until("no word of a hook on the screen", func() bool { return !strings.Contains(strings.ToLower(term.screen()), "hook") })
		term.quitWell()
	})
}
