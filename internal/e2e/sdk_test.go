//go:build agents && linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// sdks are the names that testdata/sdk.mjs knows, each with the path of its
// base URL. Only Ollama's names the provider, since its key does not.
var sdks = map[string]string{
	"anthropic": "", "openai-chat": "/v1", "openai-responses": "/v1", "openrouter": "/api/v1", "gemini": "", "ollama": "/ollama",
}

const proxyURL = "http://127.0.0.1:9528"

func forEachSDK(t *testing.T, test func(m *machine, sdk string)) {
	var all []agent
	for name := range sdks {
		all = append(all, agent{name: name})
	}
	forEach(t, all, func(m *machine, a agent) {
		m.provider.Script("Look around", scripted.Run("ls -l"))
		m.provider.Script("Say hello", scripted.Reply("Héllo there."))
		m.provider.Script("Break it", scripted.Fail(http.StatusBadRequest))
		script, err := os.ReadFile("testdata/sdk.mjs")
		m.check(err)
		m.write("app/sdk.mjs", string(script))
		// The SDKs are installed beside the agents.
		claude, err := exec.LookPath("claude")
		m.check(err)
		m.check(os.Symlink(filepath.Dir(filepath.Dir(claude)), filepath.Join(m.project, "node_modules")))
		test(m, a.name)
	})
}

// readsEveryAnswer holds what an SDK made of its answers to the ledger.
func (p *process) readsEveryAnswer() {
	m := p.m
	m.Helper()
	p.succeeds()
	var want strings.Builder
	billed := m.provider.Ledger().Billed()
	for n, c := range billed {
		fmt.Fprintf(&want, "%s: %d\n", []string{"ls -l", "Héllo there."}[n%2], c.Billed.Total())
	}
	equal(m, "billed calls", len(billed), 16)
	equal(m, "output", p.stdout(), want.String()+"status 400\n")
}

func TestSDKByBaseURLIsCountedExactly(t *testing.T) {
	forEachSDK(t, func(m *machine, sdk string) {
		amp := m.startProxy()
		m.start("node", "sdk.mjs", sdk, proxyURL+sdks[sdk]).readsEveryAnswer()
		i := amp.only()
		i.catchesUp()
		m.until("the provider's error", func() bool {
			return slices.ContainsFunc(sent[event.Error](i), func(e event.Error) bool { return strings.Contains(e.Message, scripted.FailureText) })
		})
		i.totalsEqual(i.now().Stats, m.provider.Ledger())
		i.usageEventsEqual(m.provider.Ledger())
		equal(m, "tool calls", len(sent[event.ToolCall](i)), 8)
		amp.announcedOnly(1)
		amp.keptNoKey()
	})
}

func TestSDKUnderRunIsCountedExactly(t *testing.T) {
	forEachSDK(t, func(m *machine, sdk string) {
		amp := m.startProxy()
		argv := []string{"amp", "run", "--", "node", "sdk.mjs", sdk}
		if sdk == "ollama" {
			// Its default is a server on loopback, which no client sends through a proxy.
			argv = append(argv, "https://ollama.com")
		}
		p := m.start(argv...)
		p.readsEveryAnswer()
		equal(m, "warnings", p.warnings(), "")
		amp.only().exitsHavingUsed(m.provider.Ledger())
		amp.announcedOnly(1)
		amp.keptNoKey()
	})
}
