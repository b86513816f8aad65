//go:build agents && linux

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

var (
	geminiPrint  = agent{name: "gemini-p", typ: "gemini-cli", argv: []string{"gemini", "--yolo", "-p"}}
	kimiPrint    = agent{name: "kimi-p", typ: "kimi-code", argv: []string{"kimi", "-p"}, hidesReasoning: true}
	openCode1Run = agent{name: "opencode1-run", typ: "opencode", argv: []string{"opencode", "run"}}
	openCode2Run = agent{name: "opencode2-run", typ: "opencode", argv: []string{secondOpenCode(), "run"}}

	geminiTUI = agent{
		name: "gemini", typ: "gemini-cli", argv: []string{"gemini"}, guessesWaiting: true,
		ready: "Type your message", asksPermission: "Allow execution", exitKey: "C-d",
	}
	kimiTUI = agent{
		name: "kimi", typ: "kimi-code", argv: []string{"kimi"}, hidesReasoning: true,
		asksTrust: "Trust this folder?", ready: "context: ", asksPermission: "Run this command?",
	}
	openCode1TUI = agent{
		name: "opencode1", typ: "opencode", argv: []string{"opencode"}, guessesWaiting: true,
		ready: "Ask anything", asksPermission: "Permission required",
	}
	openCode2TUI = agent{
		name: "opencode2", typ: "opencode", argv: []string{secondOpenCode()}, guessesWaiting: true,
		ready: openCode1TUI.ready, asksPermission: openCode1TUI.asksPermission,
	}

	furtherHeadless = []agent{geminiPrint, kimiPrint, openCode1Run, openCode2Run}
)

// secondOpenCode is the opencode command that the first generation's hides on PATH.
func secondOpenCode() string {
	alias, _ := exec.LookPath("opencode2") // runSuite reports its absence.
	return filepath.Join(filepath.Dir(alias), "opencode")
}

func (m *machine) setUpGemini() {
	m.Setenv("GEMINI_API_KEY", madeUp)
	m.Setenv("GOOGLE_GEMINI_BASE_URL", m.providerURL)
	m.Setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
	m.write(".gemini/settings.json", `{
		"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
	}`)
}

func (m *machine) setUpKimi() {
	m.Setenv("KIMI_MODEL_NAME", "kimi-for-coding")
	m.Setenv("KIMI_MODEL_API_KEY", madeUp)
	m.Setenv("KIMI_MODEL_BASE_URL", m.providerURL+"/v1")
	m.Setenv("KIMI_DISABLE_TELEMETRY", "1")
	m.Setenv("KIMI_CODE_NO_AUTO_UPDATE", "1")
	m.write(".kimi-code/config.toml", "")
}

func (m *machine) setUpOpenCode() {
	m.Setenv("OPENCODE_DISABLE_MODELS_FETCH", "1")
	m.Setenv("OPENCODE_DISABLE_AUTOUPDATE", "1")
	m.Setenv("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1")
	m.write(".config/opencode/opencode.json", fmt.Sprintf(`{
		"model": "scripted/small", "permission": {"bash": {"touch *": "ask"}},
		"provider": {"scripted": {
			"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q, "apiKey": %q}, "models": {"small": {}}
		}}
	}`, m.providerURL+"/v1", madeUp))
}

// forEachFurther is forEach on a machine that also has Gemini CLI, Kimi Code and OpenCode.
func forEachFurther(t *testing.T, agents []agent, test func(m *machine, a agent)) {
	forEach(t, agents, func(m *machine, a agent) {
		m.setUpFurtherAgents()
		m.visible = a.recorded
		test(m, a)
	})
}

func (m *machine) setUpFurtherAgents() {
	m.setUpGemini()
	m.setUpKimi()
	m.setUpOpenCode()
}

// recorded returns the calls as the agent's files show them.
func (a agent) recorded(ledger scripted.Ledger) scripted.Ledger {
	calls := ledger.Recorded()
	if a.hidesReasoning {
		for n := range calls {
			calls[n].Billed.Reasoning = 0
		}
	}
	return calls
}

// historyHasTheLedger stops amp once it has stored every call that it can see.
func (f *feed) historyHasTheLedger() {
	m := f.m
	m.Helper()
	calls := m.visible(m.provider.Ledger())
	m.until("history to have every call", func() bool { return m.usage().Requests >= len(calls) })
	f.stop()
	m.historyHas("in the end", len(calls), calls.Total())
	equal(m, "sessions", len(ask[[]totals](m, "sessions")), 1)
}

func TestFurtherAgentsHeadlessRunIsSeenWhole(t *testing.T) {
	forEachFurther(t, furtherHeadless, func(m *machine, a agent) {
		m.provider.Script("Explore", scripted.Run("ls"), scripted.Run("ls missing"), scripted.Reply("One is missing."))
		amp := m.startAmp()

		m.run(a, "Explore").succeeds()
		i := amp.only()
		i.reaches(event.Completed, "")
		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "instance", i.first.ID, fmt.Sprintf("%s-%d", a.typ, i.first.PID))
		equal(m, "messages", i.said(), "user: Explore | assistant: One is missing.")
		equal(m, "tool results", i.toolStatuses(), "success error")
		equal(m, "completions", i.completions(), 1)
		amp.historyHasTheLedger()
		amp.announcedOnly(1)
	})
}

// buildWithApproval takes a terminal session from its prompt to its exit, and
// calls whileAsking with the dialog open.
func (f *feed) buildWithApproval(term *terminal, whileAsking func(*instance)) {
	m := f.m
	m.Helper()
	thought := make(chan struct{})
	m.provider.Script("Build the project for me", scripted.RunWithApproval("touch built").HeldUntil(thought), scripted.Reply("It is built."))
	i := f.only()

	term.prompt("Build the project for me")
	i.reaches(event.Thinking, "")
	close(thought)
	term.shows(term.agent.asksPermission)
	whileAsking(i)
	term.approve()
	i.reaches(event.Completed, "")

	now, call := i.now(), m.callsFor("Build the project for me")[0]
	equal(m, "type", now.Type, term.agent.typ)
	equal(m, "project", now.ProjectPath, m.project)
	equal(m, "model", now.Model, call.Model)
	// Gemini CLI names no session to its provider.
	if term.agent.typ != geminiTUI.typ {
		equal(m, "session", now.SessionID, call.Session)
	}

	term.shows("It is built.")
	term.quit()
	i.exitsHavingUsed(m.provider.Ledger())
	equal(m, "messages", i.said(), "user: Build the project for me | assistant: It is built.")
	i.usedTools(1)
	equal(m, "completions", i.completions(), 1)
	f.historyHasTheLedger()
	f.announcedOnly(1)
}

func TestFurtherAgentsAreSeenToWaitCompleteAndExit(t *testing.T) {
	forEachFurther(t, []agent{geminiTUI, kimiTUI, openCode1TUI, openCode2TUI}, func(m *machine, a agent) {
		amp := m.startAmp()
		amp.buildWithApproval(m.open(a), func(i *instance) {
			equal(m, "waiting is a guess", i.reaches(event.Waiting, event.ReasonPermission).Guessed, a.guessesWaiting)
		})
	})
}

func TestFurtherAgentsHooksGiveExactWaitingAndDoubleNothing(t *testing.T) {
	forEachFurther(t, []agent{geminiTUI, kimiTUI}, func(m *machine, a agent) {
		amp := m.startAmp()
		amp.buildWithApproval(m.openWithHooks(a), func(i *instance) {
			m.until("waiting that is no guess", func() bool { return !i.reaches(event.Waiting, event.ReasonPermission).Guessed })
			m.until("a hook", func() bool { return i.now().HookManaged })
		})
	})
}

func TestFurtherAgentsUnderAmpRunUseTheWholeLedger(t *testing.T) {
	var agents []agent
	for _, a := range furtherHeadless {
		agents = append(agents, a.wrapped(""))
	}
	forEachFurther(t, agents, func(m *machine, a agent) {
		thought := make(chan struct{})
		m.provider.Script("Explore", scripted.Run("ls").HeldUntil(thought), scripted.Reply("All is well."))
		amp := m.startProxy()

		p := m.run(a, "Explore")
		m.untilAsked("Explore")
		i := amp.only()
		i.isProxied()
		// Kimi Code alone makes no call for itself.
		if a.typ != kimiPrint.typ {
			m.until("a side call", func() bool { return len(m.provider.Ledger().Billed()) > 0 })
		}
		close(thought)
		p.succeeds()
		equal(m, "warnings", p.warnings(), "")

		i.exitsHavingUsed(m.provider.Ledger())
		equal(m, "messages", i.said(), "user: Explore | assistant: All is well.")
		i.usedTools(1)
		equal(m, "completions", i.completions(), 1)
		amp.historyHasTheLedger()
		amp.keptNoKey()
		amp.announcedOnly(1)
	})
}
