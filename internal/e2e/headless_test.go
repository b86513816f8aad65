//go:build agents && linux

package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

func TestShortHeadlessRunIsSeenWhole(t *testing.T) {
	forEach(t, headless, func(m *machine, a agent) {
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		amp := m.startAmp()

		p := m.run(a, "Say hello")
		p.succeeds()
		i := amp.find(a, p.pid())
		i.reaches(event.Completed, "")
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "messages", i.said(), "user: Say hello | assistant: Hello there.")
		equal(m, "completions", i.completions(), 1)
		amp.announcedOnly(1)
	})
}

func TestToolCallsEndWithTheirResults(t *testing.T) {
	forEach(t, []agent{claudePrint, codexExec, codexExecDirect}, func(m *machine, a agent) {
		m.provider.Script("Look around", scripted.Repeat(2, scripted.Run("ls"), scripted.Run("ls missing"))...)
		amp := m.startAmp()

		p := m.run(a, "Look around")
		p.succeeds()
		i := amp.find(a, p.pid())
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "tool results", i.toolStatuses(), "success error success error")
		for _, result := range sent[event.ToolResult](i) {
			if result.DurationMs == nil || result.OutputPreview == "" {
				m.Errorf("tool_result lacks its duration or output: %+v", result)
			}
		}
		amp.announcedOnly(1)
	})
}

func TestCodexOverSSEReportsUsageAndQuota(t *testing.T) {
	isolated(t, func(m *machine) {
		m.provider.RefuseWebSocket = true
		m.provider.Script("Look around", scripted.Run("ls"))
		amp := m.startAmp()

		p := m.run(codexExec, "Look around")
		p.succeeds()
		i := amp.find(codexExec, p.pid())
		i.exitsHavingUsed(m.callsFor("Look around").Where(func(c scripted.Call) bool { return !c.WebSocket }))
		equal(m, "quota events for one unchanged reading", len(sent[event.Quota](i)), 1)
	})
}

func TestAgentsInOneFolderKeepTheirOwnSessionsAndTokens(t *testing.T) {
	isolated(t, func(m *machine) {
		amp := m.startAmp()
		runs := []struct {
			agent  agent
			prompt string
			*process
		}{{claudePrint, "Task one", nil}, {claudePrint, "Task two", nil}, {codexExec, "Task three", nil}, {codexExec, "Task four", nil}}
		allRunning := make(chan struct{})
		for n, r := range runs {
			m.provider.Script(r.prompt, scripted.Run("ls").HeldUntil(allRunning))
			runs[n].process = m.run(r.agent, r.prompt)
			m.untilAsked(r.prompt)
		}
		for _, r := range runs {
			i := amp.find(r.agent, r.pid())
			i.reaches(event.Thinking, "")
			equal(m, "session of "+r.prompt, i.now().SessionID, m.callsFor(r.prompt)[0].Session)
		}
		close(allRunning)
		for _, r := range runs {
			r.succeeds()
			amp.find(r.agent, r.pid()).exitsHavingUsed(m.callsFor(r.prompt))
		}
		amp.announcedOnly(len(runs))
	})
}

func TestKilledAgentStopsAndLeavesNoGhost(t *testing.T) {
	forEach(t, headless, func(m *machine, a agent) {
		never := make(chan struct{})
		m.provider.Script("Look around", scripted.Run("ls"), scripted.Reply("Too late.").HeldUntil(never))
		amp := m.startAmp()

		p := m.run(a, "Look around")
		i := amp.find(a, p.pid())
		m.until("the first call's usage", func() bool { return len(sent[event.TokenUsage](i)) > 0 })
		m.check(p.cmd.Process.Kill())
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "completions", i.completions(), 0)

		// The killed agent's PID file or lock is still there when the next one is found.
		amp.find(a, m.run(a, "Say hello").pid()).exits()
		amp.announcedOnly(2)
	})
}

func TestHeadlessAPIErrorIsAnErrorAndNoCompletion(t *testing.T) {
	forEach(t, headless, func(m *machine, a agent) {
		m.provider.Script("Break it", scripted.Run("ls"), scripted.Fail(http.StatusBadRequest))
		amp := m.startAmp()

		p := m.run(a, "Break it")
		equal(m, "exit code", p.exitCode(), 1)
		i := amp.find(a, p.pid())
		i.reaches(event.Idle, event.ReasonFailed)
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "completions", i.completions(), 0)
		if !slices.ContainsFunc(sent[event.Error](i), isScriptedFailure) {
			m.Error("no fatal error event has the provider's message")
		}
	})
}

func TestHeadlessSubagentCountsForItsParent(t *testing.T) {
	forEach(t, headless, func(m *machine, a agent) {
		m.provider.Script("Share the work", scripted.Delegate("Do your part"), scripted.Reply("It is shared."))
		m.provider.Script("Do your part", scripted.Run("ls"), scripted.Reply("My part is done."))
		amp := m.startAmp()

		p := m.run(a, "Share the work")
		p.succeeds()
		equal(m, "the subagent's calls", len(m.callsFor("Do your part").Where(func(c scripted.Call) bool { return c.Subagent })), 2)
		i := amp.find(a, p.pid())
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "messages", i.said(), "user: Share the work | assistant: It is shared.")
		equal(m, "completions", i.completions(), 1)
		amp.announcedOnly(1)
	})
}

func TestResumedSessionKeepsItsTotalsAndPublishesOnlyWhatIsNew(t *testing.T) {
	forEach(t, headless, func(m *machine, a agent) {
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		m.provider.Script("Say goodbye", scripted.Reply("Goodbye now."))
		amp := m.startAmp()
		first := m.run(a, "Say hello")
		first.succeeds()
		amp.find(a, first.pid()).exits()

		second := m.run(a, append(slices.Clone(a.resume), "Say goodbye")...)
		second.succeeds()
		equal(m, "resumed session", m.callsFor("Say goodbye")[0].Session, m.callsFor("Say hello")[0].Session)
		i := amp.find(a, second.pid())
		i.totalsEqual(i.exits(), m.provider.Ledger())
		i.usageEventsEqual(m.callsFor("Say goodbye"))
		equal(m, "messages", i.said(), "user: Say goodbye | assistant: Goodbye now.")
		equal(m, "completions", i.completions(), 1)
		amp.announcedOnly(2)
	})
}
