package mcp_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/recorder"
)

func parsed(t *testing.T, text string) (args object) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &args); err != nil {
		t.Fatal(text, err)
	}
	return args
}

// records calls a tool with arguments in JSON.
func (a agent) records(tool, args string) gjson.Result {
	a.Helper()
	return gjson.Parse(a.call(tool, parsed(a.T, args)))
}

func (d *daemon) log(session string) gjson.Result {
	d.Helper()
	status, answer := d.request(http.MethodGet, "/api/sessions/"+session, d.token, "")
	if status != http.StatusOK {
		d.Fatalf("the log of %s: %d %s", session, status, answer)
	}
	return gjson.Parse(answer)
}

func picks(t *testing.T, from gjson.Result, path, want string) {
	t.Helper()
	if got := from.Get(path).Raw; got != want {
		t.Errorf("%s is %s, want %s, in %s", path, got, want, from)
	}
}

// everyKind is section 2 of the audit contract, but for a session's start and end.
// The payload is the arguments with what is added, and the scope is but for the intent.
var everyKind = []struct{ name, args, added, scope, visibility string }{
	{"intent", `{"title":"t","description":"d","priority":1.5}`, `{}`, `{}`, "review"},
	{"decision", `{"summary":"s","rationale":"r","options":["a","b"],"chosen_option":"a","reversibility":"hard"}`, `{}`, `{}`, "review"},
	{"assumption", `{"statement":"s","risk":"low"}`, `{"validated":"unknown"}`, `{}`, "review"},
	{"assumption", `{"statement":"s","validated":false}`, `{}`, `{}`, "review"},
	{"verification", `{"type":"lint","result":"fail","details":"d"}`, `{}`, `{}`, "review"},
	{"artifact_created", `{"artifact_type":"pr","title":"t","path":"a.go","url":"u"}`, `{"details":{}}`, `{"file":"a.go"}`, "review"},
	{"intent_transition", `{"from":"a","to":"b","reason":"r"}`, `{}`, `{}`, "review"},
	{"risk_signal", `{"level":"high","reasons":["r"],"files":["a.go","b.go"],"modules":["m"],"mitigation_hint":"h"}`, `{}`, `{"file":"a.go","module":"m"}`, "review"},
	{"verification_run", `{"run_type":"build","status":"completed","command":"c","scope":"m","result":"pass","duration_ms":5}`, `{}`, `{"module":"m"}`, "review"},
	{"diff_summary", `{"file":"a.go","lines_added":1,"lines_removed":0,"public_api_changed":true,"dependency_changed":false,"schema_changed":true}`, `{}`, `{"file":"a.go"}`, "raw"},
	{"decision_link", `{"decision_event_id":"e","summary":"s","affected_files":["a.go"],"related_event_ids":["f"]}`, `{}`, `{"file":"a.go"}`, "review"},
	{"assumption_lifecycle", `{"statement":"s","state":"invalidated","risk":"high","related_files":["a.go"],"details":"d"}`, `{}`, `{"file":"a.go"}`, "review"},
	{"blocker", `{"code":"c","summary":"s","resolved":true,"resolution":"r"}`, `{"severity":"medium"}`, `{}`, "review"},
	{"token_usage_checkpoint", `{"category":"m","model":"x","prompt_tokens":3,"completion_tokens":4,"total_tokens":7,"estimated_cost_usd":0.5}`, `{}`, `{"module":"m"}`, "raw"},
	{"session_quality", `{"score":99.5,"verification_coverage":"full","unresolved_risks":0,"notes":"n"}`, `{}`, `{}`, "review"},
	{"replay_bookmark", `{"label":"l","event_id":"e","seq":2,"priority":"low","reason":"r"}`, `{}`, `{}`, "review"},
	{"hotspot", `{"file":"a.go","score":8,"reasons":["r"],"module":"m","edit_count":2,"lines_changed":3}`, `{}`, `{"file":"a.go","module":"m"}`, "review"},
	{"network_egress", `{"endpoint":"e","endpoint_type":"policy","method":"GET","transport":"ws","data_classes":["usage"],"content_visibility":"summary","user_visible":true,"blocked":false,"bytes_out":1,"bytes_in":2}`, `{}`, `{}`, "raw"},
	{"policy_change", `{"source":"auto_update","key":"k","old_value":[1],"new_value":{"a":null},"user_notified":false,"severity":"low"}`, `{}`, `{}`, "review"},
	{"background_activity", `{"worker_type":"watcher","action":"read","visibility":"silent","reads_session_history":true}`, `{}`, `{}`, "review"},
	{"memory_op", `{"store":"team_memory","op":"sync","path":"m.md","data_classes":["memory"],"remote_sync":true}`, `{}`, `{"file":"m.md"}`, "review"},
	{"prompt_transform", `{"transform_type":"tool_injection","before_hash":"a","after_hash":"b","before_excerpt":"c","after_excerpt":"d","opaque":true,"source":"s"}`, `{}`, `{}`, "review"},
	{"remote_code_load", `{"source":"s","uri":"u","bytes":9}`, `{}`, `{}`, "review"},
	{"capability_snapshot", `{"tools":[{"name":"n","category":"c","enabled":true}],"network_enabled":true,"filesystem_write_enabled":true,"shell_enabled":true,"browser_enabled":false,"remote_skill_enabled":false,"policy_managed":true}`, `{}`, `{}`, "review"},
}

func TestEveryKindIsStoredAsTheContractSaysByEitherTool(t *testing.T) {
	d := startDaemon(t)
	a := d.connect(d.token, "?client=a&tools=record,gateway")
	tools := a.tools()
	if len(tools) != 22 {
		t.Errorf("%d tools, want 22", len(tools))
	}
	session := a.records("record_session_start", `{"goal": "g"}`).Get("session_id").Str
	var intent string
	for _, k := range everyKind {
		results := []gjson.Result{a.records("gateway_act", fmt.Sprintf(`{"op": %q, %[1]q: %s}`, k.name, k.args))}
		picks(t, results[0], "[mapped_tool,kind]", fmt.Sprintf(`["record_%s",%[1]q]`, k.name))
		if slices.ContainsFunc(tools, func(t *sdk.Tool) bool { return t.Name == "record_"+k.name }) {
			results = append(results, a.records("record_"+k.name, k.args))
		}
		log := d.log(session)
		for _, result := range results {
			payload, scope := parsed(t, gjson.Get("["+k.args+","+k.added+"]", "@join").Raw), parsed(t, k.scope)
			if k.name == "intent" {
				intent = result.Get("intent_id").Str
				payload["intent_id"] = intent
			}
			scope["intent_id"] = intent
			want, _ := json.Marshal(object{
				"id": result.Get("event_id").Str, "session_id": session, "seq": result.Get("seq").Int(), "ts": result.Get("ts").Str, "kind": k.name,
				"actor": object{"type": "agent"}, "scope": scope, "payload": payload, "visibility": k.visibility, "schema_version": 1,
			})
			if got, _ := json.Marshal(log.Get(fmt.Sprintf("events.%d", result.Get("seq").Int()-1)).Value()); string(got) != string(want) {
				t.Errorf("stored %s\n  want %s", got, want)
			}
		}
	}
}

func TestGatewayOpensASessionAndAnIntentAndSumsThemUp(t *testing.T) {
	const secret = "sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789"
	d := startDaemon(t, func(cfg *amp.Config) { cfg.Audit.Auto.Repo, cfg.Audit.Auto.Branch = "shop", "main" })
	near, far := net.Pipe()
	bridge := newBridge(t, func() *daemon { return d })
	bridge.Auto = recorder.Auto{Goal: "Prüfe & mend\nit", Branch: "fix"}
	go func() { _ = bridge.Serve(t.Context(), far, far) }()
	a := dial(t, &sdk.IOTransport{Reader: near, Writer: near})

	a.isRefused("record_decision", object{"summary": "s"}, "Error: no active session")
	picks(t, a.records("gateway_end_run", `{"outcome": "failed"}`), "ended", "false")
	first := a.records("gateway_act", `{"op": "file", "action": "edit", "target": "b.go", "details": {"module": "cart"}, "visibility": "debug",
		"usage": {"prompt_tokens": 5, "completion_tokens": 2}, "verification": {"type": "test", "result": "pass", "details": null}}`)
	picks(t, first, "[mapped_tool,kind,seq,usage.prompt_tokens]", `["record_activity","file_op",3,5]`)
	picks(t, a.records("gateway_act", `{"op": "search", "action": "grep"}`), "[kind,seq,usage,verification_event_id]", `["tool_call",5,null,null]`)
	picks(t, a.records("record_activity", `{"category": "file", "action": "edit", "target": "a.go"}`), "[kind,seq]", `["file_op",6]`)
	picks(t, a.records("gateway_act", `{"op": "decision", "action": "pick", "decision": {"summary": "s"}}`), "ignored", `["action"]`)
	picks(t, a.records("gateway_begin_run", `{"goal": "other"}`), "[reused_session,start_event_id,start_seq,intent_event_id]", `[true,null,null,null]`)

	end := a.records("gateway_end_run", `{"outcome": "partial", "summary": "with `+secret+`"}`)
	picks(t, end, "[seq,outcome,session_log_preview.events.#.kind]", `[8,"partial",["session_end"]]`)
	picks(t, end, "normalized_snapshot.[outcome,event_count,intent_count,verification.pass,files_touched]", `["partial",8,1,1,["a.go","b.go"]]`)
	log := d.log(end.Get("session_id").Str)
	if strings.Contains(end.Raw+log.Raw, secret) || log.Get("goal").Str != bridge.Auto.Goal {
		t.Errorf("want the client's goal and no key in %s\n%s", end, log)
	}
	picks(t, log, "events.0.payload.[auto_created,user_prompt,repo,branch]", `[true,"Auto-instrumented run","shop","fix"]`)
	picks(t, log, "events.1.payload.title", `"Auto intent: file edit"`)
	picks(t, log, "events.2.[visibility,scope.file,scope.module]", `["debug","b.go","cart"]`)
	picks(t, log, "events.3.id", first.Get("verification_event_id").Raw)
	a.gets("usage_report", nil, "totals.totalTokens", "7")
	a.isRefused("record_decision", object{"summary": "s", "session_id": end.Get("session_id").Str}, "no open session")
	picks(t, a.records("gateway_begin_run", `{"goal": "next"}`), "[reused_session,start_seq,intent_id]", `[false,1,null]`)
}

func TestCallsAtOnceKeepToTheirClientsAndGetDistinctNumbers(t *testing.T) {
	const calls = 12
	d := startDaemon(t)
	clients := []agent{bridgeTo(t, func() *daemon { return d }), bridgeTo(t, func() *daemon { return d }), d.connect(d.token, "?tools=record,gateway,amp&client=c")}
	var all sync.WaitGroup
	for i, a := range clients {
		for range calls {
			all.Go(func() { a.call("gateway_act", object{"op": "tool", "action": fmt.Sprint("by ", i)}) })
		}
	}
	all.Wait()
	for i, a := range clients {
		events := d.log(a.records("gateway_end_run", `{"outcome": "completed"}`).Get("session_id").Str).Get("events")
		picks(t, events, fmt.Sprintf(`[#,#(payload.action=="by %d")#|#]`, i), fmt.Sprintf("[%d,%d]", calls+3, calls))
		for at, e := range events.Array() {
			if !strings.Contains(e.Get("id").Str, fmt.Sprintf(":%d:", at+1)) {
				t.Errorf("event %d is %s", at+1, e)
			}
		}
	}
}

func TestRecordingGoesOnAfterARestartWithEachAgentsIntent(t *testing.T) {
	for _, store := range []string{"full", "none"} {
		dir := t.TempDir()
		sameData := func(cfg *amp.Config) { cfg.DataDir, cfg.Privacy.Store = dir, store }
		d := startDaemon(t, sameData)
		a := d.connect(d.token, "?tools=record,gateway,amp&client=a")
		begun := a.records("gateway_begin_run", `{"goal": "g", "intent_title": "lead"}`)
		own := a.records("record_intent", `{"title": "scout", "agent_id": "scout", "parent_agent_id": "main", "delegation_id": "d1"}`)
		d.connect(d.token, "?tools=record,gateway,amp&client=b").records("record_session_start", `{"goal": "only begun"}`)
		d.stop()

		d = startDaemon(t, sameData)
		picks(t, d.connect(d.token, "?tools=record,gateway,amp&client=b").records("record_decision", `{"summary": "s"}`), "seq", "2")
		a = d.connect(d.token, "?tools=record,gateway,amp&client=a")
		for _, by := range []string{``, `, "agent_id": "scout"`, `, "agent_id": "aide", "parent_agent_id": "scout"`, `, "agent_id": "new"`} {
			a.records("record_decision", `{"summary": "s"`+by+`}`)
		}
		log := d.log(begun.Get("session_id").Str)
		picks(t, log, "events.#.scope.intent_id", fmt.Sprintf("[%s,%s,%[1]s,%[2]s,%[2]s,%[1]s]", begun.Get("intent_id").Raw, own.Get("intent_id").Raw))
		picks(t, log, "events.2.[actor.id,scope.agent_id,scope.parent_agent_id,scope.delegation_id,payload.agent_id]", `["scout","scout","main","d1"]`)
		_, graph := d.request(http.MethodGet, "/api/sessions/"+begun.Get("session_id").Str+"/subagent-graph", d.token, "")
		picks(t, gjson.Parse(graph), "nodes.#.[agent_id,parent_agent_id]", `[["main"],["scout","main"],["aide","scout"],["new","main"]]`)

		heir := d.connect(d.token, "?tools=record,gateway,amp&client=heir")
		heir.records("gateway_begin_run", `{"goal": "g", "session_id": `+begun.Get("session_id").Raw+`}`)
		picks(t, heir.records("record_session_end", `{"outcome": "completed"}`), "seq", "8")
		a.isRefused("record_decision", object{"summary": "s"}, "no active session")
	}
}

func TestSessionStaysWithTheKeyThatBeganIt(t *testing.T) {
	d := startDaemon(t)
	keys := []string{"", d.token, d.project("first", "notify"), d.project("second", "notify")}
	post := func(key, route, body string) (int, gjson.Result) {
		status, answer := d.request(http.MethodPost, "/api/gateway/"+route, key, body)
		return status, gjson.Parse(answer)
	}
	for _, owner := range keys {
		_, begun := post(owner, "begin", `{"goal": "g"}`)
		picks(t, begun, "reused_session", "false")
		for _, key := range keys {
			want := map[bool]int{true: http.StatusOK, false: http.StatusBadRequest}[key == owner]
			if status, answer := post(key, "act", `{"op": "tool", "action": "a", "session_id": `+begun.Get("session_id").Raw+`}`); status != want {
				t.Errorf("%d %s, want %d", status, answer, want)
			}
		}
		picks(t, d.log(begun.Get("session_id").Str), "events.#", "3")
	}
}

func TestClientWithNoNameSharesNoSession(t *testing.T) {
	d := startDaemon(t)
	call := func(tool, args string) string {
		_, answer := d.request(http.MethodPost, "/mcp", d.token,
			`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "`+tool+`", "arguments": `+args+`}}`)
		return gjson.Get(answer, "result.content.0.text").Str
	}
	first := gjson.Get(call("gateway_begin_run", `{"goal": "first"}`), "session_id").Raw
	picks(t, gjson.Parse(call("gateway_begin_run", `{"goal": "second"}`)), "reused_session", "false")
	if answer := call("gateway_act", `{"op": "tool", "action": "a"}`); !strings.Contains(answer, "pass the session_id") {
		t.Error(answer)
	}
	picks(t, gjson.Parse(call("gateway_act", `{"op": "tool", "action": "a", "session_id": `+first+`}`)), "[session_id,seq]", "["+first+",3]")
}

func TestGatewayNamesABadArgumentAndRecordsNothing(t *testing.T) {
	d := startDaemon(t)
	for body, reason := range map[string]string{
		`{`: "not valid JSON", `[]`: "must be an object", `{}`: `"op"`, `{"op": "activity"}`: "op: enum", `{"op": "session_end"}`: "op: enum",
		`{"op": "file"}`:     "op file needs an action",
		`{"op": "decision"}`: `needs the object "decision"`,
		`{"op": "decision", "decision": {"summary": ""}}`:                                   "decision.summary: minLength",
		`{"op": "decision", "decision": {"summary": "s", "why": "w"}}`:                      `unknown argument "decision.why": decision takes chosen_option,`,
		`{"op": "risk_signal", "risk_signal": {"level": "low", "reasons": []}}`:             "risk_signal.reasons: minItems",
		`{"op": "assumption", "assumption": {"statement": "s", "validated": "maybe"}}`:      "assumption.validated",
		`{"op": "session_quality", "session_quality": {"score": 101}}`:                      "101 is greater than 100",
		`{"op": "capability_snapshot", "capability_snapshot": {"tools": [{"name": "n"}]}}`:  `"enabled"`,
		`{"op": "tool", "action": "a", "usage": {"total_tokens": -1}}`:                      "usage.total_tokens: minimum",
		`{"op": "tool", "action": "a", "usage": {"total_tokens": 1.5}}`:                     "usage.total_tokens: type",
		`{"op": "tool", "action": "a", "usage": {"total_tokens": 1e999}}`:                   "1e999",
		`{"op": "tool", "action": "a", "basis": "observed"}`:                                `unknown argument "basis"`,
		`{"op": "tool", "action": "a", "parent_agent_id": "p"}`:                             "needs agent_id",
		`{"op": "tool", "action": "a", "agent_id": "` + strings.Repeat("x", 129) + `"}`:     "agent_id is over the limit",
		`{"details": {"a": ` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}}`: "64 levels",
	} {
		if status, answer := d.request(http.MethodPost, "/api/gateway/act", "", body); status != http.StatusBadRequest || !strings.Contains(gjson.Get(answer, "error").Str, reason) {
			t.Errorf("%.100s: %d %s, want 400 and %q", body, status, answer, reason)
		}
	}
	if status, _ := d.request(http.MethodGet, "/api/gateway/act", "", ""); status != http.StatusMethodNotAllowed {
		t.Errorf("GET: %d", status)
	}
	_, sessions := d.request(http.MethodGet, "/api/sessions", d.token, "")
	picks(t, gjson.Parse(sessions), "sessions.#", "0")
}

func TestSkillsExamplesAreAllTaken(t *testing.T) {
	d := startDaemon(t)
	skill, err := os.ReadFile("../../../examples/skill/SKILL.md")
	d.check(err)
	examples := regexp.MustCompile(`\{"op".*\}`).FindAllString(string(skill), -1)
	if len(examples) == 0 {
		t.Error("the skill has no example")
	}
	a := d.connect(d.token, "?tools=record,gateway,amp&client=a")
	for _, example := range examples {
		picks(t, a.records("gateway_act", example), "ignored", "")
	}
}

func TestRecordedLoopHaltsNothingThatCannotBeTold(t *testing.T) {
	d := startDaemon(t)
	a := d.connect(d.project("app", "halt"), "?tools=record,gateway,amp&client=a")
	for range 10 {
		a.records("gateway_act", `{"op": "execution", "action": "make", "target": "all", "details": {"failed": true}}`)
	}
	picks(t, a.records("gateway_end_run", `{"outcome": "completed"}`), "normalized_snapshot.kinds.tool_call", "10")
	a.awaitInstances(object{"state": "completed"}, 1)
}

func TestPrunedSessionIsNotContinuedAfterARestart(t *testing.T) {
	dir := t.TempDir()
	sameData := func(cfg *amp.Config) { cfg.DataDir = dir }
	d := startDaemon(t, sameData)
	session := d.connect(d.token, "?tools=record,gateway,amp&client=a").records("record_session_start", `{"goal": "g"}`).Get("session_id").Raw
	if status, answer := d.request(http.MethodPost, "/api/history/prune", d.token, `{"session": `+session+`}`); status != http.StatusOK {
		t.Fatal(status, answer)
	}
	d.stop()
	d = startDaemon(t, sameData)
	picks(t, d.connect(d.token, "?tools=record,gateway,amp&client=a").records("gateway_begin_run", `{"goal": "g"}`), "reused_session", "false")
}
