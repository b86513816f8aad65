package amp_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

func TestLoopingTraceIsHeldAtTheProxyAndSteeredOnce(t *testing.T) {
	received, calls := make(chan string, 8), new(atomic.Int64)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- fmt.Sprint(r.Header, string(body))
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"id":"gen-%d","model":"m","choices":[{"message":{"content":"ok"},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":10,"completion_tokens":4}}`, calls.Add(1))
	}))
	defer provider.Close()
	cfg := testConfig()
	cfg.DataDir, cfg.Server.MasterKey, cfg.Proxy.Upstreams["openrouter"] = t.TempDir(), "a made-up master key", provider.URL
	m := run(t, cfg, sim.NewMachine(t.TempDir()))
	ctx := patient(t)
	send := func(method, url, body string, header ...string) (int, gjson.Result) {
		request, _ := http.NewRequestWithContext(ctx, method, "http://"+url, strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		for i := 0; i < len(header); i += 2 {
			request.Header.Set(header[i], header[i+1])
		}
		response, err := provider.Client().Do(request)
		if err != nil {
			t.Error(err)
			return 0, gjson.Result{}
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, gjson.ParseBytes(answer)
	}
	newKey := func(name string) string {
		_, project := send("POST", m.Addr()+"/v1/projects", `{"name":"`+name+`","onLoop":"halt"}`, "X-Master-Key", cfg.Server.MasterKey)
		return project.Get("apiKey").Str
	}
	ours, theirs := newKey("ours"), newKey("theirs")
	api := func(method, path, body string) gjson.Result {
		status, answer := send(method, m.Addr()+path, body, "X-API-Key", ours)
		if status >= http.StatusBadRequest {
			t.Fatalf("%s: %d %s", path, status, answer)
		}
		return answer
	}
	ask := func(key string) int {
		status, _ := send("POST", m.ProxyAddr()+"/v1/chat/completions", `{"model":"m","messages":[{"role":"user","content":"build it"}]}`,
			"X-AgentLens-Trace-Id", "t", "X-AgentLens-Api-Key", key, "X-AgentLens-Provider", "openrouter")
		return status
	}
	feed := m.Bus().Subscribe(bus.Filter{Types: []event.Type{event.TypeTokenUsage}})
	defer feed.Close()

	if status := ask("al_wrong"); status != http.StatusUnauthorized {
		t.Fatalf("with a wrong key: %d", status)
	}
	ask(ours)
	if got := <-received; strings.Contains(strings.ToLower(got), "agentlens") {
		t.Errorf("the provider received %s", got)
	}
	id := must(feed.Next(ctx))(t).InstanceID
	spans := `{"traceId":"t","spanId":"llm","type":"llm","model":"m","inputTokens":10,"outputTokens":4}`
	for i := range 3 {
		spans += fmt.Sprintf(`,{"traceId":"t","spanId":"%d","type":"tool","toolName":"build","toolInputPreview":{"target":"all"}}`, i)
	}
	session := api("POST", "/v1/ingest", `{"spans":[`+spans+`]}`).Get("sessionId").Str
	if got := api("GET", "/v1/interventions/t", ""); got.Get("status").Str != "pending" {
		t.Fatalf("intervention = %s", got)
	}
	if got := m.Snapshot().Instances[0]; got.ID != id || got.Reason != event.ReasonHalted || got.Stats.TotalTokens != 14 {
		t.Errorf("instance = %+v", got)
	}

	const hint = "there is no Makefile"
	answered := make(chan int)
	go func() { answered <- ask(ours) }()
	ask(theirs) // the same trace id, and not held
	<-received
	api("POST", "/v1/interventions/resolve/"+session, `{"hint":"`+hint+`"}`)
	api("GET", "/v1/interventions/t", "") // which leaves the hint to the proxy
	<-answered
	ask(ours)
	for range 2 { // It stays in the conversation.
		if got := <-received; strings.Count(got, hint) != 1 {
			t.Errorf("the provider received %s", got)
		}
	}
	if got := api("GET", "/v1/interventions/t", ""); got.Get("status").Str != "resolved" || got.Get("hint").Str != "" {
		t.Errorf("intervention = %s", got)
	}
	for stored := int64(0); stored != 3*4; {
		if stored = api("GET", "/v1/analytics/sessions", "").Get("data.0.totalOutputTokens").Int(); stored > 3*4 {
			t.Fatalf("history has %d output tokens of three calls", stored)
		}
	}
}
