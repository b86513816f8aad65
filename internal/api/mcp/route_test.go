package mcp_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
)

const listMessage = `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`

func TestRouteSaysWhyItRefuses(t *testing.T) {
	d := startDaemon(t)
	for _, c := range []struct {
		method, query, key, body string
		status                   int
		reason                   string
	}{
		{http.MethodPost, "", "", listMessage, 401, "amp token"},
		{http.MethodPost, "", "al_wrong", listMessage, 401, "amp token"},
		{http.MethodPost, "?tools=trace", d.token, listMessage, 400, "traces, amp, report"},
		{http.MethodPost, "?client=" + strings.Repeat("x", 129), d.token, listMessage, 400, "128 bytes"},
		{http.MethodPost, "", d.token, "{", 400, "malformed"},
		{http.MethodPost, "?tools=amp", d.token, `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "report_error"}}`, 200, "unknown tool"},
		{http.MethodGet, "", d.token, "", 405, "POST"},
		{http.MethodDelete, "", d.token, "", 405, "POST"},
	} {
		if status, answer := d.request(c.method, "/mcp"+c.query, c.key, c.body); status != c.status || !strings.Contains(answer, c.reason) {
			t.Errorf("%s %s %s: %d %s, want %d and %q", c.method, c.query, c.body, status, answer, c.status, c.reason)
		}
	}
}

func TestToolsArePickedByGroupOrName(t *testing.T) {
	d := startDaemon(t)
	var names []string
	for _, tool := range d.connect(d.token, "?tools=report,usage_report").tools() {
		names = append(names, tool.Name)
		if reads := tool.Name == "usage_report"; tool.Annotations.ReadOnlyHint != reads {
			t.Errorf("%s has readOnlyHint %t", tool.Name, !reads)
		}
	}
	if slices.Sort(names); strings.Join(names, " ") != "report_error report_progress report_result usage_report" {
		t.Errorf("offered %v", names)
	}
}

func TestDashboardResourceIsTheDaemonsAddress(t *testing.T) {
	d := startDaemon(t)
	for _, a := range []agent{d.connect(d.token, ""), bridgeTo(t, func() *daemon { return d })} {
		read, err := a.session.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "agentlens://dashboard"})
		d.check(err)
		if got := read.Contents[0]; got.Text != d.url+"/" || got.MIMEType != "text/plain" {
			t.Errorf("got %+v, want %s/", got, d.url)
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	d := startDaemon(t)
	a := d.connect(d.token, "")
	a.isRefused("usage_report", object{"groupBy": "day"}, `unknown argument "groupBy"`)
	a.isRefused("usage_report", object{"by": "hour"}, "by")
	a.isRefused("usage_report", object{"limit": 0}, "limit")
	a.isRefused("usage_report", object{"limit": 500}, "limit: maximum: 500 is greater than 200")
	a.isRefused("usage_report", object{"limit": "five"}, "limit")
	a.isRefused("usage_report", object{"since": "last spring"}, "since")
	a.isRefused("usage_report", object{"since": "today", "until": "yesterday"}, "is not before")
	a.isRefused("usage_report", object{"session": "nobody"}, "no such session")
	a.isRefused("search_history", nil, "query")
	a.isRefused("search_history", object{"query": " "}, "empty")
	a.isRefused("report_progress", object{"traceId": "t", "spanId": "s", "type": "llm", "inputTokens": -1}, "inputTokens")
	a.gets("usage_report", object{"since": nil}, "totals.requests", "0")
}

func TestOwnToolsTellOfAWatchedAgent(t *testing.T) {
	const secret = "sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789"
	d := startDaemon(t)
	a := d.connect(d.token, "")
	claude, err := claudesim.Start(d.machine, "/work/app")
	d.check(err)
	d.check(claude.Prompt("Mend the <parser> für mich with "+secret), claude.CallTool("make parser", event.Tokens{Input: 100, Output: 7}))

	a.awaitInstances(object{"state": "executing", "agent": "claude-code", "id": claude.SessionID()[:8]}, 1)
	a.gets("list_instances", nil, "instances.0.[project,totalTokens,toolCalls]", `["/work/app",107,1]`)
	a.gets("list_instances", object{"agent": "codex"}, "instances", "[]")
	a.gets("usage_report", object{"by": "project", "session": claude.SessionID()[:8] + "…"}, "rows.#.[key,totalTokens]", `[["/work/app",107]]`)
	a.gets("search_history", object{"query": "parser", "kind": "tool_call"}, "hits.#.session", `["`+claude.SessionID()+`"]`)
	a.gets("search_history", object{"query": secret}, "hits", "[]")
	if text := a.call("search_history", object{"query": "mend"}); !strings.Contains(text, "<parser> für mich") || strings.Contains(text, secret) {
		t.Errorf("want the prompt unescaped and without its key: %s", text)
	}
}

func TestUsageIsCutToItsLimitWithWholeTotals(t *testing.T) {
	d := startDaemon(t)
	a := d.connect(d.token, "")
	for tokens, model := range []string{"homemade-a", "homemade-b", "homemade-c"} {
		a.call("report_progress", object{"traceId": "t", "spanId": model, "type": "llm", "model": model, "inputTokens": tokens + 1})
	}
	a.gets("usage_report", object{"by": "model", "limit": 1}, "[rows.#.key,omittedRows,totals.totalTokens,totals.costUsd]", `[["homemade-c"],2,6,null]`)
}

func TestWithoutHistoryOnlyTheLiveToolsAnswer(t *testing.T) {
	d := startDaemon(t, func(cfg *amp.Config) { cfg.History.Enabled = false })
	a := d.connect(d.token, "")
	a.isRefused("usage_report", nil, "keeps no history")
	a.isRefused("list_runs", nil, "keeps no history")
	a.call("report_progress", object{"traceId": "t", "spanId": "s", "type": "system"})
	a.awaitInstances(nil, 1)
}

func TestRecordGroupIsOfferedOnlyOnRequest(t *testing.T) {
	d := startDaemon(t)
	offered := d.connect(d.token, "").tools()
	for _, tool := range offered {
		if strings.HasPrefix(tool.Name, "record_") {
			t.Errorf("%s is offered by default", tool.Name)
		}
	}
	if more := len(d.connect(d.token, "?tools="+everyGroup).tools()) - len(offered); more != 19 {
		t.Errorf("the default lacks %d tools, want the 19 of record", more)
	}
}
