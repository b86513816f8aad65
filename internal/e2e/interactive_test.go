//go:build agents && linux

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

func TestClientSeesAnAgentAppearThinkRunToolsWaitCompleteAndExit(t *testing.T) {
	forEach(t, interactive, func(m *machine, a agent) {
		thought := make(chan struct{})
		m.provider.Script("Build the project for me",
			scripted.Run(job).HeldUntil(thought),
			scripted.RunWithApproval("touch built"),
			scripted.Reply("It is built."))
		amp := m.startAmp()

		term := m.open(a)
		i := amp.find(a, term.pid)
		i.reaches(event.Idle, "")
		term.prompt("Build the project for me")
		i.reaches(event.Thinking, "")
		close(thought)
		i.reaches(event.Executing, "")
		if now := i.now(); now.State != event.Executing || !strings.Contains(now.Activity, job) {
			m.Errorf("while %s runs, the instance is %s with activity %q", job, now.State, now.Activity)
		}
		m.finishJob()
		equal(m, "waiting is a guess", i.reaches(event.Waiting, event.ReasonPermission).Guessed, a.guessesWaiting)
		term.approve()
		i.reaches(event.Completed, "")

		now, call := i.now(), m.callsFor("Build the project for me")[0]
		equal(m, "project", now.ProjectPath, m.project)
		equal(m, "session", now.SessionID, call.Session)
		equal(m, "model", now.Model, call.Model)
		m.until("the title", func() bool { return i.now().Title == scripted.Title })

		term.quit()
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "messages", i.said(), "user: Build the project for me | assistant: It is built.")
		equal(m, "tool results", i.toolStatuses(), "success success")
		equal(m, "completions", i.completions(), 1)
		amp.announcedOnly(1)
	})
}

func TestCodexWaitingIsExactWithTheControlSocket(t *testing.T) {
	isolated(t, func(m *machine) {
		m.write(configFile, "adapters:\n  codex:\n    controlSocket: true\n")
		m.provider.Script("Build the project for me", scripted.RunWithApproval(job), scripted.Reply("It is built."))
		amp := m.startAmp()

		term := m.open(codexThread)
		i := amp.find(codexThread, term.pid)
		term.prompt("Build the project for me")
		m.until("waiting that is no guess", func() bool { return !i.reaches(event.Waiting, event.ReasonPermission).Guessed })
		term.approve()
		// No file tells of an approval, so only the socket can show this.
		i.reaches(event.Executing, "")
		m.finishJob()
		i.reaches(event.Completed, "")
		i.totalsEqual(i.now().Stats, m.provider.Ledger())
		amp.announcedOnly(1)
	})
}

func TestAgentThatRanBeforeAmpIsFoundWithItsPastAndNoOldEvents(t *testing.T) {
	forEach(t, selfHosted, func(m *machine, a agent) {
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		m.provider.Script("Build the project for me", scripted.RunWithApproval("touch built"), scripted.Reply("It is built."))
		term := m.open(a)
		term.prompt("Say hello")
		term.shows("Hello there.")
		term.prompt("Build the project for me")
		term.shows(a.asksPermission)
		before := len(m.provider.Ledger())

		i := m.startAmp().find(a, term.pid)
		i.reaches(event.Waiting, event.ReasonPermission)
		term.approve()
		i.reaches(event.Completed, "")
		term.quit()
		i.totalsEqual(i.exits(), m.provider.Ledger())
		i.usageEventsEqual(m.provider.Ledger()[before:])
		equal(m, "messages", i.said(), "assistant: It is built.")
		equal(m, "completions", i.completions(), 1)
	})
}

func TestTurnsThatEndBadlyLeaveTheAgentIdleAndNeverComplete(t *testing.T) {
	forEach(t, selfHosted, func(m *machine, a agent) {
		m.provider.Script("Run the job", scripted.Run(job))
		m.provider.Script("Wipe it", scripted.RunWithApproval("touch wiped"))
		m.provider.Script("Break it", scripted.Fail(http.StatusBadRequest))
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		amp := m.startAmp()
		term := m.open(a)
		i := amp.find(a, term.pid)

		term.prompt("Run the job")
		i.reaches(event.Executing, "")
		term.interrupt()
		i.reaches(event.Idle, event.ReasonInterrupted)
		m.finishJob()

		term.prompt("Wipe it")
		i.reaches(event.Waiting, event.ReasonPermission)
		term.deny()
		i.reaches(event.Idle, event.ReasonInterrupted)

		term.prompt("Break it")
		i.reaches(event.Idle, event.ReasonFailed)
		equal(m, "completions before a good turn", i.completions(), 0)

		term.prompt("Say hello")
		i.reaches(event.Completed, "")
		term.quit()
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "tool results", i.toolStatuses(), "error error")
		equal(m, "completions", i.completions(), 1)
		if !slices.ContainsFunc(sent[event.Error](i), isScriptedFailure) {
			m.Error("no fatal error event has the provider's message")
		}
	})
}

func isScriptedFailure(e event.Error) bool {
	return e.Fatal && strings.Contains(e.Message, scripted.FailureText)
}

// Claude Code writes no line at all for this.
func TestEscBeforeTheFirstByteLeavesTheAgentIdle(t *testing.T) {
	forEach(t, selfHosted, func(m *machine, a agent) {
		never := make(chan struct{})
		m.provider.Script("Ponder it", scripted.Reply("Too late.").HeldUntil(never))
		amp := m.startAmp()
		term := m.open(a)
		i := amp.find(a, term.pid)

		term.prompt("Ponder it")
		i.reaches(event.Thinking, "")
		term.interrupt()
		i.reaches(event.Idle, event.ReasonInterrupted)
		equal(m, "completions", i.completions(), 0)
	})
}

func TestQuestionWaitsForTheUser(t *testing.T) {
	forEach(t, selfHosted, func(m *machine, a agent) {
		m.provider.Script("Pick one", scripted.Ask("Which way?"), scripted.Reply("Left it is."))
		amp := m.startAmp()
		term := m.open(a)
		i := amp.find(a, term.pid)

		if a.planMode != "" {
			// A mode chosen during start-up is undone, and only a turn shows that start-up is over.
			m.provider.Script("Say hello", scripted.Reply("Hello there."))
			term.prompt("Say hello")
			i.reaches(event.Completed, "")
			term.shows("Worked for")
			term.enter("/plan", func() bool { return term.showing(a.planMode) })
		}
		term.prompt("Pick one")
		i.reaches(event.Waiting, event.ReasonQuestion)
		term.answer("The other way", "Enter")
		i.reaches(event.Completed, "")
		equal(m, "tool results", i.toolStatuses(), "success")
	})
}

func TestNewSessionKeepsTheInstanceAndItsTotals(t *testing.T) {
	forEach(t, selfHosted, func(m *machine, a agent) {
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		m.provider.Script("Say goodbye", scripted.Reply("Goodbye now."))
		amp := m.startAmp()
		term := m.open(a)
		i := amp.find(a, term.pid)

		term.prompt("Say hello")
		i.reaches(event.Completed, "")
		term.startOver("Hello there.")
		term.prompt("Say goodbye")
		i.reaches(event.Completed, "")

		first, second := m.callsFor("Say hello")[0].Session, m.callsFor("Say goodbye")[0].Session
		if first == second {
			m.Fatalf("%s kept session %s", a.newSession, first)
		}
		equal(m, "session", i.now().SessionID, second)
		term.quit()
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "completions", i.completions(), 2)
		amp.announcedOnly(1)
	})
}

// Claude Code's TUI runs a subagent in the background, so its parent's turn
// ends first.
func TestSubagentCountsForItsParentWhichCompletesOnceAfterIt(t *testing.T) {
	forEach(t, selfHosted, func(m *machine, a agent) {
		m.provider.Script("Share the work", scripted.Delegate("Do your part"), scripted.Reply("It is shared."))
		m.provider.Script("Do your part", scripted.Run(job), scripted.Reply("My part is done."))
		amp := m.startAmp()
		term := m.open(a)
		i := amp.find(a, term.pid)

		term.prompt("Share the work")
		m.until("the subagent to run its job", func() bool {
			subagents := i.now().Subagents
			return len(subagents) == 1 && subagents[0].State == event.Executing
		})
		m.until("the parent's second call", func() bool {
			return len(m.provider.Ledger().Recorded().Where(func(c scripted.Call) bool { return !c.Subagent })) == 2
		})
		equal(m, "completions while the subagent works", i.completions(), 0)
		m.finishJob()
		i.reaches(event.Completed, "")
		term.quit()
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "completions", i.completions(), 1)
		amp.announcedOnly(1)
	})
}
