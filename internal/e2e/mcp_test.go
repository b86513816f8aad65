//go:build agents && linux

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

// claudeCalls has Claude Code call one of amp's tools, and returns what its model was then told.
func (m *machine) claudeCalls(tool string, arguments map[string]any) gjson.Result {
	m.Helper()
	prompt := "Ask amp for " + tool
	m.provider.Script(prompt, scripted.Use("mcp__amp__"+tool, arguments))
	m.run(claudePrint, "--allowedTools=mcp__amp", prompt).succeeds()
	calls := m.callsFor(prompt)
	result := gjson.GetBytes(calls[len(calls)-1].Body, `messages.#.content|@flatten|#(type=="tool_result")`)
	text := result.Get("content.0.text").Str
	if !gjson.Valid(text) {
		m.Fatalf("the result of %s is %s", tool, result)
	}
	return gjson.Parse(text)
}

func TestClaudeCodeAsksOverMCPWhatFailedInAnEarlierSession(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			isolated(t, func(m *machine) {
				m.provider.Script("Look around", scripted.Run("ls"), scripted.Run("ls missing"))
				amp := m.startAmp()
				earlier := m.run(claudePrint, "Look around")
				earlier.succeeds()
				amp.find(claudePrint, earlier.pid()).exits()

				if transport == "stdio" {
					amp.stop() // amp mcp starts its own.
					m.start("claude", "mcp", "add", "amp", "--", "amp", "mcp").succeeds()
				} else {
					m.start("claude", "mcp", "add", "--transport", "http", "amp", "http://localhost:9527/mcp?tools=traces",
						"--header", "Authorization: Bearer "+strings.TrimSpace(m.amp("token"))).succeeds()
				}
				failures := m.claudeCalls("failure_report", map[string]any{})
				equal(m, "failures", failures.Get("#.[trace_id,tool]").Raw, fmt.Sprintf(`[[%q,"Bash"]]`, m.callsFor("Look around")[0].Session))
				if !strings.Contains(failures.Get("0.detail").Str, "No such file") {
					m.Errorf("the failure lacks its cause: %s", failures)
				}
			})
		})
	}
}

func TestPostedSpansAreLiveCountedAndARun(t *testing.T) {
	isolated(t, func(m *machine) {
		amp := m.startAmp()
		m.write("app/post.mjs", `
			const answer = await fetch("http://localhost:9527/v1/ingest", {
				method: "POST", headers: {"Content-Type": "application/json", "X-API-Key": process.argv[2]},
				body: JSON.stringify({spans: [
					{traceId: "nightly", spanId: "1", type: "llm", model: "claude-sonnet-4-5", inputTokens: 1000, outputTokens: 100},
					{traceId: "nightly", spanId: "2", type: "tool", toolName: "deploy", durationMs: 5},
					{traceId: "nightly", spanId: "3", type: "system", name: "trace.success"},
				]}),
			});
			if (answer.status !== 202) throw new Error(await answer.text());`)
		m.start("node", "post.mjs", ask[struct{ APIKey string }](m, "projects", "create", "jobs").APIKey).succeeds()

		trace, used := amp.only(), event.Tokens{Input: 1000, Output: 100}
		trace.reaches(event.Completed, "")
		usage := sent[event.TokenUsage](trace)
		if len(usage) != 1 || tokensOf(usage[0].Usage) != used {
			m.Errorf("token_usage events: %+v", usage)
		}
		equal(m, "tool results", trace.toolStatuses(), "success")
		equal(m, "amp usage", tokensOf(m.usage().Usage), used)

		m.start("claude", "mcp", "add", "amp", "--", "amp", "mcp", "--tools", "traces").succeeds()
		runs := m.claudeCalls("list_runs", map[string]any{})
		equal(m, "the run", runs.Get(`#(trace_id=="nightly").[llm_calls,tool_calls,input_tokens,cost_usd]`).Raw, "[1,1,1000,0.0045]")
	})
}

func TestMCPClientOutlivesTheDaemon(t *testing.T) {
	isolated(t, func(m *machine) {
		m.amp("start", "--port", "9600")
		bridge := exec.Command("amp", "mcp", "--trace-dir", filepath.Join(m.home, "spans"))
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(m.Context(), &sdk.CommandTransport{Command: bridge}, nil)
		m.check(err)
		runs := 0
		// The folder is still followed, and what was read before counts once.
		findsANewRun := func(when string) {
			runs++
			m.write(fmt.Sprintf("spans/%d.jsonl", runs), fmt.Sprintf(
				`{"trace_id":"%032d","span_id":"1","name":"agent.run","start_unix_nano":1790000000000000000,"end_unix_nano":1790000001000000000}`+"\n", runs))
			result, err := session.CallTool(m.Context(), &sdk.CallToolParams{Name: "list_runs"})
			m.check(err)
			text := result.Content[0].(*sdk.TextContent).Text
			equal(m, when+", runs in "+text, gjson.Get(text, "#(spans==1)#|#").Int(), int64(runs))
		}
		findsANewRun("at first")

		first := gjson.Parse(m.amp("status", "--json"))
		m.check(syscall.Kill(int(first.Get("pid").Int()), syscall.SIGKILL))
		findsANewRun("after SIGKILL")
		if status := m.amp("status"); !strings.Contains(status, ":9600") {
			m.Errorf("the new daemon has another port: %s", status)
		}
		m.amp("stop")
		findsANewRun("after amp stop")
		m.check(session.Close())
		m.amp("status")
	})
}

func TestCodexIsOfferedTheChosenToolsOverMCP(t *testing.T) {
	isolated(t, func(m *machine) {
		m.provider.RefuseWebSocket = true
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		m.start("codex", "mcp", "add", "amp", "--env", "AMP_PRICES_REFRESH=off", "--", "amp", "mcp", "--tools", "amp").succeeds()
		m.run(codexExec, "-m", "homemade", "-c", "mcp_servers.amp.required=true", "Say hello").succeeds()
		offered := gjson.GetBytes(m.callsFor("Say hello")[0].Body, "tools").Raw
		if !strings.Contains(offered, "usage_report") || strings.Contains(offered, "report_progress") {
			m.Errorf("the model was offered %s", offered)
		}
	})
}
