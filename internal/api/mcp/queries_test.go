package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
)

func following(t *testing.T, dir string) agent {
	d := startDaemon(t, func(cfg *amp.Config) { cfg.Traces.Dirs = []string{dir} })
	return d.connect(d.token, "?tools=traces")
}

// A spanFolder is followed by the amp that its agent asks.
type spanFolder struct {
	agent
	dir   string
	files int
}

func newSpanFolder(t *testing.T) *spanFolder {
	dir := t.TempDir()
	return &spanFolder{agent: following(t, dir), dir: dir}
}

func (f *spanFolder) write(lines ...string) {
	f.files++
	if err := os.WriteFile(filepath.Join(f.dir, fmt.Sprint(f.files, ".jsonl")), []byte(strings.Join(lines, "")), 0o600); err != nil {
		f.Fatal(err)
	}
}

// line takes "trace/parent/span", and times in milliseconds.
func line(path, name string, start, end int64, attrs object, events ...object) string {
	const epoch = 1_790_000_000_000
	ids := strings.Split(path, "/")
	text, _ := json.Marshal(object{
		"trace_id": ids[0], "parent_span_id": ids[1], "span_id": ids[2], "name": name, "attributes": attrs, "events": events,
		"start_unix_nano": (epoch + start) * 1e6, "end_unix_nano": (epoch + end) * 1e6,
	})
	return string(text) + "\n"
}

func of(trace string) object { return object{"trace_id": trace} }

func TestSamplesGiveTheContractsValues(t *testing.T) {
	dir, _ := filepath.Abs("../../../../shared/contracts/samples/traces")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the samples are not here")
	}
	a, example, escape, otlp := following(t, dir), of("f920798dd255…"), of("563e779ee8fa"), of("a92")
	const run = "[spans,llm_calls,tool_calls,duration_ms,input_tokens,output_tokens,cost_usd,stopped_reason,human_decisions]"
	for _, c := range []struct{ tool, path, example, escape string }{
		{"run_summary", run, `[15,5,4,3.98,639,50,0,"completed",0]`, `[6,2,1,4.46,191,25,0,"completed",0]`},
		{"token_usage", "@values", `[5,639,50,689,0,true]`, `[2,191,25,216,0,true]`},
		{"approval_log", "#.[tool,decision,approver,edited]", `[["write_file","approve","auto",false],["run_shell","approve","auto",false]]`, `[["run_shell","approve","auto",false]]`},
		{"failure_report", "#.[tool,result_status,status]", `[]`, `[["run_shell","error","UNSET"]]`},
		{"security_audit", "[calls,missing_identity,missing_server_provenance,findings.#,records.#]", `[4,4,4,2,4]`, `[1,1,1,2,1]`},
		{"span_tree", "[name,children.#,children.0.children.#.name]", `["agent.run",5,["llm.complete","tool.call"]]`, `["agent.run",2,["llm.complete","tool.call"]]`},
		{"recent_activity", "count", "15", "6"},
	} {
		a.gets(c.tool, example, c.path, c.example)
		a.gets(c.tool, escape, c.path, c.escape)
	}
	a.gets("run_summary", escape, "[trace_id,started_unix_nano,model,tools_used,source]",
		fmt.Sprintf(`["563e779ee8fa2d7069fc63ed2cf9c8ec",1791650937868149852,"scripted",["run_shell"],%q]`, filepath.Join(dir, "shell-root-escape.jsonl")))
	a.gets("list_runs", nil, "#.spans", "[6,15,3]")
	a.gets("slowest_spans", escape, "#.[name,duration_ms]", `[["tool.call",0.21],["llm.complete",0.03],["llm.complete",0.03]]`)
	a.gets("search_spans", object{"needle": "ESCAPES work"}, "#.matched", `[["error: shell path escapes workspace root: '../outside.txt'"]]`)
	a.gets("tool_stats", object{"tool_name": "run_shell"}, "#.[calls,errors,error_rate,traces.#]", "[[2,1,0.5,2]]")
	a.gets("compare_runs", object{"trace_ids": []string{"f92", "563"}}, "runs.1.delta_vs_first",
		`{"duration_ms":0.48,"cost_usd":0,"total_tokens":-473,"tool_calls":-3,"failures":1}`)
	a.gets("failure_report", otlp, "#.[tool,status,detail,events]", `[["lookup","ERROR","Lookup unavailable",["exception"]]]`)
	a.gets("token_usage", otlp, "[total_tokens,cost_usd]", "[49,0.00014]")
}

func TestWatchedSessionIsARun(t *testing.T) {
	d := startDaemon(t)
	a, used := d.connect(d.token, ""), event.Tokens{Input: 10, CacheRead: 100, Output: 5}
	claude, err := claudesim.Start(d.machine, "/work/app")
	d.check(err)
	d.check(claude.Prompt("Mend the build"), claude.CallTool("ls", used), claude.FinishTool("Makefile", 0),
		claude.CallTool("make", used), claude.FinishTool("No rule to make target", 2), claude.Reply("It is broken.", used))
	run := of(claude.SessionID()[:8])

	a.gets("list_runs", nil, "#.[agent,project,spans,llm_calls,tool_calls,tools_used,input_tokens,output_tokens,stopped_reason]",
		`[["claude-code","/work/app",6,3,2,["Bash"],330,15,"completed"]]`)
	summary := gjson.Parse(a.call("run_summary", run))
	if summary.Get("task").Str == "" || summary.Get("cost_usd").Num <= 0 || !strings.HasSuffix(summary.Get("source").Str, claude.SessionID()+".jsonl") {
		t.Errorf("want a task, a cost and the transcript: %s", summary)
	}
	a.gets("failure_report", nil, `#(detail%"*No rule*")#.[tool,input,status,result_status]`, `[["Bash","make","ERROR","error"]]`)
	a.gets("span_tree", run, `[name,attributes,children.#.name,children.#.children.#.[status,attributes.tool\.input]]`,
		`["prompt",{"prompt.text":"Mend the build"},["llm","llm","llm"],[[["OK","ls"]],[["ERROR","make"]],[]]]`)
	a.gets("search_spans", object{"needle": "makefile"}, "#.[name,matched]", `[["Bash",["Makefile"]]]`)
	a.gets("tool_stats", run, "#.[tool,calls,errors]", `[["Bash",2,1]]`)
	a.gets("security_audit", run, "[missing_identity,records.#.identity]", `[0,["claude-code","claude-code"]]`)
	a.gets("recent_activity", run, "count", "6")
}

func TestCursorMissesNoSpanThatStartedEarlier(t *testing.T) {
	f := newSpanFolder(t)
	f.gets("recent_activity", nil, "@this", `{"next_cursor":null,"count":0,"spans":[]}`)
	var seen []string
	cursor := ""
	drain := func() {
		for {
			page := gjson.Parse(f.call("recent_activity", object{"cursor": cursor, "limit": 2}))
			if page.Get("count").Int() == 0 {
				f.gets("recent_activity", object{"cursor": cursor}, "next_cursor", fmt.Sprintf("%q", cursor))
				return
			}
			for _, id := range page.Get("spans.#.span_id").Array() {
				seen = append(seen, id.Str)
			}
			cursor = page.Get("next_cursor").Str
		}
	}
	f.write(line("t/root/a", "step", 5, 6, nil), line("t/root/b", "step", 7, 8, nil), line("t/root/c", "step", 7, 8, nil))
	drain()
	f.gets("span_tree", of("t"), "[name,duration_ms,children.#]", `["run",3,3]`)
	f.write(line("t/root/slow", "step", 1, 9, nil), line("t//root", "agent.run", 0, 10, nil))
	drain()
	if want := []string{"a", "b", "c", "slow", "root"}; !slices.Equal(seen, want) {
		t.Errorf("the pages had %v, want %v", seen, want)
	}
	f.gets("recent_activity", object{"cursor": "latest", "limit": 2}, "[next_cursor,spans.#.span_id]", fmt.Sprintf(`[%q,["slow","root"]]`, cursor))
	f.gets("slowest_spans", object{"trace_id": "t", "k": 1}, "#.span_id", `["slow"]`)
	f.isRefused("recent_activity", object{"cursor": "17:a"}, "not a cursor")
}

func TestRunIsNamedByAnUnambiguousPrefix(t *testing.T) {
	f := newSpanFolder(t)
	if answer := f.call("list_runs", nil); gjson.Valid(answer) {
		t.Errorf("with no runs, want a sentence: %s", answer)
	}
	f.write(line("run-1//a", "step", 0, 1, nil), line("run-12//a", "step", 2, 3, nil))
	f.gets("run_summary", of("run-1"), "trace_id", `"run-1"`)
	f.gets("list_runs", object{"limit": 1e6}, "#.[trace_id,task,cost_usd]", `[["run-12",null,null],["run-1",null,null]]`)
	f.isRefused("failure_report", of("run"), "could be any of")
	f.isRefused("token_usage", of("x"), "run-12, run-1")
	f.isRefused("span_tree", of(""), "is empty")
	f.isRefused("compare_runs", object{"trace_ids": []string{"run-1", ""}}, "is empty")
	f.isRefused("compare_runs", object{"trace_ids": []string{}}, "trace_ids")
}

func TestUnknownCostIsNeverZero(t *testing.T) {
	f := newSpanFolder(t)
	for trace, attrs := range map[string]object{
		"stated":   {"llm.model": "gpt-4o", "llm.cost_usd": 0.5},
		"priced":   {"llm.model": "gpt-4o"},
		"zeroed":   {"llm.model": "gpt-4o", "llm.cost_usd": 0},
		"unpriced": {"llm.model": "homemade"},
		"disowned": {"llm.model": "gpt-4o", "llm.cost_usd": 0, "llm.cost_known": false},
	} {
		attrs["llm.usage.input_tokens"] = 1000
		f.write(line(trace+"/r/a", "llm.complete", 1, 2, attrs), line(trace+"//r", "agent.run", 0, 3, object{"agent.cost_usd": 0}))
	}
	for trace, want := range map[string]string{"stated": "0.5", "priced": "0.0025", "zeroed": "0.0025", "unpriced": "null", "disowned": "null"} {
		f.gets("token_usage", of(trace), "cost_usd", want)
		f.gets("run_summary", of(trace), "cost_usd", want)
	}
	f.gets("token_usage", nil, "[llm_calls,cost_usd,cost_known,unpriced_calls,priced_cost_usd]", "[5,null,false,2,0.505]")
	f.gets("compare_runs", object{"trace_ids": []string{"priced", "unpriced", "stated"}}, "runs.#.delta_vs_first.cost_usd", "[0,null,0.4975]")
}

func TestDecisionsAndAuditOfARun(t *testing.T) {
	f := newSpanFolder(t)
	decided := func(decision, approver string) object {
		return object{"name": "hitl.decision", "attributes": object{"hitl.decision": decision, "hitl.approver": approver, "hitl.edited": decision == "edit"}}
	}
	f.write(
		line("t/r/a", "tool.call", 1, 2, object{"tool.name": "read", "mcp.server": "files", "user.id": "u7"}, decided("approve", "auto")),
		line("t/r/b", "tool.call", 3, 4, object{"tool.name": "write", "tool.result_status": "denied"}, decided("edit", "cli"), decided("deny", "cli")),
		line("t/r/c", "tool.call", 5, 6, object{"tool.name": "mcp__db__drop", "tool.denied": true, "tool.error": "not allowed"}),
		line("t/r/d", "tool.call", 7, 8, nil),
		line("t//r", "agent.run", 0, 9, object{"agent.identity": "nightly", "tenant.id": "shop", "agent.stopped_reason": "max_steps"}))
	f.gets("run_summary", of("t"), "[human_decisions,denials,tools_used,stopped_reason]", `[2,2,["?","mcp__db__drop","read","write"],"max_steps"]`)
	f.gets("approval_log", nil, "#.[span_id,decision,approver,edited]", `[["a","approve","auto",false],["b","edit","cli",true],["b","deny","cli",false],["c","deny",null,false]]`)
	f.gets("security_audit", object{"limit": 3}, "[calls,denied,missing_identity,missing_server_provenance,records.#.[identity,tenant,server,decision]]",
		`[4,2,0,2,[["nightly","shop",null,"deny"],["nightly","shop","db","deny"],["nightly","shop",null,null]]]`)
	f.gets("failure_report", nil, "#.[span_id,detail]", `[["c","not allowed"],["b",null],["r","max_steps"]]`)
}

func TestToolStatsRoundsItsPercentileToEven(t *testing.T) {
	f := newSpanFolder(t)
	lines := []string{line("t//x", "tool.call", 0, 1, object{"tool.name": "flaky", "tool.error": "late"})}
	for i := range int64(31) { // 30 × 0.95 is 28.5.
		lines = append(lines, line(fmt.Sprint("t//", i), "tool.call", 0, i+1, object{"tool.name": "slow"}))
	}
	f.write(lines...)
	f.gets("tool_stats", nil, "#.[tool,error_rate,mean_duration_ms,p95_duration_ms,last_error]", `[["flaky",1,1,1,"late"],["slow",0,16,29,null]]`)
}

func TestQueriesNeitherShowNorConfirmASecret(t *testing.T) {
	f := newSpanFolder(t)
	token := "ghp_" + strings.Repeat("a1B2", 9)
	said := `{"password": "hunter2x"} ` + token + strings.Repeat(" padding", 100) + ` "Über" <end>`
	f.write(line("t//r", "tool.call", 0, 1, object{"agent.task": said, "tool.error_message": said, "tool.result_status": "error"}))
	for _, tool := range []string{"run_summary", "span_tree", "failure_report", "tool_stats", "recent_activity"} {
		answer := f.call(tool, of("t"))
		if strings.Contains(answer, "hunter2x") || strings.Contains(answer, token) || strings.Contains(answer, "<end>") || !strings.Contains(answer, "[redacted]") {
			t.Errorf("%s is not redacted and cut: %s", tool, answer)
		}
	}
	for needle, want := range map[string]string{"hunter2": "[]", token[:12]: "[]", "%": "[]", `"über" <END>`: `["r"]`} {
		f.gets("search_spans", object{"needle": needle}, `#(matched.0%"*<end>")#.span_id`, want)
		f.gets("search_spans", object{"needle": needle}, "#.span_id", want)
	}
}

func TestTreeOfAnyShapeIsBoundedAndCanBeReadWhole(t *testing.T) {
	f := newSpanFolder(t)
	lines := []string{line("circle/b/a", "step", 0, 1, nil), line("circle/a/b", "step", 1, 2, nil), line("circle/c/c", "step", 2, 3, nil), line("wide//r", "step", 0, 1, nil)}
	for i := range int64(300) {
		lines = append(lines, line(fmt.Sprintf("deep/%d/%d", i-1, i), "step", i, i+1, nil),
			line(fmt.Sprint("wide/r/", i), "step", i, i+1, object{"tool.note": strings.Repeat("long ", 200)}))
	}
	f.write(lines...)
	f.gets("span_tree", of("circle"), "children.#.[span_id,children.#.span_id]", `[["a",["b"]],["c",[]]]`)
	f.gets("span_tree", of("deep"), strings.Repeat("children.0.", 24)+"[span_id,omitted_children]", `["24",1]`)
	f.gets("span_tree", object{"trace_id": "deep", "span_id": "24", "limit": 2}, "children.0.[span_id,omitted_children]", `["25",1]`)
	f.isRefused("span_tree", object{"trace_id": "deep", "span_id": "x"}, "no span")
	for read := int64(0); read < 300; {
		text := f.call("span_tree", object{"trace_id": "wide", "skip": read, "limit": 1000})
		top := gjson.Parse(text)
		first, shown := top.Get("children.0.span_id").Str, top.Get("children.#").Int()
		if len(text) > 80<<10 || first != fmt.Sprint(read) || read+shown+top.Get("omitted_children").Int() != 300 {
			t.Fatalf("after %d children came %d bytes with %d more, from %q", read, len(text), shown, first)
		}
		read += shown
	}
}

// With this many runs a project's pages come from the indexes of all records.
func TestLargeProjectsPagesKeepToIt(t *testing.T) {
	d := startDaemon(t)
	key := d.project("large", "notify")
	post := func(key, tool string, traces int) {
		var spans []object
		for i := range traces {
			spans = append(spans, object{"traceId": fmt.Sprint("t", i), "spanId": "a", "type": "tool", "toolName": tool, "durationMs": traces - i,
				"startedAt": "2026-01-01T00:00:00Z", "toolOutputStatus": "denied"})
		}
		body, _ := json.Marshal(object{"spans": spans})
		if status, answer := d.request(http.MethodPost, "/v1/ingest", key, string(body)); status != http.StatusAccepted {
			t.Fatal(status, answer)
		}
	}
	post(key, "own", 250)
	post(d.project("other", "notify"), "foreign", 300)
	a := d.connect(key, "")
	for _, tool := range []string{"failure_report", "slowest_spans", "approval_log", "recent_activity"} {
		if answer := a.call(tool, nil); strings.Contains(answer, "foreign") || !strings.Contains(answer, `"own"`) {
			t.Errorf("%s: %s", tool, answer)
		}
	}
	a.call("report_result", object{"sessionId": "t0", "status": "failure", "errorMessage": "gave up"})
	a.gets("failure_report", of("t0"), "#.[name,detail]", `[["turn_end","gave up"],["own",null]]`)
}
