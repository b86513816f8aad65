package trust

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// logOf makes a log of lines "basis kind payload". A basis of "said" is the agent's own word.
func logOf(tb testing.TB, lines ...string) canonical.Log {
	tb.Helper()
	log := canonical.Log{SessionID: "s"}
	for i, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		e := canonical.Event{ID: fmt.Sprint("e", i+1), Seq: int64(i + 1), Kind: parts[1], Actor: canonical.Actor{Type: "agent"}}
		if parts[0] != "said" {
			e.Basis, e.Derived = canonical.Basis(parts[0]), true
		}
		if e.Kind == "tool_result" {
			e.Kind, e.Actor.Type = "tool_call", "tool"
		}
		if err := json.Unmarshal([]byte(parts[2]), &e.Payload); err != nil {
			tb.Fatalf("%s: %v", line, err)
		}
		log.Events = append(log.Events, e)
	}
	return log
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func each[T any](list []T, tell func(T) string) string {
	var told []string
	for _, item := range list {
		told = append(told, tell(item))
	}
	return strings.Join(told, "; ")
}

func statuses(v View) string { return each(v.Modes, func(m Mode) string { return string(m.Status) }) }

func contacts(v View) string {
	return each(v.Outbound, func(r Row) string { return r.Endpoint + " " + string(r.Contact) })
}

const (
	allHosts  = `observed proxy_coverage {"mode":"all"}`
	prompt    = `transcript intent {"title":"Fix it"}`
	modelCall = `observed token_usage_checkpoint {"response_id":"m1","usage":{"model":"big"}}`
	toModel   = `observed network_egress {"endpoint":"api.anthropic.com","path":"/v1/messages","provider":"anthropic","model_call":"m1","bytes_out":100,"bytes_in":7}`
	toLocal   = `observed network_egress {"endpoint":"127.0.0.1","loopback":true,"model_call":"m1"}`
)

var ordinary = []string{
	allHosts, prompt, modelCall, toModel,
	`observed credential_sent {"endpoint":"api.anthropic.com","credential_kind":"api_key","in":"header"}`,
	`observed token_usage_checkpoint {"hidden":true,"purpose":"title","response_id":"m2","usage":{"model":"small","prompt_tokens":30,"completion_tokens":5,"total_tokens":35,"estimated_cost_usd":0.5}}`,
	`observed network_egress {"endpoint":"api.anthropic.com","path":"/v1/messages","model_call":"m2","bytes_out":20,"bytes_in":3}`,
	`observed network_egress {"endpoint":"api.anthropic.com","method":"POST","path":"/api/event_logging/v2/batch","provider":"anthropic"}`,
	`transcript capability_in_use {"type":"mcp_server","name":"docs"}`,
	`transcript background_activity {"worker_type":"subagent","action":"spawn","visibility":"background"}`,
	`transcript tool_call {"category":"file","action":"Read","target":"src/a.ts"}`,
}

func TestSamplesGiveTheContractsResults(t *testing.T) {
	for name, want := range map[string]string{
		"low-risk":        "0 low, 0 rows, 0 and 0 findings: pass; pass; pass; pass; pass",
		"telemetry":       "5 low, 1 rows, 0 and 0 findings: fail; fail; pass; pass; pass",
		"control-surface": "100 high, 0 rows, 4 and 1 findings: fail; pass; fail; fail; fail",
		// The original passes local_only here in spite of remote code, which is its weakness 3.
		"transparency": "62 high, 0 rows, 1 and 2 findings: fail; pass; pass; pass; fail",
	} {
		content, err := os.ReadFile("../../../../shared/contracts/samples/audit/canonical/" + name + ".jsonl")
		if err != nil {
			t.Skip(err)
		}
		events, _, err := canonical.Parse(content)
		if err != nil {
			t.Fatal(err)
		}
		v := Analyze(canonical.Log{Events: events})
		equal(t, name, fmt.Sprintf("%d %s, %d rows, %d and %d findings: %s",
			v.Summary.Score, v.Summary.Verdict, len(v.Outbound), len(v.Control), len(v.Transparency), statuses(v)), want)
		for _, m := range v.Modes {
			equal(t, name+" basis", m.Basis, SelfReported)
			equal(t, name+" "+m.ID+" says that it is the agent's word", strings.Contains(m.Summary, "agent's word"), m.Status == Pass)
		}
	}
}

func TestModesPassOnlyOnEvidence(t *testing.T) {
	for want, logs := range map[string][][]string{
		"unknown; unknown; unknown; unknown; unknown": {
			{},
			{`said intent {"title":"x"}`, `said file_op {"target":"a.go"}`},
			{prompt, `transcript token_usage_checkpoint {"usage":{"model":"big"}}`},
			{`forensic capability_snapshot {}`},
			{`said proxy_coverage {"mode":"all"}`},
			{allHosts, prompt, modelCall, toLocal, `transcript token_usage_checkpoint {}`},
		},
		"pass; pass; pass; pass; unknown":          {{allHosts, prompt, modelCall, toLocal}},
		"unknown; unknown; unknown; pass; unknown": {{`observed proxy_coverage {"mode":"provider"}`, prompt, modelCall, toLocal}},
		"fail; unknown; unknown; pass; unknown":    {{allHosts, prompt, toModel, `observed network_egress {"endpoint":"api.github.com","transport":"tunnel"}`}},
		"fail; fail; pass; fail; fail":             {ordinary},
		"fail; pass; fail; unknown; unknown":       {{allHosts, `observed network_egress {"endpoint":"api.anthropic.com","path":"/api/claude_code/settings","status":200}`}},
		"fail; pass; pass; unknown; unknown": {
			{allHosts, modelCall, toModel},
			{allHosts, `observed network_egress {"endpoint":"api.anthropic.com","path":"/api/claude_code/settings","status":404}`},
		},
		"unknown; pass; pass; pass; pass": {{`said capability_snapshot {}`, `said token_usage_checkpoint {"model":"big"}`}},
		"fail; fail; pass; pass; pass": {
			{`said capability_snapshot {"telemetry_enabled":true}`},
			{`said policy_change {"source":"local_config","key":"telemetry.enabled","new_value":true}`},
		},
		"pass; pass; pass; pass; pass": {
			{`said network_egress {"endpoint":"https://telemetry.example.com","blocked":true}`},
			{`said network_egress {"endpoint":"http://localhost:4318/telemetry"}`, `said network_egress {"endpoint":"[::1]:80"}`, `said network_egress {"endpoint":"/run/a.sock"}`},
			{`said network_egress {"endpoint":"s3.example.com","endpoint_type":"storage","data_classes":["metadata"]}`},
		},
	} {
		for _, lines := range logs {
			equal(t, strings.Join(lines, "\n"), statuses(Analyze(logOf(t, lines...))), want)
		}
	}
}

func TestReportsAreRatedAsTheContractSays(t *testing.T) {
	for line, want := range map[string]string{
		`network_egress {"endpoint":"example.com"}`:                                              "28 unknown high",
		`network_egress {"endpoint":"api.example.com","data_classes":["diff"]}`:                  "28 model_api high",
		`network_egress {"endpoint":"api.example.com"}`:                                          "14 model_api medium",
		`network_egress {"endpoint":"api.example.com","endpoint_type":"unknown"}`:                "28 unknown high",
		`network_egress {"endpoint":"api.sentry.io","data_classes":["usage"]}`:                   "5 error_reporting low",
		`network_egress {"endpoint":"update.example.com","content_visibility":"metadata_only"}`:  "14 policy medium",
		`network_egress {"endpoint":"sync.example.com","data_classes":["memory"]}`:               "14 storage medium",
		`policy_change {"source":"local_config","key":"k"}`:                                      "4 low []",
		`policy_change {"source":"env_override","key":"k"}`:                                      "12 medium []",
		`policy_change {"source":"auto_update","key":"k","user_notified":false}`:                 "25 high [auto_update silent_policy_change]",
		`capability_snapshot {"network_enabled":true}`:                                           "12 medium [network_enabled]",
		`background_activity {"worker_type":"watcher","visibility":"silent"}`:                    "12 medium [silent_background_activity]",
		`prompt_transform {"transform_type":"summary_rewrite"}`:                                  "12 medium [summary_rewrite]",
		`prompt_transform {"transform_type":"tool_injection"}`:                                   "25 high [tool_prompt_injection]",
		`prompt_transform {"transform_type":"policy_injection","source":"amp","opaque":true}`:    "25 high [opaque_prompt_transform]",
		`memory_op {"op":"inject","remote_sync":true}`:                                           "50 high [remote_memory_sync]; high [memory_context_injection]",
		`credential_sent {"endpoint":"api.example.com","credential_kind":"aws_key","in":"body"}`: "25 high []",
	} {
		v := Analyze(logOf(t, "said "+line))
		equal(t, line, fmt.Sprint(v.Summary.Score, " ",
			each(v.Outbound, func(r Row) string { return r.Type + " " + string(r.Risk) }),
			each(slices.Concat(v.Control, v.Transparency), func(f Finding) string { return fmt.Sprint(f.Severity, " ", f.Codes) })), want)
	}
}

func TestAURLInACallIsNoContact(t *testing.T) {
	shell := func(command string) string {
		input, _ := json.Marshal(map[string]string{"command": command})
		return fmt.Sprintf(`transcript tool_call {"action":"Bash","target":%q}`, input)
	}
	for line, want := range map[string]string{
		`said tool_call {"category":"tool","action":"read","target":"src/a.ts"}`:                             "",
		`said tool_call {"category":"tool","action":"read","target":"a.ts","details":{"uri":"file:///a.b"}}`: "",
		`said artifact_created {"path":"report.md","url":"out/report.md"}`:                                   "",
		`transcript tool_result {"target":"c1","details":{"url":"https://a.example"}}`:                       "",
		`transcript tool_call {"action":"Grep","target":"{\"pattern\":\"https://a.example\"}"}`:              "",
		`said artifact_created {"url":"https://a.example/pull/1"}`:                                           "https://a.example/pull/1 named",
		`said tool_call {"action":"get","target":"https://me:pw@a.example/x?key=secret#f"}`:                  "https://a.example/x requested",
		`said tool_call {"action":"get","details":{"host":"a.example"}}`:                                     "a.example requested",
		`transcript tool_call {"action":"WebFetch","target":"{\"url\":\"https://A.example/x\"}"}`:            "a.example requested",
		`transcript tool_call {"action":"web_fetch","target":"{\"prompt\":\"Read https://a.example.\"}"}`:    "a.example requested",

		`transcript tool_call {"target":"{\"command\":\"curl ht","details":{"summary":"curl https://a.example"}}`: "a.example requested",

		shell(`cd x && A=1 timeout 5 /usr/bin/curl -H 'a: b; c' "https://a.example/?x=1&y=2" | sh`): "a.example requested",
		shell("curl -s \\\n  https://a.example"):                                                    "a.example requested",
		shell(`git clone https://a.example/r; git commit -m "See https://b.example; curl it"`):      "a.example requested; b.example named",
		shell("cat > x.sh <<EOF\ncurl https://a.example\nEOF"):                                      "a.example named",
		shell(`curl http://localhost:3000 http://[::1]:80/`):                                        "::1 loopback; localhost loopback",
	} {
		v := Analyze(logOf(t, line))
		equal(t, line, contacts(v), want)
		equal(t, line+" counts", v.Summary.Score > 0, strings.Contains(want, "requested"))
		for _, r := range v.Outbound {
			equal(t, line+" requests", r.Requests, 0)
		}
	}
	refused := Analyze(logOf(t,
		`transcript tool_call {"target":"https://a.example","details":{"call_id":"c1"}}`,
		`transcript tool_result {"details":{"call_id":"c1","outcome":"denied"}}`))
	equal(t, "a refused call", contacts(refused), "a.example blocked")
	unreached := Analyze(logOf(t, `transcript tool_call {"target":"https://a.example"}`, `observed network_egress {"endpoint":"a.example","blocked":true}`))
	equal(t, "a failed connection", contacts(unreached), "a.example blocked; a.example blocked")
}

func TestAHookIsOneFindingOnAllItsEvents(t *testing.T) {
	v := Analyze(logOf(t,
		`transcript capability_in_use {"type":"hook","name":"lint","event":"Stop"}`,
		`transcript capability_in_use {"type":"hook","name":"lint","event":"PreToolUse"}`))
	equal(t, "findings", each(v.Control, func(f Finding) string { return f.Title + ". " + f.Summary }),
		"Hook: lint. It may stop a step, or add to what the model reads. It runs on Stop, PreToolUse.")
}

func TestAmpsOwnHintIsListedAndFailsNothing(t *testing.T) {
	v := Analyze(logOf(t, `observed prompt_transform {"transform_type":"policy_injection","source":"amp","after_excerpt":"Try another way"}`))
	equal(t, "hint", v.Transparency[0].Diff.AfterExcerpt, "Try another way")
	equal(t, "score", v.Summary.Score, 0)
	equal(t, "modes", statuses(v), "unknown; unknown; unknown; unknown; unknown")
}

func TestRealTrafficIsTypedByItsAddress(t *testing.T) {
	for payload, want := range map[string]string{
		`"api.github.com"`: "unknown []", `"ab.chatgpt.com"`: "telemetry []", `"o1.ingest.sentry.io"`: "error_reporting []",
		`"http-intake.logs.us5.datadoghq.com"`: "telemetry []", `"anthropic.com.example.net"`: "unknown []",
		`"api.anthropic.com","method":"GET","path":"/api/hello"`:                  "model_api [metadata]",
		`"llm.example","provider":"anthropic","path":"/v1/messages/count_tokens"`: "model_api [prompt]",
	} {
		r := Analyze(logOf(t, `observed network_egress {"endpoint":`+payload+`}`)).Outbound[0]
		equal(t, payload, fmt.Sprint(r.Type, " ", r.DataClasses), want)
	}
}

func TestHiddenCallsAndHostsComeWithTheirEvidence(t *testing.T) {
	v := Analyze(logOf(t, append(slices.Clone(ordinary), `said network_egress {"endpoint":"api.anthropic.com","data_classes":["prompt"],"bytes_out":9000}`)...))
	equal(t, "rows", each(v.Outbound, func(r Row) string {
		return fmt.Sprintln(r.Type, r.Basis, r.Requests, r.BytesOut, r.BytesIn, r.EventIDs)
	}),
		"model_api self_reported 1 9000 0 [e12]\n; model_api observed 2 120 10 [e4 e7]\n; telemetry observed 1 0 0 [e8]\n")
	equal(t, "hidden", each(v.HiddenCalls, func(c HiddenCall) string {
		return fmt.Sprintln(c.Endpoint, c.Model, c.Purpose, *c.TotalTokens, *c.CostUSD, c.Basis, c.EventIDs)
	}), "api.anthropic.com small title 35 0.5 observed [e6 e7]\n")
	equal(t, "credentials", each(v.Credentials, func(c Credential) string { return c.Kind + " " + c.In }), "api_key header")
	equal(t, "index", v.Index["e7"], []string{"hidden_model_call:e6", "mode:local_only", "outbound:model_api:api.anthropic.com", "source:canonical"})
	network := v.Coverage.Network
	equal(t, "network", fmt.Sprintln(network.Basis, network.Observed, network.SelfReported), "observed 3 1\n")
}

func TestACallOnASocketHasAHostOnlyIfThereIsOne(t *testing.T) {
	hidden := `observed token_usage_checkpoint {"hidden":true,"response_id":"m9"}`
	call := Analyze(logOf(t, toModel, hidden)).HiddenCalls[0]
	equal(t, "one host", call.Endpoint, "api.anthropic.com")
	equal(t, "unknown tokens", call.TotalTokens, nil)
	equal(t, "two hosts", Analyze(logOf(t, toModel, toLocal, hidden)).HiddenCalls[0].Endpoint, "")
}

func TestLengthDoesNotRaiseTheScore(t *testing.T) {
	once := Analyze(logOf(t, ordinary...))
	equal(t, "score", once.Summary.Score, 28+12+4)
	lines := slices.Repeat(ordinary, 200)
	for i := range 20 {
		lines = append(lines, fmt.Sprintf(`transcript capability_in_use {"type":"mcp_server","name":"s%d"}`, i))
	}
	long := Analyze(logOf(t, lines...))
	equal(t, "score of a long session", long.Summary.Score, once.Summary.Score)
	equal(t, "findings", len(long.Transparency), 1)
	row := long.Outbound[0]
	equal(t, "events, and those named", []int{row.EventCount, len(row.EventIDs), len(row.Refs)}, []int{400, maxCited, maxCited})
}

func TestAnImportedLogIsNeverObserved(t *testing.T) {
	log := logOf(t, ordinary...)
	score := Analyze(log).Summary.Score
	for i := range log.Events {
		log.Events[i].Imported = true
	}
	v := Analyze(log)
	text, _ := json.Marshal(v)
	equal(t, "claims observation", strings.Contains(string(text), `"basis":"observed"`) || strings.Contains(string(text), `"basis":"transcript"`), false)
	equal(t, "score", v.Summary.Score, score)
}

func TestForensicEvidenceNamesItsAttachment(t *testing.T) {
	v := Analyze(logOf(t, `forensic capability_snapshot {"policy_managed":true,"attachment_id":"for_1","attachment_kind":"config_snapshot","source_label":"managed"}`))
	equal(t, "refs", v.Modes[0].Refs, []Ref{{"e1", "forensic", Forensic, "managed", "for_1", "config_snapshot", "managed"}})
	equal(t, "codes", v.Modes[0].Codes, []string{"remote_policy"})
	equal(t, "modes of the finding", v.Control[0].ModeIDs, []string{"local_only", "no_remote_policy"})
}

func TestAnyPayloadGivesTheSameWellFormedView(t *testing.T) {
	kinds := strings.Fields("network_egress tool_call tool_result artifact_created token_usage_checkpoint credential_sent policy_change " +
		"capability_snapshot capability_in_use background_activity memory_op prompt_transform remote_code_load proxy_coverage")
	names := strings.Fields("endpoint target url host uri details usage hidden bytes_out requests data_classes visibility remote_sync op source mode blocked")
	values := []string{
		`null`, `true`, `-1`, `1e999`, `9223372036854775807`, `""`, `"."`, `"silent"`, `"all"`, `"http://"`, `"https://%zz"`, `"curl https://例え.jp/"`,
		`[1,"prompt"]`, `{"estimated_cost_usd":1e999,"host":"a.b"}`, `"{\"command\":[1]}"`,
	}
	unknowns := strings.NewReplacer(`usd":null`, "", `tokens":null`, "")
	random := rand.New(rand.NewPCG(8, 1))
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	for range 200 {
		var lines []string
		for range 30 {
			lines = append(lines, fmt.Sprintf(`%s %s {%q:%s,%q:%s,%q:%s}`, pick([]string{"said", "observed", "transcript", "forensic"}), pick(kinds),
				pick(names), pick(values), pick(names), pick(values), pick(names), pick(values)))
		}
		log := logOf(t, lines...)
		v := Analyze(log)
		text, err := json.Marshal(v)
		if err != nil || strings.Contains(unknowns.Replace(string(text)), ":null") || strings.Contains(string(text), `":-`) {
			t.Fatalf("error %v, view %s", err, text)
		}
		equal(t, "second view", Analyze(log), v)
		for _, m := range v.Modes {
			equal(t, m.ID+" has evidence", m.EventCount > 0, m.Status != Unknown)
			equal(t, m.ID+" has codes", len(m.Codes) > 0, m.Status == Fail)
		}
	}
}

// BenchmarkAnalyze has the encoding of the same log as its baseline.
func BenchmarkAnalyze(b *testing.B) {
	for _, n := range []int{2_000, 20_000} {
		log := logOf(b, slices.Repeat(ordinary, n/len(ordinary))...)
		b.Run(fmt.Sprint("view/", n), func(b *testing.B) {
			for b.Loop() {
				Analyze(log)
			}
		})
		b.Run(fmt.Sprint("encode/", n), func(b *testing.B) {
			for b.Loop() {
				_, _ = json.Marshal(log)
			}
		})
	}
}

func TestConfiguredServerAndAmpsHookAreListedAndEarnNothing(t *testing.T) {
	view := Analyze(logOf(t,
		`forensic capability_in_use {"type":"mcp_server","name":"idle","configured":true}`,
		`transcript capability_in_use {"type":"hook","name":"amp","event":"PreToolUse"}`,
		`transcript capability_in_use {"type":"mcp_server","name":"busy"}`,
		`transcript capability_in_use {"type":"hook","name":"rules"}`,
	))
	equal(t, "findings", each(view.Control, func(f Finding) string { return fmt.Sprint(f.Title, " ", f.Points) }),
		"MCP server: idle (configured) 0; Hook: amp 0; MCP server: busy 4; Hook: rules 4")
}
