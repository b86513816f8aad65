package mcp_test

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
)

var uuidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// begin starts a trace, and returns its sessionId.
func (a agent) begin(traceID string) string {
	a.Helper()
	return uuidPattern.FindString(a.call("report_progress", object{"traceId": traceID, "spanId": "begin", "type": "system"}))
}

func (d *daemon) hasStatus(sessionID, want string) {
	d.Helper()
	if _, answer := d.request(http.MethodGet, "/api/history/sessions/"+sessionID, d.token, ""); gjson.Get(answer, "status").Str != want {
		d.Errorf("want the status %s: %s", want, answer)
	}
}

func TestReportedTraceCountsOnceAndEndsByTheIDThatItWasGiven(t *testing.T) {
	d := startDaemon(t)
	a := d.connect(d.project("app", "notify"), "")
	step := object{"traceId": "run\n1", "spanId": "s", "type": "llm", "task": "Sort the mail", "model": "claude-sonnet-4-5", "inputTokens": 1000, "outputTokens": 100}
	a.call("report_progress", step)
	answer := a.call("report_progress", step)
	if strings.Contains(answer, "\n") {
		t.Errorf("more than a line: %q", answer)
	}
	a.call("report_error", object{
		"traceId": "run\n1", "spanId": "e", "errorType": "bounce", "errorMessage": "no ann@example.com", "context": object{"errorMessage": "other"},
	})
	a.gets("usage_report", nil, "totals.[requests,totalTokens,costUsd]", "[1,1100,0.0045]")
	a.gets("list_runs", nil, "#.[task,spans]", `[["Sort the mail",2]]`)
	a.gets("failure_report", nil, "#.[name,detail]", `[["error:bounce","no [EMAIL_REDACTED]"]]`)

	id := uuidPattern.FindString(answer)
	d.hasStatus(id, "active")
	a.call("report_result", object{"sessionId": id, "status": "failure", "errorMessage": "gave up"})
	d.hasStatus(id, "failure")
	a.call("report_result", object{"sessionId": id, "status": "success"})
	d.hasStatus(id, "success")
}

func TestResultEndsOnlyTheTraceThatItNamesWhole(t *testing.T) {
	d := startDaemon(t, func(cfg *amp.Config) { cfg.Server.Auth = "none" })
	owner, tenant, keyless := d.connect(d.token, ""), d.connect(d.project("app", "notify"), ""), d.connect("", "")
	own, tenants := owner.begin("run-12"), tenant.begin("run-12")
	claude, err := claudesim.Start(d.machine, "/work/app")
	d.check(err)
	d.check(claude.Prompt("hello"))
	owner.gets("search_history", object{"query": "hello"}, "hits.#", "1")

	for _, id := range []string{"run-1", claude.SessionID()} {
		owner.isRefused("report_result", object{"sessionId": id, "status": "success"}, "no trace")
	}
	keyless.isRefused("report_result", object{"sessionId": tenants, "status": "success"}, "no trace")
	tenant.isRefused("report_result", object{"sessionId": own, "status": "success"}, "no trace")
	owner.call("report_result", object{"sessionId": "run-12", "status": "success"})
	d.hasStatus(own, "success")
	d.hasStatus(tenants, "active")
	owner.call("report_result", object{"sessionId": tenants, "status": "timeout"})
	d.hasStatus(tenants, "timeout")
}

func TestLoopingReporterIsToldOfItsHoldAndOnceOfTheHint(t *testing.T) {
	d := startDaemon(t)
	key := d.project("app", "halt")
	a, steps := d.connect(key, ""), 0
	retry := func() string {
		steps++
		return a.call("report_progress", object{
			"traceId": "t", "spanId": strconv.Itoa(steps), "type": "tool", "toolName": "build", "toolInputPreview": object{"target": "all"}, "toolOutputStatus": "error",
		})
	}
	for !strings.Contains(retry(), "halted") {
		if steps == 20 {
			t.Fatal("the loop was never halted")
		}
	}
	if status, answer := d.request(http.MethodPost, "/v1/interventions/resolve/"+a.begin("t"), key, `{"hint": "Clean first"}`); status != http.StatusOK {
		t.Fatal(status, answer)
	}
	for _, told := range []bool{true, false} {
		text := a.call("report_progress", object{"traceId": "t", "spanId": "think", "type": "system"})
		if strings.Contains(text, "Clean first") != told || strings.Contains(text, "halted") {
			t.Errorf("got %q, want the hint: %t", text, told)
		}
	}
}
