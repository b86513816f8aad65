package amp_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// A keyHolder calls a running monitor with one key.
type keyHolder struct {
	*testing.T
	monitor     *amp.Monitor
	header, key string
}

// runForOwner starts a monitor with history.
func runForOwner(t *testing.T, cfg amp.Config) keyHolder {
	if cfg.DataDir == "" {
		cfg.DataDir = t.TempDir()
	}
	m := run(t, cfg, sim.NewMachine(t.TempDir()))
	return keyHolder{t, m, "Authorization", "Bearer " + must(datadir.Dir(cfg.DataDir).Token())(t)}
}

func (h keyHolder) with(header, key string) keyHolder { return keyHolder{h.T, h.monitor, header, key} }

func (h keyHolder) newProject(name, onLoop string) keyHolder {
	created := h.expect(http.StatusCreated, "POST /v1/projects", fmt.Sprintf(`{"name":%q,"onLoop":%q}`, name, onLoop))
	return h.with("X-API-Key", created.Get("apiKey").Str)
}

// send makes a request such as "GET /health". Of a stream it reads what comes at once.
func (h keyHolder) send(request, body string) (status int, answer string) {
	h.Helper()
	method, target, _ := strings.Cut(request, " ")
	ctx, cancel := context.WithCancel(patient(h.T))
	defer cancel()
	r := must(http.NewRequestWithContext(ctx, method, "http://"+h.monitor.Addr()+target, strings.NewReader(body)))(h.T)
	r.Header.Set(h.header, h.key)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	response, err := http.DefaultClient.Do(r)
	check(h.T, err)
	defer response.Body.Close()
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		defer time.AfterFunc(20*time.Millisecond, cancel).Stop()
	}
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (h keyHolder) expect(status int, request, body string) gjson.Result {
	h.Helper()
	got, answer := h.send(request, body)
	if got != status {
		h.Fatalf("%s answered %d, want %d: %s", request, got, status, answer)
	}
	return gjson.Parse(answer)
}

// reads checks what a gjson path picks from the answer to a GET.
func (h keyHolder) reads(target, path, want string) {
	h.Helper()
	if answer := h.expect(http.StatusOK, "GET "+target, ""); answer.Get(path).Raw != want {
		h.Errorf("%s of %s is %s, want %s\n%s", path, target, answer.Get(path).Raw, want, answer.Raw)
	}
}

// ingest returns the UUID of the first span's session.
func (h keyHolder) ingest(spans ...string) string {
	h.Helper()
	return h.expect(http.StatusAccepted, "POST /v1/ingest", `{"spans":[`+strings.Join(spans, ",")+`]}`).Get("sessionId").Str
}

// loopIn returns a tool's span three times over.
func loopIn(trace, tool string) (spans []string) {
	for i := range 3 {
		spans = append(spans, fmt.Sprintf(`{"traceId":%q,"spanId":"loop-%d","type":"tool","toolName":%q,"toolInputPreview":{"q":"x"}}`, trace, i, tool))
	}
	return spans
}

// sentTwice returns a span as AgentLens's SDK sends it: at its start, and at its end.
func sentTwice(trace, id, kind, name, ending string) []string {
	now := time.Now().UTC().Add(time.Millisecond).Format("2006-01-02T15:04:05.000Z")
	start := fmt.Sprintf(`{"traceId":%q,"spanId":%q,"type":%q,"name":%q,"startedAt":%q`, trace, id, kind, name, now)
	return []string{start + "}", fmt.Sprintf(`%s,"endedAt":%q,"durationMs":0,%s}`, start, now, ending)}
}

func TestProjectKeyIsShownOnceAndOpensNothingOnceRevoked(t *testing.T) {
	cfg := testConfig()
	cfg.DataDir, cfg.Server.MasterKey = t.TempDir(), "our master key"
	owner := runForOwner(t, cfg)
	master := owner.with("X-Master-Key", cfg.Server.MasterKey)

	created := master.expect(http.StatusCreated, "POST /v1/projects", `{"name":"shop"}`)
	key, path := created.Get("apiKey").Str, "/v1/projects/"+created.Get("id").Str
	if !regexp.MustCompile(`^al_[0-9a-f]{32}$`).MatchString(key) {
		t.Fatalf("created %s", created.Raw)
	}
	master.expect(http.StatusConflict, "POST /v1/projects", `{"name":"shop"}`)
	owner.reads("/v1/projects", "0.[name,description,apiKeyPrefix,isActive,onLoop,apiKey]", `["shop",null,"`+key[:12]+`",true,"notify"]`)
	for _, file := range must(filepath.Glob(filepath.Join(cfg.DataDir, "history.db*")))(t) {
		if strings.Contains(string(must(os.ReadFile(file))(t)), key) {
			t.Errorf("%s holds the key", file)
		}
	}
	master.expect(http.StatusOK, "PATCH "+path, `{"onLoop":"halt"}`)
	owner.reads("/v1/projects", "0.onLoop", `"halt"`)

	shop := owner.with("X-API-Key", key)
	shop.expect(http.StatusOK, "GET /health", "")
	owner.with("X-Other", "").expect(http.StatusAccepted, "POST /v1/ingest?apiKey="+key, `{"spans":[{"traceId":"t","spanId":"s","type":"system"}]}`)
	master.expect(http.StatusOK, "DELETE "+path, "")
	master.expect(http.StatusNotFound, "DELETE /v1/projects/nobody", "")
	shop.expect(http.StatusUnauthorized, "POST /v1/ingest", `{"spans":[]}`)
	owner.reads("/api/history/sessions", "sessions.#.id", `["t"]`)
}

func TestThereIsNoDefaultKey(t *testing.T) {
	owner := runForOwner(t, testConfig())
	shop := owner.newProject("shop", "")
	const published = "agentlens_master_dev_key"
	for _, c := range []struct{ request, header, key, want string }{
		{"POST /v1/projects", "X-Master-Key", published, "Invalid master key"},
		{"GET /v1/projects", "X-Master-Key", "", "Invalid master key"},
		{"GET /v1/projects", "X-Master-Key", shop.key, "Invalid master key"},
		{"POST /v1/ingest", "X-API-Key", "", "Missing X-API-Key header"},
		{"POST /v1/ingest", "X-API-Key", published, "Invalid API key"},
		{"GET /v1/interventions/t", "X-API-Key", shop.key[:12], "Invalid API key"},
	} {
		got := owner.with(c.header, c.key).expect(http.StatusUnauthorized, c.request, "{}").Raw
		if want := `{"statusCode":401,"message":"` + c.want + `","error":"Unauthorized"}`; strings.TrimSpace(got) != want {
			t.Errorf("%s with %q: %s", c.request, c.key, got)
		}
	}
}

func TestSDKsBatchesCountOnceInAnyOrderLiveAndStored(t *testing.T) {
	owner := runForOwner(t, testConfig())
	shop := owner.newProject("shop", "")
	usage := `"status":"ok","model":"gpt-4o","provider":"openai","inputTokens":1000,"outputTokens":"100"`
	// Both traces use the same span ids.
	first, second := sentTwice("a", "1", "llm", "chat", usage), sentTwice("b", "1", "llm", "chat", usage)
	tool := sentTwice("a", "2", "tool", "search", `"status":"ok","toolName":"search","toolOutputStatus":"pending","toolInputPreview":{"q":1}`)
	good := sentTwice("a", "3", "system", "trace.success", `"status":"success"`)
	bad := sentTwice("b", "3", "system", "trace.failure", `"status":"failure","attributes":{"errorMessage":"no stock"}`)

	shop.ingest(first[0], second[1], good[0])
	shop.reads("/v1/analytics/sessions", `[data.#(traceId=="a").status,data.#(traceId=="b").status]`, `["success","active"]`)
	for range 2 {
		shop.ingest(second[0], first[1], tool[0], tool[1], good[1], bad[0], bad[1], first[0])
	}
	const figures = ".[status,totalInputTokens,totalOutputTokens,totalCostUsd,toolCallsCount]"
	shop.reads("/v1/analytics/sessions", `data.#(traceId=="a")`+figures, `["success",1000,100,0.0035,1]`)
	shop.reads("/v1/analytics/sessions", `data.#(traceId=="b")`+figures, `["failure",1000,100,0.0035,0]`)
	owner.reads("/api/history/usage", "totals.[requests,totalTokens]", "[2,2200]")
	var live int64
	for _, e := range owner.monitor.Bus().Recent(bus.Filter{Types: []event.Type{event.TypeTokenUsage}}, 0) {
		live += e.Data.(event.TokenUsage).TotalTokens
	}
	if completions := owner.monitor.Bus().Recent(bus.Filter{Types: []event.Type{event.TypeCompleted}}, 0); live != 2200 || len(completions) != 1 {
		t.Errorf("the feed had %d tokens and %d completions", live, len(completions))
	}
}

func TestToolCallsThatTheSDKsWrappersLeavePendingCanLoopAndAreNoSuccesses(t *testing.T) {
	shop := runForOwner(t, testConfig()).newProject("shop", "halt")
	for i := range 3 {
		shop.reads("/v1/interventions/t", "status", `"none"`)
		shop.ingest(append(sentTwice("t", fmt.Sprint("call-", i), "llm", "chat", `"status":"ok","inputTokens":5`),
			sentTwice("t", fmt.Sprint("tool-", i), "tool", "search", `"status":"ok","toolName":"search","toolOutputStatus":"pending","toolInputPreview":{"q":1}`)...)...)
	}
	shop.reads("/v1/interventions/t", "status", `"pending"`)
	shop.reads("/v1/analytics/tools", "0.[totalCalls,successRate,errorRate,retryRate]", "[3,0,0,100]")
}

func TestSDKsWholeBacklogIsTakenInOneRequest(t *testing.T) {
	owner := runForOwner(t, testConfig())
	spans := make([]string, 10_000)
	for i := range spans {
		spans[i] = fmt.Sprintf(`{"traceId":"t%d","spanId":"%036d","type":"llm","model":"gpt-4o","inputTokens":1,"startedAt":"2026-01-01T00:00:00.000Z"}`, i%7, i)
	}
	owner.ingest(spans...)
	owner.reads("/api/history/usage", "totals.inputTokens", "10000")
}

func TestPersonalDataReachesNeitherTheDiskNorTheFeed(t *testing.T) {
	cfg := testConfig()
	cfg.DataDir = t.TempDir()
	owner := runForOwner(t, cfg)
	const personal = `{"task":"ada@example.org 078-05-1120 /home/lovelace/x api_documentation"}`
	owner.expect(http.StatusAccepted, "POST /v1/ingest", `{"sessionMeta":`+personal+`,"spans":[{"traceId":"t","spanId":"s","type":"tool","toolName":"mail",
		"status":"error","attributes":`+personal+`,"toolInputPreview":`+personal+`,"toolOutputPreview":`+personal+`}]}`)
	owner.expect(http.StatusOK, "POST /v1/ingest/end-session", `{"traceId":"t","status":"failure","errorMessage":"ada@example.org","metadata":`+personal+`}`)

	_, seen := owner.send("GET /api/events?since=0", "")
	seen += fmt.Sprint(owner.monitor.Bus().Recent(bus.Filter{}, 0))
	for _, file := range must(filepath.Glob(filepath.Join(cfg.DataDir, "history.db*")))(t) {
		seen += string(must(os.ReadFile(file))(t))
	}
	if found := regexp.MustCompile(`ada@|05-1120|lovelace`).FindString(seen); found != "" || !strings.Contains(seen, "[PATH_REDACTED] api_documentation") {
		t.Errorf("found %q, or lost the harmless text", found)
	}
}

func TestSessionIsEndedByEitherID(t *testing.T) {
	owner := runForOwner(t, testConfig())
	shop := owner.newProject("shop", "")
	id := shop.ingest(`{"traceId":"job-12","spanId":"s","type":"system"}`)
	const end = "POST /v1/ingest/end-session"
	shop.expect(http.StatusNotFound, end, `{"traceId":"job-1","status":"success"}`)
	shop.expect(http.StatusBadRequest, end, `{"traceId":"job-1","status":"done"}`)
	shop.expect(http.StatusBadRequest, end, `{"sessionId":"job-12","status":"success"}`)
	shop.expect(http.StatusBadRequest, end, `{"sessionId":"`+id+`","traceId":"other","status":"success"}`)
	shop.reads("/v1/analytics/sessions", "data.#.status", `["active"]`)

	if got := shop.expect(http.StatusOK, end, `{"traceId":"job-12","status":"failure"}`).Get("[status,sessionId]").Raw; got != `["ok","`+id+`"]` {
		t.Errorf("the answer is %s", got)
	}
	shop.reads("/v1/analytics/sessions", "data.#.status", `["failure"]`)
	owner.expect(http.StatusOK, end, `{"sessionId":"`+id+`","status":"timeout"}`)
	shop.reads("/v1/analytics/sessions", "data.#.status", `["timeout"]`)
}

func TestLoopHaltsOnlyWhereAskedAndItsHintIsGivenOnce(t *testing.T) {
	owner := runForOwner(t, testConfig())
	for _, base := range []string{"/v1/interventions/", "/v1/ingest/interventions/"} {
		strict, lenient := owner.newProject("strict"+base, "halt"), owner.newProject("lenient"+base, "")
		poll, spans := base+"jobs%2F1", loopIn("jobs/1", "search")
		strict.reads(poll, "[status,hint,sessionId]", `["none",null,null]`)

		lenient.reads(poll, "[status,hint,sessionId]", `["none",null,"`+lenient.ingest(spans...)+`"]`)
		lenient.reads("/v1/analytics/sessions", "data.#.loopDetected", "[true]")

		id := strict.ingest(spans...)
		strict.expect(http.StatusBadRequest, "POST "+base+"resolve/"+id, `{"hint":" "}`)
		strict.expect(http.StatusNotFound, "POST "+base+"resolve/"+id[:8], `{"hint":"x"}`)
		strict.reads(poll, "[status,hint,sessionId]", `["pending",null,"`+id+`"]`)

		strict.expect(http.StatusOK, "POST "+base+"resolve/"+id, `{"hint":"try \"b\""}`)
		strict.expect(http.StatusMethodNotAllowed, "HEAD "+poll, "")
		owner.reads(poll, "status", `"none"`)
		owner.reads(base+id, "status", `"resolved"`)
		strict.reads(poll, "[status,hint]", `["resolved","try \"b\""]`)
		strict.ingest(spans...)
		strict.reads(poll, "[status,hint]", `["resolved",null]`)

		strict.ingest(loopIn("second", "search")...)
		strict.expect(http.StatusOK, "POST "+base+"resolve/second", `{"resume":true}`)
		strict.reads(base+"second", "[status,hint]", `["resolved",null]`)
	}
}

func TestAnyTraceIDCanBeNamedInAPath(t *testing.T) {
	owner := runForOwner(t, testConfig())
	for _, id := range []string{"jobs/1", "jobs%2F1", "jobs/1/stats", "a/../b", "..", "é #?%+", "a,b", "$(date); x@y"} {
		owner.ingest(fmt.Sprintf(`{"traceId":%q,"spanId":"1","type":"system"}`, id))
		escaped, quoted := url.PathEscape(id), strconv.Quote(id)
		instance := owner.expect(http.StatusOK, "GET /api/instances", "").Get("#(sessionId==" + quoted + ").id").Str
		if !regexp.MustCompile(`^trace-[\w.%+]+$`).MatchString(instance) {
			t.Errorf("the instance %q would not stay one word in a filter or a shell", instance)
		}
		live := "/api/instances/" + url.PathEscape(instance)
		owner.reads(live, "sessionId", quoted)
		owner.reads("/api/history/sessions/"+escaped, "id", quoted)
		owner.reads("/v1/analytics/sessions/"+escaped+"/trace", "#.spanId", `["1"]`)
		owner.reads("/v1/interventions/"+escaped, "status", `"none"`)
		owner.expect(http.StatusOK, "POST "+live+"/halt", "")
		owner.reads("/v1/interventions/"+escaped, "status", `"pending"`)
		owner.expect(http.StatusOK, "POST /v1/interventions/resolve/"+escaped, `{"hint":"go on"}`)
		owner.reads("/v1/interventions/"+escaped, "hint", `"go on"`)
	}
}

func TestWithoutHistoryTheOwnersSpansAreStillShown(t *testing.T) {
	cfg := testConfig()
	cfg.History.Enabled = false
	owner := runForOwner(t, cfg)
	owner.ingest(`{"traceId":"t","spanId":"s","type":"llm","inputTokens":3}`)
	owner.reads("/api/instances", "#.stats.totalTokens", "[3]")
	owner.reads("/v1/interventions/t", "status", `"none"`)
	owner.expect(http.StatusServiceUnavailable, "GET /v1/projects", "")
	owner.expect(http.StatusServiceUnavailable, "POST /v1/ingest/end-session", `{"traceId":"t","status":"success"}`)
}

func TestExtraListenersServeTheAPIAndTheProxy(t *testing.T) {
	var ports [2]string
	var taken [2]net.Listener
	for i := range ports {
		taken[i] = must(net.Listen("tcp", "127.0.0.1:0"))(t)
		ports[i] = strconv.Itoa(taken[i].Addr().(*net.TCPAddr).Port)
	}
	cfg := testConfig()
	cfg.Server.ExtraListeners = []string{ports[0], "proxy:" + ports[1]}
	for _, l := range taken {
		err := must(amp.New(cfg, amp.WithHost(sim.NewMachine(t.TempDir()).Host())))(t).Run(patient(t))
		if err == nil || !strings.Contains(err.Error(), "server.extraListeners") {
			t.Fatalf("Run = %v", err)
		}
		check(t, l.Close())
	}

	owner := runForOwner(t, cfg)
	owner.reads("/health", "service", `"amp"`)
	for i, service := range []string{"agentlens-api", "agentlens-proxy"} {
		response, err := http.Get("http://localhost:" + ports[i] + "/health")
		check(t, err)
		health := gjson.ParseBytes(must(io.ReadAll(response.Body))(t))
		check(t, response.Body.Close())
		if health.Get("service").Str != service || i == 0 && health.Get("timestamp").Time().IsZero() {
			t.Errorf("health = %s", health.Raw)
		}
	}
	for _, entries := range [][]string{{"localhost:9471"}, {"proxy:0"}, {"70000"}, {"9471", "proxy:9471"}} {
		if cfg.Server.ExtraListeners = entries; cfg.Validate() == nil {
			t.Errorf("%q is accepted", entries)
		}
	}
}
