//go:build !race

package compat_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/compat"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
	"github.com/agent-monitor-proxy/amp/internal/runs"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
	"github.com/agent-monitor-proxy/amp/internal/sim/codexsim"
)

// ownPrices keep the stored costs apart from changes to the built-in table.
const ownPrices = `claude-sonnet-4-5-20250929: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 4, cacheWrite1h: 6}
gpt-5.5: {input: 2, output: 10, cacheRead: 0.2}
`

const importedLog = `{"id":"e1","session_id":"imported","seq":1,"ts":"2026-03-01T09:00:00Z","kind":"session_start","actor":{"type":"agent"},"payload":{"goal":"Pack the crate"}}
{"id":"e2","session_id":"imported","seq":2,"ts":"2026-03-01T09:05:00Z","kind":"session_end","actor":{"type":"agent"},"payload":{"outcome":"completed"}}
`

// writeRelease has this version store a little of everything. It works by
// relative paths, so that no folder of the machine is stored.
func writeRelease(t *testing.T, stored string) {
	server := must(pgtest.Launch())(t)
	defer server.Close()
	work := t.TempDir()
	t.Chdir(work)
	check(t, os.WriteFile(pricesFile, []byte(ownPrices), 0o600))
	doomed := writeTranscripts(t)

	writeStore(t, "sqlite", "", doomed)
	checkEveryTableHasRows(t, filepath.Join("sqlite", "data", "history.db"))
	url := server.Database(t)
	writeStore(t, "postgres", url, doomed)
	check(t, os.WriteFile(filepath.Join("postgres", dumpFile), server.Dump(t, url), 0o600))

	check(t, filepath.WalkDir(".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if filepath.Ext(file) == ".lock" {
			return os.Remove(file)
		}
		for _, folder := range []string{filepath.Dir(work), stored, must(os.UserHomeDir())(t) + "/"} {
			if bytes.Contains(must(os.ReadFile(file))(t), []byte(folder)) {
				return fmt.Errorf("%s names %s", file, folder)
			}
		}
		return nil
	}))
	folder := filepath.Join(stored, compat.Release())
	check(t, os.RemoveAll(folder), os.CopyFS(folder, os.DirFS(".")))
}

// writeTranscripts returns the id of a session that is there to be pruned.
func writeTranscripts(t *testing.T) (doomed string) {
	machine := sim.NewMachine(homeFolder)
	for i, begin := range []func(*sim.Machine, string) (sim.Agent, error){claudesim.Start, codexsim.Start, claudesim.Start} {
		agent := must(begin(machine, "/projects/shop"))(t)
		used := event.Tokens{Input: 100 + int64(i), CacheRead: 2000, Output: 30}
		check(t, agent.Prompt("Mend the cart: größe, 価格"), agent.CallTool("npm test", used), agent.FinishTool("1 failed", 1))
		if parent, ok := agent.(sim.Delegator); ok {
			check(t, parent.Delegate("explorer", "Find the cart's tests", used), agent.FinishTool("Found them", 0))
		}
		check(t, agent.Reply("The cart rounds per line now.", used), agent.Exit())
		doomed = agent.SessionID()
	}
	return doomed
}

func writeStore(t *testing.T, folder, url, doomed string) {
	var exported atomic.Bool
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { exported.Store(true) }))
	defer collector.Close()
	hub := start(t, configIn(t.TempDir()), t.TempDir())
	defer hub.stop()

	cfg := storedConfig(folder, url)
	cfg.Prices.URL = filepath.Join(t.TempDir(), "list.json")
	check(t, os.WriteFile(cfg.Prices.URL, []byte(`{"listed-model":{"mode":"chat","litellm_provider":"openai","input_cost_per_token":1e-6,"output_cost_per_token":2e-6}}`), 0o600))
	cfg.Traces.Export.URL, cfg.Traces.Export.Interval = collector.URL, 100*time.Millisecond
	cfg.Forward.URL, cfg.Forward.Key = []string{"http://" + hub.Addr()}, hub.key
	nameMachine(t, cfg, "studio")
	owner := start(t, cfg, homeFolder)
	defer owner.stop()

	m := storeEverything(owner, doomed)
	receiveFromLaptop(owner.as(m.ProjectKey))
	await(t, func() bool { return exported.Load() && owner.call("GET /api/forward", "").Get("pending").Int() == 0 })
	m.Answers = askEverything(owner, m.ProjectKey)

	run := runs.Run{
		Tag: runTag, PartOf: "amp-first", AllHosts: true, ForShell: true, PID: 5_000_001, Started: 1, Agent: "codex", Program: "codex",
		Project: "/projects/shop", Upstream: "https://llm.example/v1", Proxy: "http://proxy.example", NoProxy: "intranet.example",
		CAFiles: []string{"/projects/ca.pem"}, Changes: map[string]runs.Change{"HTTPS_PROXY": {From: "before", To: "after"}},
	}
	check(t, runsOf(cfg).Save(run))
	m.Run = must(json.Marshal(run))(t)
	check(t, os.WriteFile(filepath.Join(folder, manifestFile), must(json.MarshalIndent(m, "", " "))(t), 0o600))
}

// nameMachine comes before forwarding, which would store the real hostname.
func nameMachine(t *testing.T, cfg amp.Config, name string) {
	store := must(history.Open(t.Context(), history.Options{Path: filepath.Join(cfg.DataDir, "history.db"), URL: cfg.History.URL}))(t)
	_, err := store.Machine(t.Context(), name)
	check(t, err, store.Close())
}

func storeEverything(owner daemon, doomed string) (m manifest) {
	owner.call("POST /api/history/prices/update", "")
	owner.call("GET /api/history/search?q=cart", "")
	owner.call("POST /api/history/prune", fmt.Sprintf(`{"session":%q}`, doomed))

	created := owner.call("POST /v1/projects", `{"name":"shop","description":"The shop's agents"}`)
	keys := "/v1/projects/" + created.Get("id").Str + "/keys"
	revoked := owner.call("POST "+keys, `{"name":"old","scope":"read","rateLimit":5}`)
	owner.call("DELETE "+keys+"/"+revoked.Get("id").Str, "")
	m.ProjectKey, m.RevokedKey = created.Get("apiKey").Str, revoked.Get("apiKey").Str

	project := owner.as(m.ProjectKey)
	project.call("POST /v1/ingest", `{"spans":[{"traceId":"order","spanId":"1","type":"llm","model":"listed-model","startedAt":"2026-03-01T10:00:00Z"}]}`)
	project.call("POST /v1/ingest", orderSpans)

	owner.call("POST /v1/ingest", `{"spans":[{"traceId":"held","spanId":"1","type":"tool","name":"deploy"},{"traceId":"held","spanId":"2","type":"system","name":"trace.failure"}]}`)
	owner.call("GET /v1/interventions/held", "")
	owner.call("POST /v1/interventions/resolve/held", fmt.Sprintf(`{"hint":%q}`, hint))
	owner.call("POST /api/instances/trace-held/halt", "")

	owner.call("POST /api/import/mcp", fmt.Sprintf(`{"files":[{"content":%q}]}`, importedLog))
	m.RawPath = owner.call("POST /api/ingest", fmt.Sprintf(`{"raw":%q}`, rawLog)).Get("raw_path").Str

	owner.call("POST /api/gateway/begin", `{"goal":"Price the cart","intent_title":"Find the fault"}`)
	owner.call("POST /api/gateway/act", `{"op":"execution","action":"npm test","verification":{"type":"test","result":"fail"}}`)
	owner.call("POST /api/gateway/act", `{"op":"decision","decision":{"summary":"Round per line"}}`)
	owner.call("POST /api/gateway/end", `{"outcome":"completed"}`)
	m.OpenRecording = owner.call("POST /api/gateway/begin", `{"goal":"Go on after the upgrade"}`).Get("session_id").Str
	return m
}

// receiveFromLaptop makes the daemon a hub of one machine.
func receiveFromLaptop(hub daemon) {
	cfg := configIn(hub.t.TempDir())
	cfg.Forward.URL, cfg.Forward.Key, cfg.Forward.Host = []string{"http://" + hub.Addr()}, hub.key, "laptop"
	laptop := start(hub.t, cfg, hub.t.TempDir())
	defer laptop.stop()
	await(hub.t, func() bool { _, hosts := hub.send("GET /api/hosts", ""); return strings.Contains(hosts, "laptop") })
	// The call's end withdraws its start.
	for _, spans := range []string{
		`{"traceId":"afar","spanId":"1","type":"llm","startedAt":"2026-03-02T10:00:00Z"}`,
		`{"traceId":"afar","spanId":"1","type":"llm","startedAt":"2026-03-02T10:00:00Z","durationMs":5,"responseId":"resp_2","model":"gpt-5.5","inputTokens":70,"outputTokens":7}`,
		`{"traceId":"afar","spanId":"2","type":"system","name":"trace.success"}`,
	} {
		laptop.call("POST /v1/ingest", `{"spans":[`+spans+`]}`)
		await(hub.t, func() bool { return laptop.call("GET /api/forward", "").Get("pending").Int() == 0 })
	}
	await(hub.t, func() bool { return strings.Contains(hub.call("GET /api/instances", "").Raw, "afar") })
}

// askEverything leaves out what depends on the date: an active session will time out.
func askEverything(owner daemon, projectKey string) (answers []answer) {
	ask := func(d daemon, targets ...string) {
		for _, target := range targets {
			lasting := bytes.ReplaceAll(d.document(target), []byte(`"status":"active",`), nil)
			answers = append(answers, answer{d.key == projectKey, target, lasting})
		}
	}
	// By session, since a pruned one's description returns when its transcript is read again.
	for _, id := range owner.call("GET /api/history/sessions", "").Get("sessions.#.id").Array() {
		ask(owner, "/api/history/export?session="+id.Str)
	}
	ask(owner, "/api/history/sessions?sort=tokens", "/api/history/search?q=cart", "/api/history/search?q=%E4%BE%A1%E6%A0%BC",
		"/api/history/usage?by=day&tz=UTC", usageByModel, "/api/history/usage?by=host", "/api/history/usage?by=project", "/api/sessions/imported", "/v1/projects")
	ask(owner, "/v1/projects/"+owner.call("GET /v1/projects", "").Get("0.id").Str+"/keys")
	ask(owner.as(projectKey), "/api/whoami", usageByModel, "/v1/analytics/sessions")
	return answers
}

// checkEveryTableHasRows makes a new table join the stored files, so that its later migrations meet data.
func checkEveryTableHasRows(t *testing.T, file string) {
	db := must(sql.Open("sqlite", file))(t)
	defer db.Close()
	var names string
	// The export's queue empties within its interval.
	check(t, db.QueryRowContext(t.Context(), `SELECT group_concat(name) FROM pragma_table_list
		WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%' AND name != 'export_queue'`).Scan(&names))
	for table := range strings.SplitSeq(names, ",") {
		var rows int
		if err := db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&rows); err != nil || rows == 0 {
			t.Errorf("storeEverything leaves %s empty (error %v)", table, err)
		}
	}
}

func await(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited a minute")
		}
	}
}
