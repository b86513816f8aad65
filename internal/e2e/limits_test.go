//go:build agents && linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

var slowLimits = flag.Bool("slow-limits", false, "also try the limits that take minutes to reach")

const (
	kib = 1 << 10
	mib = 1 << 20
	// memoryCap bounds the daemon's writable memory. Past it Go's runtime ends the process.
	memoryCap = 1536 * mib
)

// A capped daemon runs under memoryCap, and is asked with the owner's token.
type capped struct{ *node }

// underCap runs test isolated, and fails if the daemon does not outlast it.
func underCap(t *testing.T, test func(c capped)) {
	isolated(t, func(m *machine) {
		m.Setenv("AMP_SERVER_TOKEN", teamToken)
		m.Setenv("AMP_DISCOVERY_ENABLED", "false")
		m.Setenv("AMP_PROXY_UPSTREAMS_ANTHROPIC", m.providerURL)
		m.Setenv("AMP_AUDIT_SESSIONSDIR", m.home+"/logs")
		m.Setenv("AMP_TRACES_DIRS", m.home+"/spans")
		c := capped{&node{m: m, name: "amp", port: 9527, key: teamToken}}
		c.daemon = m.start("prlimit", fmt.Sprint("--data=", memoryCap), *ampPath)
		c.call(http.MethodGet, "/api/history/sessions", "")
		test(c)
		c.get("/health")
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.daemon.pid()))
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		c.end(syscall.SIGKILL)
		used := c.daemon.cmd.ProcessState
		m.Logf("the daemon took %s KiB at most, and %s of CPU", strings.Fields(peak)[0], used.UserTime()+used.SystemTime())
	})
}

// slow skips a test unless -slow-limits is given.
func slow(t *testing.T) {
	if *ampPath == "" && !*slowLimits {
		t.Skip("needs -slow-limits")
	}
}

// send posts body, or with none gets. It states no length, so that amp has to count.
func (c capped) send(path, body string, headers ...string) (status int, answer string) {
	c.m.Helper()
	method, content := http.MethodGet, io.Reader(nil)
	if body != "" {
		method, content = http.MethodPost, io.MultiReader(strings.NewReader(body))
	}
	r, err := http.NewRequestWithContext(c.m.Context(), method, c.url()+path, content)
	c.m.check(err)
	headers = append([]string{"Authorization", "Bearer " + c.key, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if method == http.MethodGet {
		r.Header.Del("Accept")
	}
	response, err := http.DefaultClient.Do(r)
	c.m.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.m.check(err)
	return response.StatusCode, string(text)
}

func (c capped) post(path, body string, headers ...string) gjson.Result {
	c.m.Helper()
	status, answer := c.send(path, body, headers...)
	if status/100 != 2 {
		c.m.Fatalf("%.80s answered %d %.300s", path, status, answer)
	}
	return gjson.Parse(answer)
}

func (c capped) get(path string) gjson.Result {
	c.m.Helper()
	return c.post(path, "")
}

// refuses wants a status, and an answer that names the cause.
func (c capped) refuses(path, body string, status int, cause string, headers ...string) {
	c.m.Helper()
	if got, answer := c.send(path, body, headers...); got != status || !strings.Contains(answer, cause) {
		c.m.Errorf("%.80s answered %.60q with %d %.300s, want %d and %q", path, body, got, answer, status, cause)
	}
}

func letters(n int) string { return strings.Repeat("x", n) }

// words are n characters that no redaction takes for a secret.
func words(n int) string { return strings.Repeat("word ", n/5+1)[:n-1] + "." }

func padded(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

func nested(depth int) string { return strings.Repeat("[", depth) + "7" + strings.Repeat("]", depth) }

// numbered joins n copies of text, with the copy's number for each #.
func numbered(n int, text, between string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return strings.Join(copies, between)
}

func empties(n int) string { return strings.Repeat("{},", n-1) + "{}" }

func zipped(text string) string {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(packer, text) // A buffer takes all.
	_ = packer.Close()
	return packed.String()
}

func jsonText(text string) string {
	return `"` + strings.NewReplacer(`"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

func auditLine(session, id, payload string) string {
	return `{"id":"` + id + `","session_id":"` + session + `","ts":"2026-01-01T00:00:00Z","kind":"decision","payload":` + payload + "}\n"
}

func importOf(log string) string { return `{"files":[{"content":` + jsonText(log) + `}]}` }

func rawOf(log string) string {
	return `{"adapter":"claude_code_transcript","raw":` + jsonText(log) + `}`
}

func batchOf(fields string) string {
	return `{"spans":[{"traceId":"t","spanId":"s","type":"llm",` + fields + `}]}`
}

func otlpOf(fields string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"5b8efff798038103d269b633813fc60c","spanId":"eee19b7ec3c1b174",` +
		`"startTimeUnixNano":"1790000000000000000",` + fields + `}]}]}]}`
}

const (
	attachRoute = "/api/sessions/log/forensic"
	liveHead    = `{"host":"h","machine":"m","run":"r","sentAt":1790000000000`
	recordsHead = `{"host":"h","machine":"m","stream":"s"`
)

func TestLimitsOfBodiesHoldToTheByte(t *testing.T) {
	underCap(t, func(c capped) {
		c.post("/api/import/mcp", importOf(auditLine("log", "1", "{}")))
		for _, route := range []struct {
			path, body string
			limit      int
			takesGzip  bool
		}{
			{"/v1/projects", `{"name":"shop"}`, mib, false},
			{"/api/history/prune", `{"before":"1000d","dryRun":true}`, mib, false},
			{"/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping"}`, 4 * mib, false},
			{"/v1/traces", otlpOf(`"name":"a"`), 16 * mib, true},
			{"/v1/logs", `{}`, 16 * mib, true},
			{"/api/forward/records", recordsHead + "}", 16 * mib, true},
			{"/api/forward/live", liveHead + "}", 16 * mib, true},
			{"/v1/ingest", batchOf(`"name":"a"`), 32 * mib, true},
			{"/api/hooks/other", `{"hook_event_name":"Stop"}`, 64 * mib, false},
			{attachRoute, `{"kind":"env_snapshot","data":"A=1"}`, 64 * mib, false},
			{"/api/ingest", rawOf("User: hello"), 128 * mib, false},
		} {
			past, limit := padded(route.body, route.limit+1), fmt.Sprint(route.limit)
			c.post(route.path, past[:route.limit])
			c.refuses(route.path, past, http.StatusRequestEntityTooLarge, limit)
			if route.takesGzip {
				c.refuses(route.path, zipped(past), http.StatusRequestEntityTooLarge, limit, "Content-Encoding", "gzip")
			}
		}
		c.post("/v1/projects", zipped(padded(`{"name":"cart"}`, mib)), "Content-Encoding", "gzip")
		c.refuses("/v1/projects", zipped(padded(`{"name":"till"}`, mib+1)), http.StatusRequestEntityTooLarge, fmt.Sprint(mib), "Content-Encoding", "gzip")
	})
}

// Each body is within its limit in bytes, and would take gigabytes if it were decoded.
func TestLimitsOfListsHoldBeforeDecoding(t *testing.T) {
	underCap(t, func(c capped) {
		const tooLarge = http.StatusRequestEntityTooLarge
		c.post("/api/import/mcp", importOf(auditLine("log", "1", "{}")))
		many := empties(5_000_000)
		c.refuses("/api/forward/live", liveHead+`,"instances":[`+many+`]}`, tooLarge, "200000")
		c.refuses("/api/forward/live", liveHead+`,"events":[`+empties(200_001)+`]}`, tooLarge, "200000")
		c.refuses("/api/forward/live", liveHead+`,"instances":[`+empties(200_000)+`]}`, 400, "1000 instances")
		c.refuses("/api/forward/records", recordsHead+`,"changes":[{"record":{"span":{"events":[`+empties(2_000_000)+`]}}}]}`, tooLarge, "2000000")
		c.refuses("/v1/traces", otlpOf(`"events":[`+empties(1_000_000-2)+`]`), tooLarge, "1000000")
		c.refuses("/api/import/mcp", `{"files":[`+empties(2_000_001)+`]}`, tooLarge, "2000000")
		c.refuses(attachRoute, `{"attachments":[`+empties(2_000_001)+`]}`, tooLarge, "2000000")
		c.refuses(attachRoute, `{"kind":"config_snapshot","data":`+jsonText(`{"a":[`+empties(2_000_001)+`]}`)+`}`, 400, "2000000")
		c.refuses("/api/ingest", rawOf("User: a"+strings.Repeat("\n", 2_000_000)+"a"), 400, "2000000 lines")
		c.refuses("/api/ingest", `{"adapter":"codex_jsonl","raw":`+jsonText(`{"a":[`+empties(2_000_001)+`]}`)+`}`, 400, "2000000")
		c.refuses("/api/ingest", rawOf(strings.Repeat("User: a\n", 100_001)), 400, "100000 items")
		c.refuses("/v1/ingest", `{"spans":[`+many+`]}`, 400, "50000")
	})
}

func TestLimitsOfValuesHoldAtTheirEdges(t *testing.T) {
	underCap(t, func(c capped) {
		c.post("/api/import/mcp", importOf(auditLine("log", "1", "{}")))
		c.post("/api/hooks/other", `{"hook_event_name":"UserPromptSubmit","session_id":"hinted","prompt":"go"}`)
		usage := func(fields string) string { return `{"op":"tool","action":"a","usage":{` + fields + `}}` }
		// In a path and a body, $ stands for what value gives at the limit, and then one past it.
		number := func(n int) string { return fmt.Sprint(n) }
		for _, edge := range []struct {
			path, body string
			value      func(int) string
			limit      int
			cause      string
		}{
			{"/api/instances/other-hinted/events?type=$", "", func(n int) string { return numbered(n, "message", ",") }, 256, "256"},
			{"/api/instances/other-hinted/steer", `{"hint":"$"}`, letters, 8192, "8192"},
			{"/api/history/search?q=$", "", letters, 4096, "4096"},
			{"/api/history/usage?limit=$", "", number, 10_000, "10000"},
			{"/api/history/sessions?limit=$", "", number, 1000, "1000"},
			{"/api/history/sessions/log/records?limit=$", "", number, 1000, "1000"},
			{"/api/history/search?q=a&limit=$", "", number, 1000, "1000"},
			{"/api/sessions?limit=$", "", number, 10_000, "10000"},
			{"/v1/analytics/sessions?pageSize=$", "", number, 1000, "1000"},
			{"/v1/analytics/sessions?page=$", "", number, 1_000_000_000, "1000000000"},
			{"/v1/analytics/retention?days=$", "", number, 3660, "3660"},
			{"/v1/analytics/sessions?pageSize=$", "", func(n int) string { return strings.Repeat("0", n-1) + "1" }, 256, "256"},
			{"/api/hooks/$", `{}`, letters, 64, "64"},
			{"/api/hooks/other", `{"session_id":"$"}`, letters, 256, "Invalid payload"},
			{"/api/hooks/other", `{"a":$}`, nested, 10_000 - 1, "Invalid payload"},
			{"/v1/ingest", batchOf(`"attributes":{"a":$}`), nested, 100 - 4, "100"},
			{"/v1/ingest", `{"spans":[{"traceId":"$","spanId":"s","type":"llm"}]}`, letters, 128, "128"},
			{"/v1/ingest", batchOf(`"inputTokens":$`), number, 10_000_000_000, "10000000000"},
			{"/v1/ingest", batchOf(`"durationMs":$`), number, 365 * 24 * 3600 * 1000, "a year"},
			{"/v1/projects", `{"name":"$"}`, letters, 255, "255"},
			{"/v1/projects", `{"name":"shop","description":"$"}`, letters, 500, "500"},
			{"/api/gateway/act", `{"op":"tool","action":"a","details":{"a":$}}`, nested, 64 - 2, "64"},
			{"/api/gateway/act", `{"op":"tool","action":"a","agent_id":"$"}`, letters, 128, "128"},
			{"/api/gateway/act", usage(`"prompt_tokens":$`), number, 10_000_000_000, "prompt_tokens"},
			{"/api/gateway/act", usage(`"estimated_cost_usd":$`), number, 1_000_000, "estimated_cost_usd"},
			{"/api/gateway/act", `{"op":"network_egress","network_egress":{"endpoint":"a.test","bytes_out":$}}`, number, 10_000_000_000_000, "bytes_out"},
			{"/api/import/mcp", `{"files":[$]}`, func(n int) string {
				return numbered(n, `{"content":`+jsonText(auditLine("files", "#", "{}"))+`}`, ",")
			}, 1000, "1000"},
			{"/api/import/mcp", importOf(auditLine("ids", "$", "{}")), letters, 1024, "1024"},
			{"/api/import/mcp", importOf(auditLine("bad", "1", "{}") + "$"), func(n int) string { return strings.Repeat(`x\n`, n) }, 10_000, "10000"},
			{attachRoute, `{"attachments":[$]}`, func(n int) string { return numbered(n, `{"kind":"env_snapshot","source_label":"#","data":"A=1"}`, ",") }, 100, "100"},
			{"/api/forward/live", `{"host":"$","machine":"m","run":"r","sentAt":1}`, letters, 128, "128"},
			{"/api/forward/live", liveHead + `,"instances":[$]}`, func(n int) string { return numbered(n, `{"id":"#","state":"idle"}`, ",") }, 1000, "1000"},
		} {
			at, past := strings.NewReplacer("$", edge.value(edge.limit)), strings.NewReplacer("$", edge.value(edge.limit+1))
			if status, answer := c.send(at.Replace(edge.path), at.Replace(edge.body)); status/100 != 2 {
				c.m.Errorf("%s %.80s at %d: %d %.300s", edge.path, edge.body, edge.limit, status, answer)
			}
			c.refuses(past.Replace(edge.path), past.Replace(edge.body), http.StatusBadRequest, edge.cause)
		}
		c.refuses(attachRoute, `{"kind":"env_snapshot","source_label":"one more","data":"A=1"}`, http.StatusBadRequest, "100 attachments")
		for range 16 - 1 {
			c.post("/api/instances/other-hinted/steer", `{"hint":"again"}`)
		}
		c.refuses("/api/instances/other-hinted/steer", `{"hint":"again"}`, http.StatusBadRequest, "16")
		c.post("/api/gateway/act", padded(`{"op":"tool","action":"a"}`, mib))
		c.refuses("/api/gateway/act", padded(`{"op":"tool","action":"a"}`, mib+1), http.StatusRequestEntityTooLarge, "limit")
		c.post("/api/gateway/begin", `{"goal":"g"}`, "X-Amp-Client", letters(128))
		c.refuses("/api/gateway/begin", `{"goal":"g"}`, http.StatusBadRequest, "128", "X-Amp-Client", letters(129))

		proxy := capped{&node{m: c.m, port: 9528, key: "made-up"}}
		const question = `{"model":"m","max_tokens":1,"messages":[{"role":"user","content":"hi"}]}`
		proxy.post("/anthropic/v1/messages", question, "X-AgentLens-Trace-Id", letters(128))
		proxy.refuses("/anthropic/v1/messages", question, http.StatusBadRequest, "128", "X-AgentLens-Trace-Id", letters(129))
		change := func(key, agentBytes int) string {
			return fmt.Sprintf(`{"key":"%d","record":{"kind":"prompt","text":"hi","session":{"id":"s","agent":"%s"}}}`, key, letters(agentBytes))
		}
		receipt := c.post("/api/forward/records", recordsHead+`,"through":{"change":2},"changes":[`+change(1, 128)+","+change(2, 129)+`]}`)
		equal(c.m, "records left out for their agent's type", receipt.Get("refused").Int(), 1)

		// Go's server reads 4 KiB past its limit on headers before it refuses.
		for port, limit := range map[int]int{9527: 64 * kib, 9528: mib} {
			listener := capped{&node{m: c.m, port: port, key: c.key}}
			listener.post("/health", "", "Cookie", letters(limit-kib))
			listener.refuses("/health", "", http.StatusRequestHeaderFieldsTooLarge, "", "Cookie", letters(limit+8*kib))
		}
	})
}
