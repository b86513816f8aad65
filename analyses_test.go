package amp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

const generateFollowUp = "POST /api/followup/generate"

func TestRawSamplesBreakDownAsTheContractSays(t *testing.T) {
	owner := runForOwner(t, testConfig())
	for name, tokens := range map[string]int{"codex_sample.jsonl": 150, "cursor_sample.txt": 0, "claude_sample.txt": 258, "claude_structured_sample.jsonl": 305} {
		raw, err := os.ReadFile(filepath.Join("../shared/contracts/samples/audit/raw", name))
		if err != nil {
			t.Skip("no samples")
		}
		body := must(json.Marshal(map[string]string{"raw": string(raw)}))(t)
		id := owner.expect(http.StatusOK, "POST /api/ingest", string(body)).Get("session_id").Str
		owner.reads("/api/sessions/"+id+"/token-breakdown", "totals.[total_tokens,context_tokens]", fmt.Sprintf("[%d,%[1]d]", tokens))
	}
}

func TestAnalysesOfRealAgentsFilesAgreeWithHistory(t *testing.T) {
	homes := must(filepath.Glob("../shared/agents/*/cases/*subagent/home"))(t)
	if len(homes) == 0 {
		t.Skip("no recordings")
	}
	for _, recorded := range homes {
		t.Run(strings.TrimPrefix(filepath.Dir(recorded), "../shared/agents/"), func(t *testing.T) {
			cfg, machine := testConfig(), sim.NewMachine(t.TempDir())
			cfg.DataDir = t.TempDir()
			check(t, os.CopyFS(machine.Host().Home, os.DirFS(recorded)))
			owner := keyHolder{t, run(t, cfg, machine), "Authorization", "Bearer " + must(datadir.Dir(cfg.DataDir).Token())(t)}
			stored := owner.expect(http.StatusOK, "GET /api/history/sessions", "").Get("sessions.0")
			path, tokens := "/api/sessions/"+stored.Get("id").Str, stored.Get("totalTokens").Raw

			owner.reads(path+"/token-breakdown", "totals.total_tokens", tokens)
			cost := owner.expect(http.StatusOK, "GET "+path+"/token-breakdown", "").Get("totals.estimated_cost_usd")
			if got, want := fmt.Sprintf("%.6f", cost.Num), fmt.Sprintf("%.6f", stored.Get("costUsd").Num); got != want {
				t.Errorf("it cost %s, and in history %s", got, want)
			}
			owner.reads(path+"/subagent-graph", "[summary.token_total,summary.synthetic_node_ratio,nodes.1.parent_agent_id,nodes.#.status,edges.#.guessed]",
				"["+tokens+`,0,"main",["completed","completed"],[]]`)
			report := owner.expect(http.StatusOK, generateFollowUp, `{"mode":"session","session_id":`+stored.Get("id").Raw+`}`)
			if got := report.Get("artifacts.0.features.token_total").Raw; got != tokens {
				t.Errorf("the follow-up has %s tokens, want %s", got, tokens)
			}
		})
	}
}

func TestRecordedRunHasItsTokensSubagentsAndFollowUp(t *testing.T) {
	owner := runForOwner(t, testConfig())
	id := owner.expect(http.StatusOK, "POST /api/gateway/begin", `{"goal":"Mend the cart","intent_title":"Find the fault"}`).Get("session_id").Str
	owner.expect(http.StatusOK, "POST /api/gateway/act", `{"op":"token_usage_checkpoint","token_usage_checkpoint":{"total_tokens":40}}`)
	for range 3 {
		owner.expect(http.StatusOK, "POST /api/gateway/act", `{"op":"execution","action":"npm test","agent_id":"tester","parent_agent_id":"main",
			"usage":{"total_tokens":100},"verification":{"type":"test","result":"fail"}}`)
	}
	owner.reads("/api/sessions/"+id+"/token-breakdown", "intent_breakdown.#.[intent_title,total_tokens]", `[["Find the fault",340]]`)
	owner.reads("/api/sessions/"+id+"/subagent-graph", `edges.#(to_agent_id=="tester").[from_agent_id,handoff_status]`, `["main","failed"]`)
	report := owner.expect(http.StatusOK, generateFollowUp, `{"session_id":"`+id+`"}`)
	const want = `["session","risk","per_intent","soft",false,"verification_loop_control"]`
	if got := report.Get("[scope,focus,mode,strictness,insufficient_evidence,artifacts.0.rule_template_id]").Raw; got != want {
		t.Errorf("the follow-up is %s, want %s", got, want)
	}
}

func TestFollowUpTakesAnImportSetAndNamesWhatIsWrong(t *testing.T) {
	owner := runForOwner(t, testConfig())
	const line = `{"id":"e1","session_id":"old","seq":1,"ts":"2026-04-01T09:00:00.000Z","kind":"hotspot","actor":{"type":"agent"},"payload":{"file":"a.go","score":9},"schema_version":1}`
	set := owner.expect(http.StatusOK, "POST /api/import/mcp", fmt.Sprintf(`{"files":[{"content":%q}]}`, line)).Get("import_set_id").Raw
	ofSet := `{"scope":"import_set","import_set_id":` + set + `}`
	if got := owner.expect(http.StatusOK, generateFollowUp, ofSet).Get("[session_ids,artifacts.0.rule_template_id]").Raw; got != `[["old"],"hotspot_change_gate"]` {
		t.Errorf("the set's follow-up is %s", got)
	}
	owner.with("X-API-Key", "").expect(http.StatusUnauthorized, generateFollowUp, ofSet)
	project := owner.newProject("other", "notify")
	project.expect(http.StatusNotFound, generateFollowUp, ofSet)
	project.expect(http.StatusNotFound, generateFollowUp, `{"session_id":"old"}`)
	for body, cause := range map[string]string{
		`{}`:                                   "session_id",
		`{"scope":"all","session_id":"old"}`:   "import_set",
		`{"session_id":7}`:                     "session_id",
		`{"session_id":"old","focus":"speed"}`: "focus must be one of",
	} {
		if status, answer := owner.send(generateFollowUp, body); status != http.StatusBadRequest || !strings.Contains(gjson.Get(answer, "error").Str, cause) {
			t.Errorf("%s answered %d: %s", body, status, answer)
		}
	}
}

func TestLogNamesTheEventsWhoseBasisAnImportOnlyClaims(t *testing.T) {
	owner := runForOwner(t, testConfig())
	const line = `{"id":%q,"session_id":"old","ts":"2026-04-01T09:00:00.000Z","kind":"note","actor":{"type":"agent"},"payload":{},"basis":%q}` + "\n"
	owner.imports(fmt.Sprintf(line, "claimed", "observed") + fmt.Sprintf(line, "plain", ""))
	owner.reads("/api/sessions/old", `[unvouched_event_ids,events.#(id=="claimed").basis]`, `[["claimed"],"observed"]`)
}
