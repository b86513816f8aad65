//go:build agents && linux

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
	"github.com/agent-monitor-proxy/amp/server/telemetry/client"
)

// reporters are the agents in examples/, each with its command.
var reporters = map[string][]string{
	"openai":    {"node", "report-js/openai.mjs"},
	"anthropic": {"node", "report-js/anthropic.mjs"},
	"vercel":    {"node", "report-js/vercel.mjs"},
	"fetch":     {"node", "report-js/fetch.mjs"},
	"go":        {"report-go"},
}

// buildGoExample puts it beside amp, which is on a machine's PATH.
var buildGoExample = sync.OnceValue(func() error {
	if out, err := exec.Command("go", "build", "-o", filepath.Dir(builtAmp), "../../examples/report-go").CombinedOutput(); err != nil {
		return fmt.Errorf("build the example: %w\n%s", err, out)
	}
	return nil
})

// installedPackages is the node_modules that the agents are in.
func installedPackages(t *testing.T) string {
	claude, err := exec.LookPath("claude")
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(filepath.Dir(claude))
}

// forEachReporter gives test a way to start the example on a task.
func forEachReporter(t *testing.T, test func(m *machine, run func(task string) *process)) {
	if *ampPath == "" {
		if err := buildGoExample(); err != nil {
			t.Fatal(err)
		}
	}
	var all []agent
	for name := range reporters {
		all = append(all, agent{name: name})
	}
	forEach(t, all, func(m *machine, a agent) {
		scripts, err := filepath.Glob("../../examples/report-js/*.mjs")
		m.check(err)
		for _, script := range scripts {
			m.write("app/report-js/"+filepath.Base(script), string(m.read(script)))
		}
		m.check(os.Symlink(installedPackages(m.T), filepath.Join(m.project, "node_modules")))
		m.Setenv("OPENAI_BASE_URL", m.providerURL+"/v1")
		m.Setenv("OPENAI_API_KEY", "made-up")
		m.Setenv("ANTHROPIC_BASE_URL", m.providerURL)
		m.Setenv("ANTHROPIC_API_KEY", "made-up")
		test(m, func(task string) *process { return m.start(append(slices.Clone(reporters[a.name]), task)...) })
	})
}

// startAmpForReports makes a project that halts on a loop, and puts its key in the environment.
func (m *machine) startAmpForReports() *feed {
	m.Helper()
	amp := m.startAmp()
	m.Setenv("AGENTLENS_API_KEY", ask[struct{ APIKey string }](m, "projects", "create", "examples", "--on-loop", "halt").APIKey)
	return amp
}

// reportedOnce holds the feed and history to the ledger. The examples do not tell reasoning apart.
func (i *instance) reportedOnce(toolCalls, toolErrors int) {
	m := i.m
	m.Helper()
	billed := m.provider.Ledger().Billed()
	want := tokensOf(billed.Total().Usage())
	want.Reasoning = 0
	var published event.Tokens
	for _, usage := range sent[event.TokenUsage](i) {
		published = published.Plus(tokensOf(usage.Usage))
	}
	equal(m, "sum of token_usage events", published, want)
	m.historyHas("at the end", len(billed), want)
	equal(m, "the cost is known", m.usage().CostKnown, true)
	sessions := m.sessionTotals()
	equal(m, "tool calls", sessions.ToolCalls, toolCalls)
	equal(m, "tool errors", sessions.ToolErrors, toolErrors)
	i.announcedOnly(1)
}

func TestExampleReportsEachCallOnce(t *testing.T) {
	forEachReporter(t, func(m *machine, run func(string) *process) {
		m.provider.Script("Look around", scripted.Run("ls"), scripted.Run("make"), scripted.Reply("All is well."))
		amp := m.startAmpForReports()
		p := run("Look around")
		p.succeeds()
		equal(m, "output", p.stdout()+p.stderr(), "All is well.\n")
		i := amp.only()
		i.reaches(event.Completed, "")
		equal(m, "title", i.now().Title, "Look around")
		equal(m, "tool results", i.toolStatuses(), "success error")
		i.reportedOnce(2, 1)
	})
}

func TestExampleIsHeldInALoopUntilSteered(t *testing.T) {
	forEachReporter(t, func(m *machine, run func(string) *process) {
		m.provider.Script("Build it", scripted.Run("make").UntilTold(hint), scripted.Run("ls"), scripted.Reply(built))
		amp := m.startAmpForReports()
		p := run("Build it")
		i := amp.only()
		i.reaches(event.Waiting, event.ReasonHalted)
		i.command("steer", hint)
		p.succeeds()
		equal(m, "output", p.stdout()+p.stderr(), built+"\n")
		var told []int
		for _, call := range m.provider.Ledger() {
			told = append(told, strings.Count(string(call.Body), hint))
		}
		equal(m, "hints in each request", fmt.Sprint(told), "[0 0 0 1 1]")
		i.reaches(event.Completed, "")
		i.reportedOnce(4, 3)
	})
}

func TestExampleReportsItsProvidersRefusal(t *testing.T) {
	forEachReporter(t, func(m *machine, run func(string) *process) {
		m.provider.Script("Break it", scripted.Run("ls"), scripted.Fail(http.StatusBadRequest))
		amp := m.startAmpForReports()
		equal(m, "exit code", run("Break it").exitCode(), 1)
		i := amp.only()
		i.reaches(event.Idle, event.ReasonFailed)
		equal(m, "history has the error", strings.Contains(m.amp("show", i.first.SessionID), scripted.FailureText), true)
		i.reportedOnce(1, 0)
	})
}

func TestExampleWorksWithAmpStopped(t *testing.T) {
	forEachReporter(t, func(m *machine, run func(string) *process) {
		m.provider.Script("Look around", scripted.Run("ls"), scripted.Reply("All is well."))
		m.Setenv("AGENTLENS_API_KEY", "al_made_up")
		p := run("Look around")
		p.succeeds()
		equal(m, "output", p.stdout(), "All is well.\n")
		equal(m, "it warns", strings.HasPrefix(p.stderr(), "amp: "), true)
	})
}

func TestExampleInCurlIsLiveAndPriced(t *testing.T) {
	isolated(t, func(m *machine) {
		script, err := filepath.Abs("../../examples/report-curl/report.sh")
		m.check(err)
		amp := m.startAmpForReports()
		m.start(script).succeeds()
		i := amp.only()
		i.reaches(event.Idle, event.ReasonFailed)
		equal(m, "tool results", i.toolStatuses(), "error")
		m.historyHas("at the end", 1, event.Tokens{Input: 1000, CacheRead: 20000, Output: 200})
		// At $3, $0.30 and $15 a million.
		equal(m, "cost", fmt.Sprintf("%.6f", *cmp.Or(m.usage().CostUSD, new(0.0))), "0.012000")

		m.Setenv("AGENTLENS_API_KEY", "al_made_up")
		refused := m.start(script)
		equal(m, "a wrong key fails", refused.exitCode() != 0, true)
		equal(m, "it says why", strings.Contains(refused.stdout(), "Invalid API key"), true)
	})
}

func TestExamplePackagesAreTheTestedOnes(t *testing.T) {
	type manifest struct {
		Version      string
		Dependencies map[string]string
	}
	read := func(dir string) (found manifest) {
		data, err := os.ReadFile(filepath.Join(dir, "package.json"))
		if err = errors.Join(err, json.Unmarshal(data, &found)); err != nil {
			t.Fatal(err)
		}
		return found
	}
	for name, want := range read("../../examples/report-js").Dependencies {
		if got := read(filepath.Join(installedPackages(t), name)).Version; got != want {
			t.Errorf("the examples ask for %s %s, and .ci/install-agents has %s", name, want, got)
		}
	}
}

func TestGoClientsSpansAreLiveAndOutlastAKilledDaemon(t *testing.T) {
	isolated(t, func(m *machine) {
		amp := m.startAmpForReports()
		c, err := client.New(client.Options{Key: os.Getenv("AGENTLENS_API_KEY")})
		m.check(err)
		trace := c.Trace(client.TraceOptions{ID: "nightly/7 #é?%", Task: "Fix the build", Identity: "robin"})
		step := trace.Step("build")
		tool := step.Tool("shell", "make")
		i := amp.only()
		i.reaches(event.Executing, "")
		equal(m, "session", i.first.SessionID, trace.ID())

		_, err = trace.Intervention(m.Context())
		m.check(err)
		i.command("halt")
		now, err := trace.Intervention(m.Context())
		m.check(err)
		equal(m, "after amp halt", now, client.Intervention{Halted: true})
		i.command("steer", awkwardHint)
		for _, want := range []string{awkwardHint, ""} {
			got, err := trace.Wait(m.Context())
			m.check(err)
			equal(m, "hint", got, want)
		}

		m.check(amp.daemon.cmd.Process.Kill())
		amp.daemon.exitCode()
		tool.SetOutput("No makefile found.")
		tool.End(errors.New("exit status 2"))
		tokens := event.Tokens{Input: 10, CacheRead: 200, CacheWrite: 30, Output: 4}
		call := step.Model("anthropic", "claude-sonnet-4-5")
		call.SetUsage("msg_01", tokens)
		call.End(nil)
		step.End(nil)
		trace.End(nil)
		equal(m, "a flush with amp down fails", c.Flush(m.Context()) != nil, true)

		m.startAmp()
		m.check(c.Close(m.Context()))
		m.historyHas("after the restart", 1, tokens)
		sessions := m.sessionTotals()
		equal(m, "tool calls and errors", [2]int{sessions.ToolCalls, sessions.ToolErrors}, [2]int{1, 1})
		equal(m, "history has the identity", strings.Contains(m.amp("export", "--records"), `"identity":"robin"`), true)
	})
}
