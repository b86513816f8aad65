//go:build agents && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

const (
	configFile = ".config/agent-monitor-proxy/config.yaml"
	dataDir    = "amp-data"
)

// The values of amp run's --mode.
const (
	byProxy   = "proxy"
	byBaseURL = "base-url"
)

// plainCodex is what a user types. amp run has to keep it out of Codex's daemon.
var plainCodex = agent{name: "codex", typ: "codex", argv: []string{"codex"}, ready: codexTUI.ready, asksPermission: codexTUI.asksPermission}

// wrapped is a under amp run, which chooses the mode if none is given.
func (a agent) wrapped(mode string) agent {
	wrapper := []string{"amp", "run"}
	if mode != "" {
		a.name += "-by-" + mode
		wrapper = append(wrapper, "--mode", mode)
	}
	a.argv = slices.Concat(wrapper, []string{"--"}, a.argv)
	return a
}

func inBothModes(agents ...agent) []agent {
	var all []agent
	for _, a := range agents {
		all = append(all, a.wrapped(byProxy), a.wrapped(byBaseURL))
	}
	return all
}

// useVendorEndpoints takes the base URLs away from the agents.
func (m *machine) useVendorEndpoints() {
	m.check(os.Unsetenv("ANTHROPIC_BASE_URL"))
	m.check(os.Unsetenv("GOOGLE_GEMINI_BASE_URL"))
	m.setUpCodex("")
}

// expectTraffic configures amp to send every provider's traffic to upstream, if
// there is one. From now on amp must count every billed call, and keep no key.
func (m *machine) expectTraffic(upstream string) {
	config := fmt.Sprintf("dataDir: %s/%s\nlogging:\n  level: debug\n", m.home, dataDir)
	if upstream != "" {
		config += "proxy:\n  upstreams:\n"
		for _, name := range []string{"anthropic", "openai", "google", "openrouter", "ollama"} {
			config += fmt.Sprintf("    %s: %s\n", name, upstream)
		}
	}
	m.write(configFile, config)
	m.visible = scripted.Ledger.Billed
	m.evidence = append(m.evidence, func() string {
		logs, _ := filepath.Glob(filepath.Join(m.home, dataDir, "*.log"))
		var text []byte
		for _, log := range logs {
			text, _ = os.ReadFile(log)
		}
		return "log of amp in the background:\n" + string(text)
	})
}

// startProxy runs amp as the only way from the agents to the provider.
func (m *machine) startProxy() *feed {
	m.Helper()
	m.useVendorEndpoints()
	m.expectTraffic(m.providerURL)
	return m.startAmp()
}

// keptNoKey looks through amp's events, log and files for the keys that the provider got.
func (f *feed) keptNoKey() {
	m := f.m
	m.Helper()
	for _, c := range m.provider.Ledger() {
		if !strings.Contains(fmt.Sprint(c.Header), madeUp) {
			m.Errorf("call %s reached the provider without its key", c.ResponseID)
		}
	}
	events, err := json.Marshal(f.all())
	m.check(err)
	kept := map[string]string{"the events": string(events), "the log": f.daemon.stdout() + f.daemon.stderr()}
	m.check(filepath.WalkDir(filepath.Join(m.home, dataDir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // A run's file goes when its agent does.
			kept[path] = string(content)
		}
		return err
	}))
	for place, text := range kept {
		if strings.Contains(text, madeUp) {
			m.Errorf("a key is in %s", place)
		}
	}
}

// catchesUp waits until the instance's totals are all that was billed. An
// agent's side calls go on after its turn.
func (i *instance) catchesUp() {
	i.m.Helper()
	i.m.until("totals that equal the ledger", func() bool {
		return tokensOf(i.now().Stats.Usage) == tokensOf(i.m.provider.Ledger().Total().Usage())
	})
}

func (i *instance) isProxied() {
	i.m.Helper()
	i.m.until(i.first.ID+" to be proxied", func() bool { return i.now().Proxied })
}

// usedTools fails unless n calls were published, and each ended well, once.
func (i *instance) usedTools(n int) {
	i.m.Helper()
	equal(i.m, "tool calls", len(sent[event.ToolCall](i)), n)
	equal(i.m, "tool results", i.toolStatuses(), strings.TrimSpace(strings.Repeat("success ", n)))
}

// warnings are the lines that amp run added to the agent's own.
func (p *process) warnings() string {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(p.stderr())), func(line string) bool { return !strings.HasPrefix(line, "amp") })
	return strings.Join(lines, "")
}
