//go:build agents && linux

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// lookAround runs a headless agent through a tool call and a reply, and holds
// what it prints and all that amp publishes to the script.
func (f *feed) lookAround(a agent) {
	m := f.m
	m.Helper()
	thought := make(chan struct{})
	m.provider.Script("Look around", scripted.Run("ls").HeldUntil(thought), scripted.Reply("All is well."))

	p := m.run(a, "Look around")
	m.untilAsked("Look around")
	i := f.only()
	i.reaches(event.Thinking, "")
	i.isProxied()
	close(thought)
	p.succeeds()
	equal(m, "output", p.stdout(), "All is well.\n")
	equal(m, "warnings", p.warnings(), "")

	i.exitsHavingUsed(m.provider.Ledger())
	equal(m, "instance", i.first.ID, fmt.Sprintf("%s-%d", a.typ, i.first.PID))
	equal(m, "messages", i.said(), "user: Look around | assistant: All is well.")
	i.usedTools(1)
	equal(m, "completions", i.completions(), 1)
	f.announcedOnly(1)
	f.keptNoKey()
}

func (m *machine) showsQuota() {
	m.Helper()
	quota := get[event.Summary](m, "/api/summary").Quota
	if len(quota) != 1 || !slices.ContainsFunc(quota[0].Windows, func(w event.QuotaWindow) bool {
		return w.Minutes == 300 && w.UsedPercent == scripted.QuotaPercent && w.ResetsAt > quota[0].ReadAt
	}) {
		m.Errorf("the summary's quota is %+v, want one reading with %v%% of five hours", quota, scripted.QuotaPercent)
	}
}

func overWebSocket(c scripted.Call) bool { return c.WebSocket }

func TestProxiedHeadlessRunIsSeenOnceWithItsQuota(t *testing.T) {
	forEach(t, inBothModes(headless...), func(m *machine, a agent) {
		m.startProxy().lookAround(a)
		m.showsQuota()
		equal(m, "over a WebSocket", slices.ContainsFunc(m.callsFor("Look around"), overWebSocket), a.typ == codexExec.typ)
	})
}

func TestProxiedCodexFallsBackToSSE(t *testing.T) {
	forEach(t, inBothModes(codexExec), func(m *machine, a agent) {
		m.provider.RefuseWebSocket = true
		m.startProxy().lookAround(a)
		m.showsQuota()
	})
}

// Over SSE such a login compresses its requests with zstd.
func TestProxiedCodexWithAChatGPTLogin(t *testing.T) {
	overSSE := codexExec.wrapped("")
	overSSE.name += "-sse"
	forEach(t, []agent{codexExec.wrapped(""), overSSE}, func(m *machine, a agent) {
		m.provider.RefuseWebSocket = a.name == overSSE.name
		amp := m.startProxy()
		m.logInWithChatGPT()
		amp.lookAround(a)
		m.showsQuota()
	})
}

func TestProxiedSessionCountsTheWholeLedgerWithTitleAndCompaction(t *testing.T) {
	forEach(t, inBothModes(claudeTUI, plainCodex), func(m *machine, a agent) {
		thought, never := make(chan struct{}), make(chan struct{})
		m.provider.Script("Build the project for me", scripted.RunWithApproval("touch built").HeldUntil(thought), scripted.Reply("It is built."))
		m.provider.Script("Ponder it", scripted.Reply("Too late.").HeldUntil(never))
		amp := m.startProxy()
		term := m.open(a.inShell())
		i := amp.only()

		term.prompt("Build the project for me")
		i.reaches(event.Thinking, "")
		close(thought)
		i.reaches(event.Waiting, event.ReasonPermission)
		term.approve()
		i.reaches(event.Completed, "")
		term.shows("It is built.")
		m.until("the title", func() bool { return i.now().Title == scripted.Title })
		i.catchesUp()
		equal(m, "model", i.now().Model, m.callsFor("Build the project for me")[0].Model)
		equal(m, "messages", i.said(), "user: Build the project for me | assistant: It is built.")
		equal(m, "completions", i.completions(), 1)

		term.enter("/compact", func() bool { return slices.ContainsFunc(m.provider.Ledger(), isCompaction) })
		term.shows("ompacted")

		term.prompt("Ponder it")
		m.until("thinking", func() bool { return i.now().State == event.Thinking })
		term.interrupt()
		m.until("Esc to cancel the call upstream", func() bool { return m.callsFor("Ponder it")[0].Left })
		i.reaches(event.Idle, event.ReasonInterrupted)
		if a.typ == claudeTUI.typ {
			term.press("C-u", "clear the prompt that Esc gave back", func() bool { return !term.showing("Ponder it") })
		}
		i.catchesUp()

		if ledger := m.provider.Ledger(); len(ledger.Billed()) == len(ledger.Recorded()) {
			m.Error("the agent made no call that its files leave out")
		}
		term.quitWell()
		i.exitsHavingUsed(m.provider.Ledger())
		i.usedTools(1)
		amp.announcedOnly(1)
		amp.keptNoKey()
	})
}

// Anthropic bills the prompt of a stream that is cut.
func TestEscInMidStreamCountsWhatWasBilled(t *testing.T) {
	isolated(t, func(m *machine) {
		never := make(chan struct{})
		m.provider.Script("Ponder it", scripted.Reply("Half a thought.").StalledUntil(never))
		amp := m.startProxy()
		term := m.open(claudeTUI.wrapped(""))
		i := amp.only()

		term.prompt("Ponder it")
		term.shows("Half a thought.")
		term.interrupt()
		m.until("Esc to cancel the call upstream", func() bool { return m.callsFor("Ponder it")[0].Left })
		i.reaches(event.Idle, event.ReasonInterrupted)
		i.catchesUp()
		term.quit()
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "completions", i.completions(), 0)
	})
}

func isCompaction(c scripted.Call) bool {
	return strings.Contains(string(c.Body), `"compaction_trigger"`) || c.Side && strings.Contains(string(c.Body), "TEXT ONLY")
}

func TestProxiedSubagentCountsOnceForItsParent(t *testing.T) {
	forEach(t, []agent{claudePrint.wrapped(byBaseURL), codexExec.wrapped(byProxy)}, func(m *machine, a agent) {
		m.provider.Script("Share the work", scripted.Delegate("Do your part"), scripted.Reply("It is shared."))
		m.provider.Script("Do your part", scripted.Run("ls"), scripted.Reply("My part is done."))
		amp := m.startProxy()

		m.run(a, "Share the work").succeeds()
		i := amp.only()
		i.exitsHavingUsed(m.provider.Ledger())
		var bySubagent event.Tokens
		for _, usage := range sent[event.TokenUsage](i) {
			if usage.Subagent != "" {
				bySubagent = bySubagent.Plus(tokensOf(usage.Usage))
			}
		}
		equal(m, "the subagent's usage", bySubagent, tokensOf(m.callsFor("Do your part").Total().Usage()))
		equal(m, "messages", i.said(), "user: Share the work | assistant: It is shared.")
		equal(m, "completions", i.completions(), 1)
		amp.announcedOnly(1)
	})
}

func TestProxiedAPIErrorReachesTheAgentAndItsExitCodeTheCaller(t *testing.T) {
	forEach(t, []agent{claudePrint.wrapped(byProxy), codexExec.wrapped(byBaseURL)}, func(m *machine, a agent) {
		m.provider.Script("Break it", scripted.Run("ls"), scripted.Fail(http.StatusBadRequest))
		amp := m.startProxy()

		p := m.run(a, "Break it")
		equal(m, "exit code", p.exitCode(), 1)
		equal(m, "the agent shows the provider's message", strings.Contains(p.stdout()+p.stderr(), scripted.FailureText), true)
		i := amp.only()
		i.reaches(event.Idle, event.ReasonFailed)
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "completions", i.completions(), 0)
		equal(m, "fatal errors", len(slices.DeleteFunc(sent[event.Error](i), func(e event.Error) bool { return !e.Fatal })), 1)
		amp.announcedOnly(1)
		amp.keptNoKey()
	})
}
