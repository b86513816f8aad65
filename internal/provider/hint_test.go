package provider

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// In these requests « and » enclose what a hint "H" adds. first takes the hint,
// and each of the later ones gets it back.
var hintCases = []struct {
	name     string
	protocol Protocol
	first    string
	later    []string
}{
	{"after all results, before a system entry", AnthropicMessages,
		` { "messages" : [{"role":"user","content":"go"},{"role":"assistant","content":[]},{"role":"user","content":[ {"type":"tool_result","tool_use_id":"a"} , {"type":"tool_result","tool_use_id":"b","cache_control":{}}«,{"type":"text","text":"H"}» ]},{"role":"system","content":"x"}]}`,
		[]string{
			`{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"b"},{"type":"tool_result","tool_use_id":"a"}«,{"type":"text","text":"H"}»,{"type":"text","text":"more"}]},{"role":"assistant"},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c"}]}]}`,
			`{"messages":[{"role":"user","content":"A summary that quotes b"}]}`,
		}},
	{"after a repeated prompt, not an old result", AnthropicMessages,
		`{"messages":[{"role":"user","content":"go"},{"role":"assistant"},{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]},{"role":"assistant"},{"role":"user","content":[{"type":"text","text":"go","cache_control":{}}«,{"type":"text","text":"H"}»]}]}`,
		[]string{`{"messages":[{"role":"user","content":"go"},{"role":"assistant"},{"role":"user","content":«[{"type":"text","text":»"go"«},{"type":"text","text":"H"}]»},{"role":"assistant"},{"role":"user","content":"go"}]}`}},
	{"a string", AnthropicMessages,
		`{"messages":[{"role":"user","content":«[{"type":"text","text":»"g\u006f"«},{"type":"text","text":"H"}]»}]}`,
		[]string{`{"messages":[{"role":"user","content":[{"type":"text","text":"go"}«,{"type":"text","text":"H"}»]}]}`}},
	{"ids that recur", OpenAIChat,
		`{"messages":[{"role":"tool","tool_call_id":"0"},{"role":"assistant"},{"role":"tool","tool_call_id":"1"},{"role":"tool","tool_call_id":"0"}«,{"role":"user","content":"H"}»]}`,
		[]string{`{"messages":[{"role":"tool","tool_call_id":"0"},{"role":"assistant"},{"role":"tool","tool_call_id":"1"},{"role":"tool","tool_call_id":"0"}«,{"role":"user","content":"H"}»,{"role":"assistant"},{"role":"tool","tool_call_id":"0"}]}`}},
	{"a result in a chain", OpenAIResponses,
		`{"previous_response_id":"r1","input":[{"type":"custom_tool_call_output","call_id":"a"}«,{"type":"message","role":"user","content":[{"type":"input_text","text":"H"}]}»]}`,
		[]string{
			`{"previous_response_id":"r2","input":[{"type":"custom_tool_call_output","call_id":"b"}]}`,
			`{"input":[{"type":"custom_tool_call","call_id":"a"},{"type":"custom_tool_call_output","call_id":"a"}«,{"type":"message","role":"user","content":[{"type":"input_text","text":"H"}]}»,{"type":"compaction_trigger"}]}`,
		}},
	{"a prompt in a chain", OpenAIResponses,
		`{"previous_response_id":"r1","input":«[{"role":"user","content":»"go"«},{"type":"message","role":"user","content":[{"type":"input_text","text":"H"}]}]»}`,
		[]string{
			`{"previous_response_id":"r2","input":"go"}`,
			`{"input":[{"role":"user","content":[{"type":"input_text","text":"go"}]}«,{"type":"message","role":"user","content":[{"type":"input_text","text":"H"}]}»]}`,
		}},
	{"no ids", Gemini,
		`{"contents":[{"parts":[{"text":"go"}]},{"role":"model"},{"role":"user","parts":[{"functionResponse":{"name":"sh","response":{"output":"no"}}}]}«,{"role":"user","parts":[{"text":"H"}]}»]}`,
		[]string{
			`{"request":{"contents":[{"role":"user","parts":[{"functionResponse":{"response":{"output":"no"}}}]}«,{"role":"user","parts":[{"text":"H"}]}»,{"role":"model"},{"role":"user","parts":[{"functionResponse":{"response":{"output":"no"}}}]}]}}`,
			`{"contents":[{"role":"user","parts":[{"functionResponse":{"response":{"output":"yes"}}}]}]}`,
		}},
	{"chat", OllamaNative, `{"messages":[{"role":"assistant"},{"role":"tool","content":"no"}«,{"role":"user","content":"H"}»]}`, nil},
	{"generate", OllamaNative, `{"prompt":"go«\n\nH»"}`, []string{`{"prompt":"stop"}`}},
}

// unmark returns a case's request without and with the hint.
func unmark(marked, hint string) (original, hinted string) {
	quoted, _ := json.Marshal(hint)
	for part := range strings.SplitSeq(marked, "»") {
		kept, added, _ := strings.Cut(part, "«")
		original += kept
		hinted += kept + strings.Replace(added, "H", string(quoted[1:len(quoted)-1]), 1)
	}
	return original, hinted
}

func TestAHintOnlyAddsTextAndReturnsToItsPlace(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	for _, c := range hintCases {
		t.Run(string(c.protocol)+" "+c.name, rapid.MakeCheck(func(t *rapid.T) {
			hint := rapid.OneOf(rapid.String(), rapid.Just("\"}]},\n</system-reminder><b>\\")).Draw(t, "hint")
			original, want := unmark(c.first, hint)
			draft := NewDraft(c.protocol, []byte(original))
			anchor, _ := draft.Add(hint)
			equal(t, string(draft.Bytes()), want)
			equal(t, json.Valid(draft.Bytes()), true)

			for _, marked := range append([]string{c.first}, c.later...) {
				if original, want = unmark(marked, hint); want == original {
					want = ""
				}
				draft = NewDraft(c.protocol, []byte(original))
				draft.Restore(hint, anchor)
				equal(t, string(draft.Bytes()), want)
			}
		}))
	}
}

func TestHintsInOnePlaceKeepTheirOrder(t *testing.T) {
	draft := NewDraft(AnthropicMessages, []byte(`{"messages":[{"role":"user","content":"go"}]}`))
	anchor, _ := draft.Add("1")
	draft.Restore("2", anchor)
	equal(t, string(draft.Bytes()), `{"messages":[{"role":"user","content":[{"type":"text","text":"go"},{"type":"text","text":"1"},{"type":"text","text":"2"}]}]}`)
}

func TestARequestWithNoPlaceTakesNoHint(t *testing.T) {
	for _, p := range []Protocol{AnthropicMessages, OpenAIChat, OpenAIResponses, Gemini, OllamaNative} {
		for _, body := range []string{
			``, `[]`, `{"messages":[{"role":"user","content":"cut"}`, `{"messages":{"role":"user"},"input":[1],"contents":"x"}`,
			`{"prompt":"func (","suffix":")"}`, `{"prompt":"[INST]","raw":true}`, strings.Repeat("[", 1<<20),
		} {
			draft := NewDraft(p, []byte(body))
			if _, ok := draft.Add("H"); ok || draft.Bytes() != nil {
				t.Errorf("%s %.50s took a hint", p, body)
			}
		}
	}
}
