package span

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

var began = time.Unix(1_790_000_000, 1).UTC()

func child(t *testing.T, name, attrs string) Span {
	t.Helper()
	s := Span{TraceID: "trace", Span: event.Span{ID: "span", Parent: "root", Name: name}, Start: began, End: began.Add(time.Second)}
	if err := json.Unmarshal([]byte("{"+attrs+"}"), &s.Attrs); err != nil {
		t.Fatal(err)
	}
	return s
}

func only(t *testing.T, s Span) event.Record {
	t.Helper()
	records := Records(s)
	if len(records) != 1 {
		t.Fatalf("got %d records, want 1", len(records))
	}
	return records[0]
}

// The senders' attributes are as their packages wrote them for known responses.
func TestEachSendersModelCallHasDisjointTokens(t *testing.T) {
	const anthropic = `"ai.response.providerMetadata":"{\"anthropic\":{\"usage\":{\"input_tokens\":1000,\"cache_creation_input_tokens\":30,` +
		`\"cache_read_input_tokens\":200,\"cache_creation\":{\"ephemeral_1h_input_tokens\":10}}}}"`
	for sender, c := range map[string]struct {
		name, attrs, id string
		want            event.ModelCall
	}{
		"agent-harness": {
			"llm.complete", `"llm.model":"m","llm.usage.input_tokens":88,"llm.usage.output_tokens":9,"llm.kind":"context_compaction"`, "span",
			event.ModelCall{Model: "m", Purpose: "context_compaction", LocalID: true, Tokens: &event.Tokens{Input: 88, Output: 9}},
		},
		"GenAI": {
			"chat m", `"gen_ai.operation.name":"chat","gen_ai.provider.name":"anthropic","gen_ai.request.model":"m","gen_ai.response.model":"m-1",
			"gen_ai.response.id":"msg_1","gen_ai.usage.input_tokens":1230,"gen_ai.usage.output_tokens":4,
			"gen_ai.usage.cache_read.input_tokens":200,"gen_ai.usage.cache_creation.input_tokens":30`, "msg_1",
			event.ModelCall{Provider: "anthropic", Model: "m-1", Tokens: &event.Tokens{Input: 1000, CacheRead: 200, CacheWrite: 30, Output: 4}},
		},
		"the first GenAI conventions": {
			"x", `"gen_ai.system":"OpenAI","gen_ai.request.model":"m","gen_ai.usage.prompt_tokens":"7","gen_ai.usage.completion_tokens":2.0`, "span",
			event.ModelCall{Provider: "openai", Model: "m", LocalID: true, Tokens: &event.Tokens{Input: 7, Output: 2}},
		},
		"a prompt that leaves out its cache": {
			"x", `"gen_ai.operation.name":"chat","gen_ai.usage.input_tokens":3,"gen_ai.usage.cache_read_input_tokens":900`, "span",
			event.ModelCall{LocalID: true, Tokens: &event.Tokens{Input: 3, CacheRead: 900}},
		},
		"ai 5": {
			"x", `"ai.operationId":"ai.generateText.doGenerate","ai.model.provider":"anthropic.messages","gen_ai.system":"anthropic.messages",
			"ai.response.id":"msg_1","gen_ai.usage.input_tokens":1000,"gen_ai.usage.output_tokens":4,` + anthropic, "msg_1",
			event.ModelCall{Provider: "anthropic", Tokens: &event.Tokens{Input: 1000, CacheRead: 200, CacheWrite: 30, CacheWrite1h: 10, Output: 4}},
		},
		"ai 7 with the old names": {
			"x", `"ai.operationId":"ai.streamText.doStream","ai.response.id":"msg_1","ai.usage.inputTokens":1230,"ai.usage.outputTokens":4,
			"ai.usage.inputTokenDetails.cacheReadTokens":200,"ai.usage.inputTokenDetails.cacheWriteTokens":30,` + anthropic, "msg_1",
			event.ModelCall{Tokens: &event.Tokens{Input: 1000, CacheRead: 200, CacheWrite: 30, CacheWrite1h: 10, Output: 4}},
		},
		"OpenInference": {
			"x", `"openinference.span.kind":"LLM","llm.model_name":"m","output.value":"{\"id\":\"chatcmpl-abcd\",\"model\":\"m\",\"usage\":{}}",
			"llm.token_count.prompt":1200,"llm.token_count.completion":4,"llm.token_count.prompt_details.cache_read":200,
			"llm.token_count.completion_details.reasoning":1`, "chatcmpl-abcd",
			event.ModelCall{Model: "m", Tokens: &event.Tokens{Input: 1000, CacheRead: 200, Output: 4, Reasoning: 1}},
		},
		"an id in the model's own words": {"x", `"openinference.span.kind":"LLM","output.value":"{\"id\":\"1\"}"`, "span", event.ModelCall{LocalID: true}},
		"an id that calls share":         {"llm.complete", `"gen_ai.response.id":"chatcmpl-7"`, "span", event.ModelCall{LocalID: true}},
		"counts that cannot be true": {
			"llm.complete", `"llm.usage.input_tokens":-1,"llm.usage.output_tokens":1e30,"ai.usage.reasoningTokens":"NaN"`, "span", event.ModelCall{LocalID: true},
		},
	} {
		t.Run(sender, func(t *testing.T) {
			r := only(t, child(t, c.name, c.attrs))
			if r.Kind != event.KindModelCall || r.ID != c.id || r.Span.ID != "span" || !reflect.DeepEqual(r.Call, &c.want) {
				got, _ := json.Marshal(r.Call)
				t.Errorf("got %s %q: %s", r.Kind, r.ID, got)
			}
		})
	}
}

func TestSpansThatRepeatUsageAreNoModelCalls(t *testing.T) {
	for name, attrs := range map[string]string{
		"agent.run":       `"llm.model":"m","agent.usage.input_tokens":5`,
		"invoke_agent m":  `"gen_ai.operation.name":"invoke_agent","gen_ai.system":"openai","gen_ai.request.model":"m","gen_ai.usage.input_tokens":5`,
		"ai.generateText": `"ai.operationId":"ai.generateText","gen_ai.operation.name":"chat","ai.usage.promptTokens":5`,
		"chain":           `"openinference.span.kind":"CHAIN","llm.token_count.prompt":5`,
	} {
		if r := only(t, child(t, name, attrs)); r.Kind != event.KindSpan || r.Call != nil || r.Name != name {
			t.Errorf("%s is a %s named %q", name, r.Kind, r.Name)
		}
	}
}

func TestEachSendersToolCallHasItsNameAndText(t *testing.T) {
	const input = `"{\"command\":\"ls\"}"`
	for name, attrs := range map[string]string{
		"tool.call":          `"tool.name":"shell","tool.arguments":{"command":"ls"},"tool.result":"a"`,
		"execute_tool shell": `"gen_ai.operation.name":"execute_tool","gen_ai.tool.call.result":"a","gen_ai.tool.call.arguments":` + input,
		"ai.toolCall":        `"ai.operationId":"ai.toolCall","ai.toolCall.name":"shell","ai.toolCall.result":"a","ai.toolCall.args":` + input,
		"OpenInference":      `"openinference.span.kind":"TOOL","tool.name":"shell","output.value":"a","input.value":` + input,
	} {
		r, want := only(t, child(t, name, attrs)), &event.ToolUse{Input: `{"command":"ls"}`, Summary: "ls", Output: "a"}
		if r.Kind != event.KindToolCall || r.Name != "shell" || !reflect.DeepEqual(r.Tool, want) {
			t.Errorf("%s is a %s named %q: %+v", name, r.Kind, r.Name, r.Tool)
		}
	}
}

func TestEverySignOfFailureIsSeenWithItsDetail(t *testing.T) {
	for _, c := range []struct {
		status, attrs, event string
		outcome              event.Outcome
		detail               string
	}{
		{status: "OK", attrs: `"tool.error":false,"agent.stopped_reason":"Completed"`, outcome: event.Succeeded},
		{status: "error", outcome: event.Failed},
		{status: "2", attrs: `"otel.status_description":"gone"`, outcome: event.Failed, detail: "gone"},
		{attrs: `"tool.result_status":"ERROR","tool.error":"second","tool.error_message":"first"`, outcome: event.Failed, detail: "first"},
		{attrs: `"tool.result_status":"denied"`, outcome: event.Denied},
		{attrs: `"tool.error":"KeyError"`, outcome: event.Failed, detail: "KeyError"},
		{attrs: `"agent.stopped_reason":"max_steps"`, outcome: event.Failed, detail: "max_steps"},
		{event: "Exception", outcome: event.Failed, detail: "thrown"},
	} {
		s := child(t, "tool.call", c.attrs)
		s.Status, s.Events = c.status, []event.SpanEvent{{Name: c.event, Attrs: event.Attributes{"exception.message": []byte(`"thrown"`)}}}
		if c.event == "" {
			s.Events = nil
		}
		if r := only(t, s); r.Outcome != c.outcome || r.Text != c.detail {
			t.Errorf("%+v: got %s, %q", c, r.Outcome, r.Text)
		}
	}
}

func TestRootDescribesItsSessionAndEndsTheTurnOnceItHasEnded(t *testing.T) {
	for reason, want := range map[string]event.Record{
		"completed": {Outcome: event.Succeeded},
		"max_steps": {Outcome: event.Failed},
		"cancelled": {Outcome: event.Interrupted},
		"timeout":   {Outcome: event.Failed, Name: event.EndTimeout},
	} {
		root := child(t, "agent.run", `"agent.task":"tidy","llm.model":"m","user.id":"u1","agent.stopped_reason":"`+reason+`"`)
		root.Parent = ""
		records := Records(root)
		if len(records) != 3 || *records[0].Info != (event.SessionInfo{Title: "tidy", Model: "m", Identity: "u1"}) {
			t.Fatalf("records = %+v", records)
		}
		if end := records[2]; end.Kind != event.KindTurnEnd || end.Outcome != want.Outcome || end.Name != want.Name || !end.Start.Equal(root.End) {
			t.Errorf("%s ends as %+v", reason, end)
		}
	}
	open := Records(Span{TraceID: "trace", Span: event.Span{ID: "root"}, Start: began})
	if len(open) != 2 || !open[1].Span.Open || open[1].Outcome != "" {
		t.Errorf("an open root gives %+v", open)
	}
}

func TestSubmissionsAreByTrace(t *testing.T) {
	a, b := child(t, "step", ""), child(t, "step", "")
	b.TraceID = "other"
	got := Group(slices.Concat(Records(a), Records(b), Records(a)), adapter.Origin{Tenant: "shop", Unverified: true})
	want := adapter.Origin{Agent: adapter.Identity{Type: event.Traced}, Tenant: "shop", SessionID: "other", Unverified: true}
	if len(got) != 2 || len(got[0].Records) != 2 || got[0].From.SessionID != "trace" || !reflect.DeepEqual(got[1].From, want) {
		t.Errorf("submissions = %+v", got)
	}
}
