package fuzztest_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

const (
	ownerToken = "a-made-up-token-for-fuzzing-only"
	auditLog   = `{"id":"a","session_id":"s","ts":"2026-01-01T00:00:01Z","seq":1,"kind":"intent","actor":{"type":"user"},"payload":{"title":"go"}}`
	toolCall   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`
	forwarded  = `{"host":"h","machine":"m",`
)

// posts only grows at its end, since a kept input names one by its place.
var posts = []struct{ path, body string }{
	{"/api/import/mcp", `{"files":[{"name":"a.jsonl","content":"` + strings.ReplaceAll(auditLog, `"`, `\"`) + `"}]}`},
	{"/api/ingest", `{"raw":"Session: r\nUser: go\nCommand: curl https://example.com\nAssistant: done","adapter":"claude_code_transcript","dedupe":true}`},
	{"/v1/ingest", `{"spans":[{"traceId":"t","spanId":"a","type":"llm","model":"m","startedAt":"2026-01-01T00:00:01Z","durationMs":9,"inputTokens":9,"attributes":{"a":1}}],"sessionMeta":{"name":"n"}}`},
	{"/v1/ingest/end-session", `{"traceId":"t","status":"failure","errorMessage":"no","metadata":{"a":1}}`},
	{"/api/hooks/claude-code", `{"hook_event_name":"PostToolUse","session_id":"k","cwd":"/p","tool_name":"Bash","tool_use_id":"t","tool_input":{"command":"ls"},"tool_response":{"stdout":"a"}}`},
	{"/api/gateway/begin", `{"goal":"go","intent_title":"look"}`},
	{"/api/gateway/act", `{"op":"execution","action":"npm test","agent_id":"a","details":{"n":1},"usage":{"total_tokens":100},"verification":{"type":"test","result":"fail"}}`},
	{"/api/followup/generate", `{"session_id":"s","focus":"risk"}`},
	{"/api/sessions/s/forensic", `{"kind":"config_snapshot","source_label":"l","data":{"permissions":{"allow":["Bash"],"defaultMode":"plan"},"mcpServers":{"a":{"url":"https://example.com"}},"env":{"HTTPS_PROXY":"h"}}}`},
	{"/api/sessions/s/forensic", `{"attachments":[{"kind":"env_snapshot","data":"export ANTHROPIC_BASE_URL='https://example.com'\nA=1"}]}`},
	{"/api/sessions/s/forensic", `{"kind":"proxy_trace","data":{"log":{"entries":[{"startedDateTime":"2026-01-01T00:00:01Z","request":{"method":"POST","url":"https://example.com/v1","bodySize":9},"response":{"status":200}}]}}}`},
	{"/mcp", toolCall + `{"name":"list_runs","arguments":{"limit":5}}}`},
	{"/api/forward/live", forwarded + `"run":"r","serial":1,"since":0,"seq":1,"sentAt":1767225601000,"instances":[{"id":"a-1","type":"a","state":"idle","pid":1}],"summary":{},` +
		`"events":[{"seq":1,"type":"token_usage","instanceId":"a-1","timestamp":1767225601000,"data":{"inputTokens":9,"costUsd":0.5}}]}`},
	{"/api/forward/records", forwarded + `"stream":"r","after":{},"through":{"change":1},"changes":[{"record":{"kind":"model_call","id":"c","session":{"agent":"a","id":"f"},` +
		`"start":"2026-01-01T00:00:01Z","call":{"model":"m","tokens":{"input":9}}}},{"key":"7","record":{"kind":"tool_call","id":"t","session":{"agent":"a","id":"f"},"tool":{"input":"ls"},"span":{},"audit":{}}}]}`},
}

var reads = []string{
	"/api/instances", "/api/summary", "/api/hosts", "/api/history/usage", "/api/history/sessions", "/api/history/search", "/api/history/sessions/s/records", "/api/history/export",
	"/v1/analytics/overview", "/v1/analytics/sessions", "/v1/analytics/tools", "/v1/analytics/retention", "/v1/analytics/sessions/t/trace",
	"/api/sessions", "/api/sessions/s/trust", "/api/sessions/s/snapshot", "/api/sessions/s/evidence-graph", "/api/sessions/s/token-breakdown",
}

// A daemon is the address of a monitor of a pretend machine, that has taken each of posts.
type daemon string

func startDaemon(f *testing.F) daemon {
	cfg := amp.DefaultConfig()
	cfg.DataDir, cfg.Server.Token, cfg.Server.Port, cfg.Server.RateLimit = f.TempDir(), ownerToken, 0, 0
	cfg.Proxy.Enabled, cfg.Discovery.Enabled, cfg.Notify.Desktop = false, false, false
	m, err := amp.New(cfg, amp.WithHost(sim.NewMachine(f.TempDir()).Host()))
	if err != nil {
		f.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- m.Run(f.Context()) }()
	select {
	case <-m.Ready():
	case err := <-done:
		f.Fatal(err)
	}
	f.Cleanup(func() { <-done })
	d := daemon(m.Addr())
	for _, post := range posts {
		if status, answer, err := d.ask(f.Context(), http.MethodPost, post.path, []byte(post.body)); err != nil || status >= http.StatusBadRequest {
			f.Errorf("the seed for %s is answered %d: %s (%v)", post.path, status, answer, err)
		}
	}
	return d
}

func (d daemon) ask(ctx context.Context, method, target string, body []byte) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+string(d)+target, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + ownerToken}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

// wantAnswer fails if the daemon takes the blame for a request, or answers it by half.
func (d daemon) wantAnswer(t *testing.T, method, target string, body []byte) {
	t.Helper()
	status, answer, err := d.ask(t.Context(), method, target, body)
	isBroken := method == http.MethodGet && !strings.Contains(target, "/export") && !gjson.ValidBytes(answer)
	if err != nil || status >= http.StatusInternalServerError || isBroken {
		t.Fatalf("%s %s %s is answered %d: %.500s (%v)", method, target, body, status, answer, err)
	}
}

// No body is the daemon's fault, and none spoils a later read.
func FuzzRequestBody(f *testing.F) {
	for i, post := range posts {
		f.Add(uint8(i), []byte(post.body), []byte{0, 3, 13}, uint8(i))
	}
	d := startDaemon(f)
	f.Fuzz(func(t *testing.T, post uint8, body, edits []byte, read uint8) {
		d.wantAnswer(t, http.MethodPost, posts[int(post)%len(posts)].path, fuzztest.Spoil(body, edits))
		d.wantAnswer(t, http.MethodGet, reads[int(read)%len(reads)], nil)
	})
}

func FuzzQuery(f *testing.F) {
	for i := range reads {
		f.Add(uint8(i), "q=go&limit=5&since=7d&until=today&by=day&tz=UTC&page=2&pageSize=5&days=7&model=m")
		f.Add(uint8(i), "q=%22a%00+b*%22&page=9223372036854775807&pageSize=100&since=0000-01-01&until=9999-12-31&from=0000-01-01&to=9999-12-31&agent=%ff")
	}
	d := startDaemon(f)
	f.Fuzz(func(t *testing.T, read uint8, query string) {
		values, _ := url.ParseQuery(query)
		d.wantAnswer(t, http.MethodGet, reads[int(read)%len(reads)]+"?"+values.Encode(), nil)
	})
}
