//go:build agents && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

const otlpURL = "http://127.0.0.1:9527"

// exportTelemetry sets both agents up as docs/otlp.md does, with every signal.
func (m *machine) exportTelemetry() {
	for name, value := range map[string]string{
		"CLAUDE_CODE_ENABLE_TELEMETRY": "1", "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
		"OTEL_LOGS_EXPORTER": "otlp", "OTEL_TRACES_EXPORTER": "otlp", "OTEL_METRICS_EXPORTER": "otlp",
		"OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf", "OTEL_EXPORTER_OTLP_ENDPOINT": otlpURL,
	} {
		m.Setenv(name, value)
	}
	config, err := os.ReadFile(filepath.Join(m.home, ".codex/config.toml"))
	m.check(err)
	m.write(".codex/config.toml", fmt.Sprintf(`%s
[otel]
exporter = { otlp-http = { endpoint = "%[2]s/v1/logs", protocol = "binary" } }
trace_exporter = { otlp-http = { endpoint = "%[2]s/v1/traces", protocol = "binary" } }
`, config, otlpURL))
}

// withoutFiles is a headless agent that saves no session.
func (a agent) withoutFiles() agent {
	a.name += "-without-files"
	a.argv = append(slices.Clone(a.argv), map[string]string{"claude-code": "--no-session-persistence", "codex": "--ephemeral"}[a.typ])
	return a
}

// countedOnce holds history, and the usage events of all instances, to the whole ledger.
func (f *feed) countedOnce(tellsReasoning bool) {
	m := f.m
	m.Helper()
	billed := m.provider.Ledger().Billed()
	want := billed.Total()
	if !tellsReasoning {
		want.Reasoning = 0
	}
	m.until("history to have every call", func() bool { return m.usage().Requests >= len(billed) })
	published := func() (total int64) {
		for _, first := range f.announced() {
			for _, usage := range sent[event.TokenUsage](&instance{feed: f, first: first}) {
				total += usage.TotalTokens
			}
		}
		return total
	}
	m.until("the usage to be published", func() bool { return published() >= want.Total() })
	f.stop()
	equal(m, "sum of token_usage events", published(), want.Total())
	m.historyHas("in the end", len(billed), want)
	equal(m, "sessions", len(ask[[]totals](m, "sessions")), len(f.announced()))
}

func TestAgentThatExportsTelemetryIsCountedOnce(t *testing.T) {
	agents := []agent{
		claudePrint, claudePrint.withoutFiles(), claudePrint.wrapped(byBaseURL), claudePrint.withoutFiles().wrapped(byBaseURL),
		codexExec, codexExec.withoutFiles(), codexExec.wrapped(byBaseURL), codexExec.withoutFiles().wrapped(byBaseURL),
	}
	forEach(t, agents, func(m *machine, a agent) {
		m.provider.Script("Look around", scripted.Run("ls"), scripted.Run("ls missing"), scripted.Reply("All is well."))
		proxied, start := a.argv[0] == "amp", m.startAmp
		if proxied {
			start = m.startProxy
		}
		amp := start()
		m.exportTelemetry()

		m.run(a, "Look around").succeeds()
		amp.countedOnce(proxied || a.name != claudePrint.withoutFiles().name)
		got := m.sessionTotals()
		equal(m, "prompts and tool calls", [2]int{got.Prompts, got.ToolCalls}, [2]int{1, 2})
		equal(m, "failed tool calls", got.ToolErrors, 1)
		amp.announcedOnly(1)
	})
}

func TestSubagentInTelemetryCountsForItsParent(t *testing.T) {
	forEach(t, []agent{claudePrint, claudePrint.withoutFiles(), codexExec, codexExec.withoutFiles()}, func(m *machine, a agent) {
		m.provider.Script("Share the work", scripted.Delegate("Do your part"), scripted.Reply("It is shared."))
		m.provider.Script("Do your part", scripted.Run("ls"), scripted.Reply("My part is done."))
		amp := m.startAmp()
		m.exportTelemetry()

		m.run(a, "Share the work").succeeds()
		amp.countedOnce(a.name != claudePrint.withoutFiles().name)
		equal(m, "prompts", m.sessionTotals().Prompts, 1)
		amp.announcedOnly(1)
	})
}

func TestCodexTitleThreadInTelemetryIsNoSession(t *testing.T) {
	isolated(t, func(m *machine) {
		m.provider.Script("Build the project for me", scripted.Reply("It is built."))
		amp := m.startAmp()
		m.exportTelemetry()
		term := m.open(codexTUI)
		i := amp.only()
		term.prompt("Build the project for me")
		i.reaches(event.Completed, "")
		m.until("the title", func() bool { return i.now().Title == scripted.Title })
		term.quit()
		i.exitsHavingUsed(m.provider.Ledger())
		recorded := m.provider.Ledger().Recorded()
		m.historyHas("in the end", len(recorded), recorded.Total())
		amp.announcedOnly(1)
	})
}

func TestTelemetryAddsTheTitleCallThatNoTranscriptHas(t *testing.T) {
	isolated(t, func(m *machine) {
		m.provider.Script("Build the project for me", scripted.Run("ls"), scripted.Reply("It is built."))
		amp := m.startAmp()
		m.exportTelemetry()
		m.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
		m.Setenv("OTEL_TRACES_EXPORTER", "none")
		m.Setenv("OTEL_LOGS_EXPORT_INTERVAL", "200")
		term := m.open(claudeTUI)
		i := amp.only()
		term.prompt("Build the project for me")
		i.reaches(event.Completed, "")
		m.until("the title", func() bool { return i.now().Title == scripted.Title })
		m.until("every call", func() bool { return i.now().Stats.TotalTokens >= m.provider.Ledger().Total().Total() })
		term.quit()
		stats, ledger := i.exits(), m.provider.Ledger()
		if len(ledger.Billed()) == len(ledger.Recorded()) {
			m.Error("the agent made no call that its files leave out")
		}
		for name, got := range map[string][2]int64{
			"live": {stats.RequestCount, stats.TotalTokens}, "stored": {int64(m.usage().Requests), m.usage().TotalTokens},
		} {
			equal(m, name+" requests and tokens", got, [2]int64{int64(len(ledger.Billed())), ledger.Total().Total()})
		}
		equal(m, "completions", i.completions(), 1)
		i.usedTools(1)
		amp.announcedOnly(1)
	})
}

func (m *machine) runOpenTelemetrySDK(encoding, baseURL string) {
	script, err := os.ReadFile("testdata/otel.mjs")
	m.check(err)
	m.write("app/otel.mjs", string(script))
	m.check(os.Symlink(installedPackages(m.T), filepath.Join(m.project, "node_modules")))
	m.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", otlpURL)
	m.start("node", "otel.mjs", encoding, baseURL+"/v1").succeeds()
}

func TestOpenTelemetrySDKIsCountedOnce(t *testing.T) {
	forEach(t, []agent{{name: "protobuf"}, {name: "json"}}, func(m *machine, encoding agent) {
		amp := m.startAmp()
		m.runOpenTelemetrySDK(encoding.name, m.providerURL)
		amp.countedOnce(true)
		amp.announcedOnly(1)
		equal(m, "tool results", amp.only().toolStatuses(), "error")
		equal(m, "completions", amp.only().completions(), 1)
		stored := m.amp("export", "--records")
		equal(m, "the tool's error is stored", strings.Contains(stored, "no such file"), true)
		equal(m, "the user's address is stored", strings.Contains(stored, "someone@"), false)
	})
}

func TestSpanOfAProxiedCallIsCountedOnce(t *testing.T) {
	isolated(t, func(m *machine) {
		amp := m.startProxy()
		m.runOpenTelemetrySDK("protobuf", proxyURL+"/openai")
		amp.countedOnce(true)
	})
}
