package claudecode

import (
	"net/http"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
)

func TestSideJobsAreToldFromTheConversation(t *testing.T) {
	withTools := func(content string) string {
		return `{"system":"s","tools":[{"name":"Bash"}],"messages":[{"role":"user","content":` + content + `},{"role":"system","content":"x"}]}`
	}
	const title = `{"system":"s","tools":[],"output_config":{"format":{"schema":{"properties":{"title":{}}}}}}`
	for _, c := range []struct{ class, body, want string }{
		{"", "", ""},
		{"", withTools(`"What is [SUGGESTION MODE]?"`), ""},
		{"", withTools(`[{"type":"tool_result","content":"CRITICAL: Respond with TEXT ONLY"}]`), ""},
		{"", `{"system":"s","tools":[],"context_management":{}}`, ""},
		{"", `{"thread":{"type":"continue"},"messages":[]}`, ""},
		{"", withTools(`"CRITICAL: Respond with TEXT ONLY. Do NOT call any tools."`), "compaction"},
		{"", withTools(`[{"type":"text","text":"[SUGGESTION MODE: what comes next]"}]`), "suggestion"},
		{"", title, "title"},
		{"", `{"system":"s","messages":[{"role":"user","content":"<transcript>ls</transcript>"}]}`, "classifier"},
		{"", `{"system":"s","tools":[{"type":"web_search_20250305"}]}`, "search"},
		{"", `{"max_tokens":1}`, "auxiliary"},
		{"main", title, ""},
		{"compaction", "", "compaction"},
		{"auxiliary", title, "title"},
		{"auxiliary", withTools(`"Hello"`), "auxiliary"},
	} {
		a := New(Options{})
		got, ok := a.NameRequest(http.Header{
			"X-Claude-Code-Session-Id": {"s1"}, "X-Claude-Code-Agent-Id": {"a1"}, "X-Claude-Code-Request-Class": {c.class},
		}, []byte(c.body))
		want := adapter.Caller{
			Origin: adapter.Origin{Agent: a.Identity(), SessionID: "s1"}, Subagent: "a1", Purpose: c.want, ToolsFromWire: c.want == "", PrefersHooks: true,
		}
		if !ok || got != want {
			t.Errorf("%q %s: got %+v, want %+v", c.class, c.body, got, want)
		}
	}
}

func TestWithoutTheHeaderOnlyClaudeCodesOwnRequestsAreNamed(t *testing.T) {
	body := []byte(`{"metadata":{"user_id":"user_1_account__session_s1"}}`)
	for client, want := range map[string]string{"claude-cli/1.0.0 (external, cli)": "s1", "Anthropic/Python 0.70": ""} {
		got, ok := New(Options{}).NameRequest(http.Header{"User-Agent": {client}}, body)
		if got.Origin.SessionID != want || ok != (want != "") {
			t.Errorf("%s: got %+v, %v", client, got, ok)
		}
	}
}
