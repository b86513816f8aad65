package provider

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

var requests = []struct {
	path, body string
	want       Request
}{
	{"/v1/messages", `{"model":"m","messages":[{"role":"user","content":"old"},{"role":"assistant","content":"a"},
		{"role":"user","content":[{"type":"text","text":"<system-reminder>x</system-reminder>\n"},{"type":"image"},{"type":"text","text":"<b>new</b>"}]}]}`,
		Request{Model: "m", Prompt: "<b>new</b>"}},
	{"/v1/messages", `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"old"}]},{"role":"assistant"},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","is_error":true,"content":[{"type":"text","text":"no"}]}]},{"role":"system","content":"hint"}]}`,
		Request{Results: []ToolResult{{ID: "t", Output: "no", Failed: true}}}},
	{"/v1/messages", `{"model":"m","max_tokens":0,"messages":[{"role":"assistant","content":"cut sh`, Request{Model: "m", Warmup: true}},
	{"/v1/projects/p/locations/l/publishers/anthropic/models/claude-x:streamRawPredict", `{"messages":[{"role":"user","content":"hi"}]}`, Request{Model: "claude-x", Prompt: "hi"}},
	{"/api/v1/chat/completions", `{"messages":[{"role":"user","content":"go"},{"role":"assistant"},{"role":"tool","tool_call_id":"a","content":"1"},{"role":"tool","tool_call_id":"b","content":"2"}]}`,
		Request{Results: []ToolResult{{ID: "a", Output: "1"}, {ID: "b", Output: "2"}}}},
	{"/v1/responses", `{"input":"hi","prompt":{"id":"p"},"model":"m"}`, Request{Model: "m", Prompt: "hi"}},
	{"/v1/responses", `{"type":"response.create","input":[],"generate":false}`, Request{Warmup: true}},
	{"/v1/responses", `{"input":[{"role":"user","content":"go"},{"type":"function_call"},{"type":"function_call_output","call_id":"c","output":"ok"}]}`,
		Request{Results: []ToolResult{{ID: "c", Output: "ok"}}}},
	{"/backend-api/codex/responses", `{"input":[{"role":"user","content":"go"},{"type":"compaction_trigger"}]}`, Request{Compaction: true}},
	{"/v1/responses/compact", `{"model":"m"}`, Request{Model: "m", Compaction: true}},
	{"/v1beta/models/gemini-x:generateContent", `{"contents":[{"parts":[{"text":"hi"}]}]}`, Request{Model: "gemini-x", Prompt: "hi"}},
	{"/v1internal:streamGenerateContent", `{"model":"g","request":{"contents":[{"role":"model"},{"role":"user","parts":[{"functionResponse":{"name":"run","response":{"error":"no"}}}]}]}}`,
		Request{Model: "g", Results: []ToolResult{{Name: "run", Output: "no", Failed: true}}}},
	{"/api/generate", `{"model":"q","prompt":"hi"}`, Request{Model: "q", Prompt: "hi"}},
	{"/api/chat", `{"model":"q","messages":[]}`, Request{Model: "q", Warmup: true}},
	{"/api/chat", `{"messages":[{"role":"tool","tool_name":"run","content":"ok"}]}`, Request{Results: []ToolResult{{Name: "run", Output: "ok"}}}},
}

func TestARequestGivesOnlyWhatIsNew(t *testing.T) {
	for _, r := range requests {
		p, ok := ProtocolOf("POST", r.path)
		equal(t, ok, true)
		equal(t, DecodeRequest(p, r.path, []byte(r.body)), r.want)
	}
}

func TestARequestIsBounded(t *testing.T) {
	body := `{"messages":[` + strings.Repeat(`{"role":"tool"},`, 10*maxItems) + `{"role":"user","content":"` + strings.Repeat("x", 2*maxText) + `"}]}`
	r := DecodeRequest(OpenAIChat, "", []byte(body))
	equal(t, [2]int{len(r.Results), len(r.Prompt)}, [2]int{maxItems - 1, maxText})
}

func FuzzDecodeRequest(f *testing.F) {
	for _, r := range requests {
		f.Add(r.path, []byte(r.body))
	}
	f.Fuzz(func(t *testing.T, path string, body []byte) {
		p, _ := ProtocolOf("POST", path)
		if r := DecodeRequest(p, path, body); len(r.Prompt) > maxText || len(r.Results) > maxItems || !utf8.ValidString(r.Prompt+r.Model) {
			t.Errorf("got %+v", r)
		}
	})
}

func BenchmarkRequest200KB(b *testing.B) {
	turn := `{"role":"assistant","content":"ok"},{"role":"user","content":[{"type":"tool_result","content":"` + strings.Repeat(`a line of some file\n`, 91) + `"}]},`
	body := []byte(`{"model":"m","messages":[` + strings.Repeat(turn, 100) + `{"role":"user","content":"hi"}]}`)
	b.Run("DecodeRequest", func(b *testing.B) {
		for b.Loop() {
			DecodeRequest(AnthropicMessages, "/v1/messages", body)
		}
	})
	b.Run("json.Unmarshal", func(b *testing.B) {
		for b.Loop() {
			_ = json.Unmarshal(body, new(any))
		}
	})
}
