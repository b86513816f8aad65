//go:build agents && linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// totals are those of amp usage, or of one of amp sessions.
type totals struct {
	event.Usage
	Requests, Prompts, ToolCalls, ToolErrors int
	UnpricedModels                           []string
}

// amp runs a command that must succeed, and returns what it printed.
func (m *machine) amp(args ...string) string {
	m.Helper()
	kept := len(m.evidence)
	p := m.start(append([]string{"amp"}, args...)...)
	p.succeeds()
	m.evidence = m.evidence[:kept]
	return p.stdout()
}

func ask[T any](m *machine, args ...string) T {
	m.Helper()
	var answer T
	m.check(json.Unmarshal([]byte(m.amp(append(args, "--json")...)), &answer))
	return answer
}

func (m *machine) usage() totals {
	m.Helper()
	return ask[struct{ Totals totals }](m, "usage").Totals
}

// sessionTotals adds up amp sessions, cost aside.
func (m *machine) sessionTotals() (sum totals) {
	m.Helper()
	var tokens event.Tokens
	for _, s := range ask[[]totals](m, "sessions", "--limit", "0") {
		tokens = tokens.Plus(tokensOf(s.Usage))
		sum.Requests += s.Requests
		sum.Prompts += s.Prompts
		sum.ToolCalls += s.ToolCalls
		sum.ToolErrors += s.ToolErrors
	}
	sum.Usage = tokens.Usage()
	return sum
}

// historyHas holds both amp usage and amp sessions to a bill.
func (m *machine) historyHas(when string, requests int, tokens event.Tokens) {
	m.Helper()
	for command, got := range map[string]totals{"usage": m.usage(), "sessions": m.sessionTotals()} {
		equal(m, when+": requests in amp "+command, got.Requests, requests)
		equal(m, when+": tokens in amp "+command, tokensOf(got.Usage), tokensOf(tokens.Usage()))
	}
}

func (f *feed) stop() {
	f.m.Helper()
	f.m.check(f.daemon.cmd.Process.Signal(syscall.SIGTERM))
	f.daemon.succeeds()
}

// useData gives amp a data folder under the home, and returns its path.
func (m *machine) useData(name string) string {
	dir := filepath.Join(m.home, name)
	m.Setenv("AMP_DATADIR", dir)
	return dir
}

// remove deletes folders under the home.
func (m *machine) remove(folders ...string) {
	for _, name := range folders {
		m.check(os.RemoveAll(filepath.Join(m.home, name)))
	}
}

func TestHistoryOfAProxiedAndHookedSessionIsTheWholeLedgerOnce(t *testing.T) {
	forEach(t, []agent{claudeTUI.wrapped(byBaseURL), plainCodex.wrapped(byProxy)}, func(m *machine, a agent) {
		m.provider.Script("Build the project for me", scripted.Run("ls"), scripted.Reply("It is built."))
		amp := m.startProxy()
		term := m.openWithHooks(a)
		i := amp.only()
		term.prompt("Build the project for me")
		i.reaches(event.Completed, "")
		m.until("a hook and the title", func() bool { now := i.now(); return now.HookManaged && now.Title == scripted.Title })
		i.catchesUp()
		term.quit()
		i.exits()

		ledger := m.provider.Ledger()
		if len(ledger.Billed()) == len(ledger.Recorded()) {
			m.Error("the agent made no call that its files leave out")
		}
		holds := func(when string) {
			m.historyHas(when, len(ledger.Billed()), ledger.Total())
			sessions := m.sessionTotals()
			equal(m, when+": prompts", sessions.Prompts, 1)
			equal(m, when+": tool calls", sessions.ToolCalls, 1)
			equal(m, when+": replies", strings.Count(m.amp("export", "--records"), "It is built."), 1)
		}
		holds("at first")
		amp.keptNoKey()
		amp.stop()
		holds("with no daemon")
		amp = m.startAmp()
		holds("after a restart")
		amp.keptNoKey()
	})
}

func TestHistoryCountsAProxiedSubagentAndAResumedSessionOnce(t *testing.T) {
	forEach(t, []agent{claudePrint.wrapped(byProxy), codexExec.wrapped(byBaseURL)}, func(m *machine, a agent) {
		m.provider.Script("Share the work", scripted.Delegate("Do your part"), scripted.Reply("It is shared."))
		m.provider.Script("Do your part", scripted.Run("ls"), scripted.Reply("My part is done."))
		amp := m.startProxy()
		m.run(a, "Share the work").succeeds()
		amp.only().exits()
		amp.stop()

		amp = m.startAmp()
		m.run(a, append(a.resume, "Go on")...).succeeds()
		ledger := m.provider.Ledger()
		m.until("history to have every call", func() bool { return m.usage().Requests >= len(ledger.Billed()) })
		amp.stop()
		m.historyHas("in the end", len(ledger.Billed()), ledger.Total())
		equal(m, "sessions", len(ask[[]totals](m, "sessions")), 1)
		equal(m, "prompts", m.sessionTotals().Prompts, 2)
		amp.keptNoKey()
	})
}
