package amp_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
)

func TestEachAgentsRequestIsNamedWithItsPurpose(t *testing.T) {
	const step = `{"tools":[{}],"messages":[{"role":"user","content":"hi"}]}`
	for _, c := range []struct {
		agent  string
		header map[string]string
		body   string
		// want is the session, subagent and purpose.
		want string
	}{
		{"gemini-cli", ua("GeminiCLI-tui/1"), `{"tools":[{"functionDeclarations":[]}],"contents":[]}`, "//"},
		{"gemini-cli", ua("GeminiCLI/1"), `{"request":{"contents":[],"systemInstruction":{"parts":[{"text":"a Task Routing AI"}]}}}`, "//routing"},
		{"gemini-cli", ua("GeminiCLI/1"), `{"tools":[{"functionDeclarations":[{"name":"complete_task"}]}],"contents":[]}`, "//subagent"},
		{"qwen-code", ua("QwenCode/1"), `{"tools":[{}],"messages":[{"role":"user","content":"[SUGGESTION MODE: next]"}]}`, "//suggestion"},
		{"qwen-code", ua("claude-cli/1"), step, "//"},
		{"kimi-code", ua("kimi-code-cli/2"), `{"prompt_cache_key":"session_1","tools":[{}],"messages":[]}`, "session_1//"},
		{"copilot-cli", map[string]string{"X-Interaction-Type": "conversation-subagent"}, step, "//subagent"},
		{"pi", ua("OpenAI/JS 6"), `{"messages":[]}`, "//"},
		{"opencode", map[string]string{"User-Agent": "opencode/1", "X-Session-Id": "child", "X-Parent-Session-Id": "root"}, step, "root/child/"},
		{"opencode", map[string]string{"User-Agent": "opencode/1", "X-Session-Id": "root"}, `{"messages":[{"role":"system","content":"You are a title generator"}]}`, "root//title"},
	} {
		header, got := http.Header{}, "no adapter"
		for name, value := range c.header {
			header.Set(name, value)
		}
		for _, a := range amp.Adapters(amp.DefaultConfig()) {
			if namer, ok := a.(adapter.RequestNamer); ok && a.Identity().Type == c.agent {
				caller, known := namer.NameRequest(header, []byte(c.body))
				_, stranger := namer.NameRequest(http.Header{"User-Agent": {"curl/8"}}, []byte(c.body))
				if got = fmt.Sprintf("%s/%s/%s", caller.Origin.SessionID, caller.Subagent, caller.Purpose); !known || stranger {
					t.Errorf("%s knows its own request: %v, and a stranger's: %v", c.agent, known, stranger)
				}
			}
		}
		if got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.agent, c.body, got, c.want)
		}
	}
}

func ua(name string) map[string]string { return map[string]string{"User-Agent": name} }
