package amp_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestCallThatGainsAResponseIDCountsOnce(t *testing.T) {
	owner := runForOwner(t, testConfig())
	const usage = `"model":"gpt-4o","inputTokens":1000,"outputTokens":100`
	for _, trace := range []string{"in-order", "reversed", "counted"} {
		spans := sentTwice(trace, "1", "llm", "chat", usage+`,"responseId":"chatcmpl-`+trace+`"`)
		switch trace {
		case "reversed":
			spans[0], spans[1] = spans[1], spans[0]
		case "counted":
			spans[0] = sentTwice(trace, "1", "llm", "chat", usage)[1]
		}
		owner.ingest(spans[0])
		owner.ingest(spans[1])
		owner.ingest(spans...)
		owner.reads("/v1/analytics/sessions/"+trace+"/trace", "#.[spanId,inputTokens]", `[["1",1000]]`)
	}
	owner.reads("/api/history/usage", "totals.[requests,totalTokens,costKnown]", "[3,3300,true]")
	for _, instance := range owner.monitor.Snapshot().Instances {
		if stats := instance.Stats; stats.RequestCount != 1 || stats.TotalTokens != 1100 || !stats.CostKnown {
			t.Errorf("%s has %+v", instance.ID, stats)
		}
	}
}

func TestOpenCallInASpanFileIsReplacedByItsEnd(t *testing.T) {
	const start = `{"trace_id":"t","span_id":"1","parent_span_id":"0","name":"llm.complete","start_unix_nano":1790000000000000000`
	const end = `,"end_unix_nano":1790000001000000000,"attributes":{"gen_ai.response.id":"resp_1","llm.usage.input_tokens":40}}`
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "run.jsonl"), []byte(start+"}\n"+start+end+"\n"), 0o600))
	if got := strings.Join(sessionsOfSpanFiles(t, dir), "\n"); got != "t: 1 calls, 40 tokens, 0 tools, 0 failed" {
		t.Errorf("sessions:\n%s", got)
	}
}

func TestTraceWithNoModelCallCostsNothing(t *testing.T) {
	owner := runForOwner(t, testConfig())
	owner.ingest(`{"traceId":"t","spanId":"1","type":"tool","name":"build"}`)
	if stats := owner.monitor.Snapshot().Instances[0].Stats; stats.CostUSD == nil || *stats.CostUSD != 0 || !stats.CostKnown {
		t.Errorf("stats = %+v", stats)
	}
}

func TestNoPartOfAReportKeepsACredentialOrAnAddressAsIdentity(t *testing.T) {
	cfg := testConfig()
	cfg.DataDir = t.TempDir()
	owner := runForOwner(t, cfg)
	token := "ghp_" + strings.Repeat("Hush7", 7) + "x"
	spans := make([]string, 3)
	for i, kind := range []string{"llm", "tool", "system"} {
		spans[i] = fmt.Sprintf(`{"traceId":"t","spanId":%q,"type":%[1]q,"name":%[2]q,"model":%[2]q,"provider":%[2]q,"status":%[2]q,"attributes":{%[2]q:1}}`, kind, token)
	}
	meta := fmt.Sprintf(`{"task":"plain words","password":"Hush7-word","cookie":"sid=Hush7abcdef",%q:"x"}`, token)
	owner.expect(http.StatusAccepted, "POST /v1/ingest", `{"sessionMeta":`+meta+`,"spans":[`+strings.Join(spans, ",")+`]}`)
	owner.exportSpans(signal(1, token, "enduser.id=Hush7@example.com"))

	kept := fmt.Sprintf("%+v", owner.monitor.Snapshot())
	for _, path := range must(filepath.Glob(filepath.Join(cfg.DataDir, "*.db*")))(t) {
		kept += string(must(os.ReadFile(path))(t))
	}
	if !strings.Contains(kept, `"task":"plain words"`) {
		t.Error("the metadata was not stored")
	}
	if at := strings.Index(kept, "Hush7"); at >= 0 {
		t.Errorf("amp kept %q", kept[max(0, at-80):at+5])
	}
}

func TestEndingSpanEndsATraceAndAResentOneChangesNothing(t *testing.T) {
	owner := runForOwner(t, testConfig())
	const failure = `{"traceId":"t","spanId":"1","type":"system","name":"trace.failure"}`
	owner.ingest(failure)
	time.Sleep(2 * time.Millisecond) // Times are kept to the millisecond.
	owner.ingest(sentTwice("t", "2", "system", "trace.success", "")[0])
	owner.reads("/v1/analytics/sessions", "data.#.status", `["success"]`)
	time.Sleep(4 * time.Millisecond)
	owner.ingest(failure)
	owner.reads("/v1/analytics/sessions", "data.#.status", `["success"]`)
}

func TestOwnersTokenManagesProjectsAsAnAPIKeyToo(t *testing.T) {
	owner := runForOwner(t, testConfig())
	project := owner.with("X-API-Key", strings.TrimPrefix(owner.key, "Bearer ")).newProject("shop", "notify")
	project.expect(http.StatusUnauthorized, "GET /v1/projects", "")
}
