package amp_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

// signal returns what is both a span and a log record, with attributes such as "model=gpt-4.1".
func signal(spanID int, name string, attributes ...string) string {
	for i, pair := range attributes {
		key, value, _ := strings.Cut(pair, "=")
		attributes[i] = fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value)
	}
	return fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","name":%q,"eventName":%[3]q,"startTimeUnixNano":%d,"endTimeUnixNano":%[4]d,"timeUnixNano":%[4]d,"attributes":[%s]}`,
		1, spanID, name, time.Now().UnixNano()+int64(spanID), strings.Join(attributes, ","))
}

func (h keyHolder) exportSpans(spans ...string) string {
	h.Helper()
	return h.expect(http.StatusOK, "POST /v1/traces", `{"resourceSpans":[{"scopeSpans":[{"spans":[`+strings.Join(spans, ",")+`]}]}]}`).Raw
}

func (h keyHolder) exportLogs(logs ...string) string {
	h.Helper()
	return h.expect(http.StatusOK, "POST /v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[`+strings.Join(logs, ",")+`]}]}]}`).Raw
}

func (h keyHolder) hasUsed(requestsAndTokens string) {
	h.Helper()
	h.reads("/api/history/usage", "[totals.requests,totals.totalTokens]", requestsAndTokens)
}

func chatSignal(name string, more ...string) string {
	return signal(1, name, append(more, "gen_ai.operation.name=chat", "gen_ai.response.id=chatcmpl-a1b2", "gen_ai.usage.input_tokens=40", "gen_ai.usage.output_tokens=2")...)
}

func TestCallInASpanAndALogRecordCountsOnceForEachProject(t *testing.T) {
	owner := runForOwner(t, testConfig())
	span, log := chatSignal("chat"), chatSignal("gen_ai.client.inference.operation.details")
	if answer := owner.exportLogs(log); answer != "{}" {
		t.Errorf("answer: %s", answer)
	}
	owner.hasUsed("[1,42]")
	owner.exportSpans(span, span)
	owner.hasUsed("[1,42]")

	project := owner.newProject("other", "notify")
	project.exportSpans(span)
	project.exportLogs(log)
	owner.hasUsed("[2,84]")
	owner.with("Authorization", "Bearer al_wrong").expect(http.StatusUnauthorized, "POST /v1/traces", "{}")
}

func TestSpansOfAnAgentThatIsReadFromFilesAloneAreRejected(t *testing.T) {
	owner := runForOwner(t, testConfig())
	if answer := owner.exportSpans(chatSignal("chat", "service.name=gemini-cli")); !strings.Contains(answer, "would count its calls twice") {
		t.Errorf("answer: %s", answer)
	}
	owner.hasUsed("[0,0]")
}

func TestCodexSubagentInLogsCountsForItsParent(t *testing.T) {
	owner := runForOwner(t, testConfig())
	response := func(n int, thread string) string {
		return signal(n, "codex.sse_event", "conversation.id="+thread, "event.kind=response.completed", "input_token_count=40", "cached_token_count=30", "output_token_count=2")
	}
	logs := []string{
		response(1, "root"), response(2, "child"),
		signal(3, "codex.agent_communication", "kind=spawn", "sender_thread_id=root", "receiver_thread_id=child"),
	}
	owner.exportLogs(logs...)
	owner.exportLogs(logs[1], response(4, "child"))
	owner.reads("/api/history/sessions", "sessions.#.[id,agent,requests,inputTokens,totalTokens]", `[["root","codex",3,30,126]]`)
}

func TestRecordedExportsCountOnceInEitherOrder(t *testing.T) {
	exports := [][2]string{{"traces", "claude-code"}, {"logs", "claude-code"}, {"logs", "codex"}, {"metrics", "claude-code"}, {"metrics", "codex"}}
	for _, order := range [][]int{{0, 1, 2, 3, 4}, {2, 1, 0, 1, 2}} {
		owner := runForOwner(t, testConfig())
		for _, i := range order {
			body, err := os.ReadFile(fmt.Sprintf("../shared/agents/%s/wire/otlp-%s.json", exports[i][1], exports[i][0]))
			if err != nil {
				t.Skip(err)
			}
			if answer := owner.expect(http.StatusOK, "POST /v1/"+exports[i][0], string(body)).Raw; answer != "{}" {
				t.Errorf("%v: %s", exports[i], answer)
			}
		}
		owner.reads("/api/history/sessions?sort=tokens", "sessions.#.[agent,requests,totalTokens,prompts,toolCalls,toolErrors]",
			`[["claude-code",4,92059,1,2,1],["codex",1,9770,1,4,1]]`)
	}
}
