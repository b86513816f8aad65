//go:build agents && linux

package e2e

import (
	"encoding/json"
	"io/fs"
	"maps"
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

var agentFolders = []string{".claude", ".codex"}

func (m *machine) deleteAgentsFiles() {
	for _, name := range agentFolders {
		m.check(os.RemoveAll(filepath.Join(m.home, name)))
	}
}

// agentsFiles has the time of change and the content of each, by path.
func (m *machine) agentsFiles() map[string]string {
	files := map[string]string{}
	for _, name := range agentFolders {
		m.check(filepath.WalkDir(filepath.Join(m.home, name), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			info, err := entry.Info()
			m.check(err)
			files[path] = info.ModTime().String() + string(m.read(path))
			return nil
		}))
	}
	return files
}

// A truth is what the provider counted while a real agent wrote a case's files.
type truth struct {
	Requests, UserPrompts, ToolCalls, ToolErrors int
	Input, Output, CacheRead, CacheWrite         int64
	// Reasoning is stated for Codex only.
	Reasoning *int64
}

func (m *machine) tellsTruth(when string, want truth) {
	m.Helper()
	usage, sessions := m.usage(), m.sessionTotals()
	for command, got := range map[string]totals{"usage": usage, "sessions": sessions} {
		tokens := event.Tokens{Input: want.Input, Output: want.Output, CacheRead: want.CacheRead, CacheWrite: want.CacheWrite, Reasoning: usage.ReasoningTokens}
		if want.Reasoning != nil {
			tokens.Reasoning = *want.Reasoning
		}
		equal(m, when+": tokens in amp "+command, tokensOf(got.Usage), tokens)
		equal(m, when+": requests in amp "+command, got.Requests, want.Requests)
	}
	equal(m, when+": prompts", sessions.Prompts, want.UserPrompts)
	equal(m, when+": tool calls", sessions.ToolCalls, want.ToolCalls)
	equal(m, when+": tool errors", sessions.ToolErrors, want.ToolErrors)
}

func TestRecordedCasesGiveTheirTruthAndOutliveTheirFiles(t *testing.T) {
	const agents = "../../../shared/agents"
	for _, agentType := range []string{claudePrint.typ, codexExec.typ} {
		cases, _ := filepath.Glob(filepath.Join(agents, agentType, "cases", "*", "truth.json"))
		if len(cases) == 0 {
			t.Skip("there are no recorded cases in " + agents)
		}
		for _, file := range cases {
			dir := filepath.Dir(file)
			t.Run(agentType+"-"+filepath.Base(dir), func(t *testing.T) {
				isolated(t, func(m *machine) { m.playCase(dir) })
			})
		}
	}
}

func (m *machine) playCase(dir string) {
	var want truth
	m.check(json.Unmarshal(m.read(filepath.Join(dir, "truth.json")), &want))
	m.check(os.CopyFS(m.home, os.DirFS(filepath.Join(dir, "home"))))
	before := m.agentsFiles()

	m.useData("of-commands")
	m.tellsTruth("with no daemon", want)
	m.useData("of-daemon")
	amp := m.startAmp()
	m.tellsTruth("with a daemon", want)
	equal(m, "the agent's files are unchanged", maps.Equal(m.agentsFiles(), before), true)

	m.deleteAgentsFiles()
	m.tellsTruth("with a daemon and no files", want)
	amp.stop()
	m.useData("of-commands")
	m.tellsTruth("with no daemon and no files", want)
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
			equal(m, when+": replies", strings.Count(m.amp("export"), "It is built."), 1)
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
