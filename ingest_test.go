package amp_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

const outcomeOfIngest = "[merge_strategy,inserted,skipped_duplicates]"

// uploadOf is a request's body: a raw log, and then names and values by turns.
func uploadOf(raw string, more ...any) string {
	body := map[string]any{"raw": raw}
	for i := 0; i < len(more); i += 2 {
		body[fmt.Sprint(more[i])] = more[i+1]
	}
	text, _ := json.Marshal(body)
	return string(text)
}

func filesOf(contents ...string) string {
	var files []map[string]string
	for _, content := range contents {
		files = append(files, map[string]string{"content": content})
	}
	text, _ := json.Marshal(map[string]any{"files": files})
	return string(text)
}

// ingests checks the strategy and the counts of an ingest, unless want is empty.
func (h keyHolder) ingests(want, raw string, more ...any) gjson.Result {
	h.Helper()
	result := h.expect(http.StatusOK, "POST /api/ingest", uploadOf(raw, more...))
	if got := result.Get(outcomeOfIngest).Raw; want != "" && got != want {
		h.Errorf("ingest gave %s, want %s\n%s", got, want, result.Raw)
	}
	return result
}

func (h keyHolder) imports(contents ...string) gjson.Result {
	h.Helper()
	return h.expect(http.StatusOK, "POST /api/import/mcp", filesOf(contents...))
}

var ingestEpoch = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

func stampAfter(d time.Duration) string { return ingestEpoch.Add(d).Format(time.RFC3339) }

// recordedLog is ten minutes of a session, with one call to run the tests.
func recordedLog(id, prompt string) (lines string) {
	for i, told := range []struct {
		minute        int
		kind, payload string
	}{
		{0, "session_start", fmt.Sprintf(`{"goal":"g","user_prompt":%q}`, prompt)},
		{1, "intent", fmt.Sprintf(`{"intent_id":"own","title":%q}`, prompt)},
		{2, "tool_call", `{"category":"tool","action":"shell","target":"go test","usage":{"total_tokens":7}}`},
		{10, "session_end", `{"outcome":"completed"}`},
	} {
		lines += fmt.Sprintf(`{"id":"e%d","session_id":%q,"seq":%[1]d,"ts":%[3]q,"kind":%q,"actor":{"type":"agent"},"payload":%s}`+"\n",
			i+1, id, stampAfter(time.Duration(told.minute)*time.Minute), told.kind, told.payload)
	}
	return lines
}

// loopingLog runs the tests three times in three seconds, a minute after it begins.
func loopingLog(id, prompt string, begins time.Duration) string {
	line := func(at time.Duration, kind, payload string) string {
		return fmt.Sprintf(`{"type":%q,"timestamp":%q,"payload":%s}`+"\n", kind, stampAfter(begins+at), payload)
	}
	log := line(0, "session_meta", fmt.Sprintf(`{"id":%q}`, id)) + line(0, "event_msg", fmt.Sprintf(`{"type":"user_message","message":%q}`, prompt))
	for i := range 3 {
		log += line(time.Duration(60+i)*time.Second, "response_item", `{"type":"function_call","name":"shell","arguments":"go  TEST"}`)
		log += line(time.Duration(60+i)*time.Second, "event_msg", `{"type":"token_count","info":{"last_token_usage":{"input_tokens":10}}}`)
	}
	return log
}

const cursorLog = "<user_query>Tidy up</user_query>\nTool call: ls\nTool result: a\nTool call: ls\nTool result: a\n"

func TestRawSamplesGiveTheContractsCountsOnce(t *testing.T) {
	owner := runForOwner(t, testConfig())
	for name, want := range map[string]struct {
		adapter        string
		events, tokens int
	}{
		"codex_sample.jsonl": {"codex_jsonl", 7, 150}, "cursor_sample.txt": {"cursor_raw", 8, 0},
		"claude_sample.txt": {"claude_code_transcript", 8, 258}, "claude_structured_sample.jsonl": {"claude_code_jsonl", 7, 305},
	} {
		raw, err := os.ReadFile("../shared/contracts/samples/audit/raw/" + name)
		if err != nil {
			t.Skip(err)
		}
		result := owner.ingests(fmt.Sprintf(`["new_session",%d,0]`, want.events), string(raw))
		if got := result.Get("adapter").Str; got != want.adapter {
			t.Errorf("%s was read as %s", name, got)
		}
		resaved := "\uFEFF\r\n" + strings.ReplaceAll(strings.TrimSpace(string(raw)), "\n", "\r\n\r\n")
		owner.ingests(fmt.Sprintf(`["adapted_session_id",0,%d]`, want.events), resaved)
		owner.reads(result.Get("session_path").Str+"/token-breakdown", "[totals.total_tokens,totals.context_tokens]", fmt.Sprintf("[%d,%[1]d]", want.tokens))
	}
	owner.hasUsed("[3,713]")
}

func TestMergeKeepsRealRepeatsAndIDs(t *testing.T) {
	owner := runForOwner(t, testConfig())
	set := owner.imports(recordedLog("s", "Mend it")).Get("import_set_id").Str
	raw := loopingLog("c", "mend it", time.Minute) + `{"type":"event_msg","timestamp":"2026-03-02T09:00:00Z","payload":{"type":"agent_message","message":"late"}}`
	result := owner.expect(http.StatusOK, "POST /api/import/raw-merge", uploadOf(raw, "import_set_id", set, "target_session_id", "s"))
	if got := result.Get("[inserted,skipped_duplicates,filtered_out_by_time_window]").Raw; got != "[5,2,1]" {
		t.Errorf("merged: %s", result.Raw)
	}
	owner.ingests(`["explicit_merge",0,7]`, raw, "merge_session_id", "s")
	owner.reads("/api/sessions/s", `[events.#.seq,events.#(id%"e?")#.seq,events.#(derived==true)#.scope.intent_id]`,
		`[[1,2,3,4,5,6,7,8,9],[1,2,3,9],["own","own","own","own","own"]]`)
	owner.ingests(`["explicit_merge",7,0]`, raw, "merge_session_id", "s", "dedupe", false)

	owner.expect(http.StatusNotFound, "POST /api/import/raw-merge", uploadOf(raw, "import_set_id", "none", "target_session_id", "s"))
	owner.expect(http.StatusBadRequest, "POST /api/import/raw-merge", uploadOf(raw, "import_set_id", set, "target_session_id", "other"))
	owner.expect(http.StatusBadRequest, "POST /api/import/raw-merge", uploadOf(recordedLog("s", "x"), "import_set_id", set, "target_session_id", "s"))
}

func TestLogWithNoTimesFitsIntoItsTargetAndMayGrow(t *testing.T) {
	owner := runForOwner(t, testConfig())
	owner.imports(recordedLog("s", "Mend it"))
	owner.ingests(`["explicit_merge",5,0]`, cursorLog, "merge_session_id", "s")
	owner.ingests(`["explicit_merge",0,5]`, cursorLog, "merge_session_id", "s")
	owner.reads("/api/sessions/s", "[events.#,events.0.id,events.8.id]", `[9,"e1","e4"]`)

	path := owner.ingests(`["new_session",7,0]`, cursorLog).Get("session_path").Str
	owner.ingests(`["fingerprint_match",1,7]`, cursorLog+"Tool call: ls\n")
	owner.reads(path, "[events.6.payload.action,events.7.kind]", `["ls","session_end"]`)
	owner.ingests(`["new_session",5,0]`, "<user_query>Tidy up</user_query>\nTool call: pwd\nTool result: b\n")
}

func TestFingerprintMatchesInAnyScriptButNotByAStockPhrase(t *testing.T) {
	owner := runForOwner(t, testConfig())
	for i, c := range []struct {
		recorded, raw string
		begins        time.Duration
		want          string
	}{
		{"Make the login form check its fields", "make the LOGIN form check its fields!", 5 * time.Hour, `["fingerprint_match",0.956]`},
		{"Исправь проверку полей формы входа быстро", "исправь проверку полей формы входа быстро.", 0, `["fingerprint_match",1]`},
		{"修复登录表单的字段校验并补充单元测试", "请修复登录表单的字段校验并补充测试", 0, `["fingerprint_match",0.795]`},
		{"run the tests", "run the tests", 20 * time.Minute, `["new_session"]`},
		{"lint the code", "lint the code", 2 * time.Minute, `["fingerprint_match",1]`},
		{"Move all settings into one file today", "Move all settings into one file today", 80 * time.Hour, `["new_session"]`},
	} {
		owner.imports(recordedLog(fmt.Sprint("s", i), c.recorded))
		result := owner.ingests("", loopingLog(fmt.Sprint("c", i), c.raw, c.begins))
		if got := result.Get("[merge_strategy,merge_confidence]").Raw; got != c.want {
			t.Errorf("%q: %s, want %s", c.raw, got, c.want)
		}
		if again := owner.ingests("", loopingLog(fmt.Sprint("c", i), c.raw, c.begins)); again.Get("inserted").Int() != 0 {
			t.Errorf("%q again: %s", c.raw, again.Raw)
		}
	}
}

func TestImportNeverOverwrites(t *testing.T) {
	owner := runForOwner(t, testConfig())
	whole := recordedLog("s", "Mend it")
	imports := func(id string, inserted int64, contents ...string) {
		t.Helper()
		if result := owner.imports(contents...); !strings.HasPrefix(result.Get("sessions.0.session_id").Str+".", id) || result.Get("inserted").Int() != inserted {
			t.Errorf("want %d events in %s: %s", inserted, id, result.Raw)
		}
	}
	imports("s.", 3, whole[:strings.LastIndex(whole, `{"id"`)])
	imports("s.", 1, whole+"broken\n")
	imports("s.", 0, owner.expect(http.StatusOK, "GET /api/sessions/s/export", "").Raw, "no log")
	for _, inserted := range []int64{4, 0} {
		imports("s_", inserted, recordedLog("s", "Another"))
		imports("merged_", 2*inserted, whole, recordedLog("t", "Second"))
	}
	owner.reads("/api/sessions/s", "[user_prompt,events.#]", `["Mend it",4]`)
	owner.hasUsed("[2,14]")
	if refused := owner.expect(http.StatusBadRequest, "POST /api/import/mcp", filesOf("no log")); refused.Get("rejected_files.#").Int() != 1 {
		t.Errorf("refused: %s", refused.Raw)
	}
}

func TestRawInputIsKeptRedactedUntilItsSessionIsPruned(t *testing.T) {
	const secret = "sk-ant-api03-0123456789abcdefghijklmnopqrstuvwxyzABCD"
	raw := loopingLog("c", "use "+secret, 0) + "{broken\n"
	for _, privacy := range []string{"full", "preview", "none"} {
		cfg := testConfig()
		cfg.Privacy.Store = privacy
		owner := runForOwner(t, cfg)
		result := owner.ingests(`["new_session",9,0]`, raw)
		owner.ingests(`["adapted_session_id",0,9]`, raw)
		path := result.Get("raw_path").Str
		if result.Get("bad_lines.#.line").Raw != "[9]" || (path != "") != (privacy == "full") {
			t.Fatalf("%s: %s", privacy, result.Raw)
		}
		if path == "" {
			continue
		}
		if _, kept := owner.send("GET "+path, ""); kept != strings.ReplaceAll(raw, secret, "[redacted]") {
			t.Errorf("kept: %s", kept)
		}
		owner.with("X-None", "").expect(http.StatusUnauthorized, "GET "+path, "")
		owner.newProject("other", "notify").expect(http.StatusNotFound, "GET "+path, "")
		owner.expect(http.StatusOK, "POST /api/history/prune", `{"session":"c"}`)
		owner.expect(http.StatusBadRequest, "POST /api/ingest", uploadOf(raw))
		owner.ingests(`["new_session",9,0]`, loopingLog("c", "anew", time.Since(ingestEpoch)+time.Hour))
		owner.expect(http.StatusNotFound, "GET "+path, "")
	}
}

func TestIngestWithNoKeyFindsNoSessionButByItsWholeID(t *testing.T) {
	const prompt = "Make the login form check its fields"
	owner := runForOwner(t, testConfig())
	nobody, project := owner.with("X-None", ""), owner.newProject("p", "notify")
	set := owner.imports(recordedLog("session", prompt)).Get("import_set_id").Str
	nobody.ingests(`["new_session",9,0]`, loopingLog("a", prompt, 0))
	project.ingests(`["new_session",9,0]`, loopingLog("a", prompt, 0))
	nobody.expect(http.StatusNotFound, "POST /api/ingest", uploadOf(cursorLog, "merge_session_id", "sess"))
	project.expect(http.StatusNotFound, "POST /api/ingest", uploadOf(cursorLog, "merge_session_id", "session"))
	project.expect(http.StatusNotFound, "POST /api/import/raw-merge", uploadOf(cursorLog, "import_set_id", set, "target_session_id", "session"))
	nobody.ingests(`["explicit_merge",5,0]`, cursorLog, "merge_session_id", "session")
}

func transcriptsIn(t *testing.T, home string) (contents []string) {
	check(t, filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		if slashed := filepath.ToSlash(path); strings.HasSuffix(path, ".jsonl") && (strings.Contains(slashed, "/projects/") || strings.Contains(slashed, "/rollout-")) {
			contents = append(contents, string(must(os.ReadFile(path))(t)))
		}
		return err
	}))
	return contents
}

func TestIngestedTranscriptsGiveWhatTheirImportGivesAndNeverCountTwice(t *testing.T) {
	const figures = `sessions.#.[id,agent,prompts,toolCalls,toolErrors,requests,totalTokens]`
	claude, _ := filepath.Glob("../shared/agents/claude-code/cases/*/home")
	codex, _ := filepath.Glob("../shared/agents/codex/cases/*/home")
	if len(claude) == 0 {
		t.Skip("no recordings")
	}
	for _, home := range append(claude, codex...) {
		t.Run(filepath.Base(filepath.Dir(home)), func(t *testing.T) {
			cfg, machine := testConfig(), sim.NewMachine(t.TempDir())
			cfg.DataDir = t.TempDir()
			check(t, os.CopyFS(machine.Host().Home, os.DirFS(home)))
			watching := keyHolder{t, run(t, cfg, machine), "Authorization", "Bearer " + must(datadir.Dir(cfg.DataDir).Token())(t)}
			want := watching.expect(http.StatusOK, "GET /api/history/sessions", "").Get(figures).Raw
			empty := runForOwner(t, testConfig())
			for _, raw := range transcriptsIn(t, home) {
				empty.with("X-None", "").ingests("", raw)
			}
			for _, raw := range transcriptsIn(t, home) {
				empty.ingests("", raw)
				for _, h := range []keyHolder{watching, empty} {
					if result := h.ingests("", raw); result.Get("inserted").Int() != 0 || result.Get("bad_lines").Exists() {
						t.Errorf("ingested again: %s", result.Raw)
					}
				}
			}
			watching.reads("/api/history/sessions", figures, want)
			empty.reads("/api/history/sessions", figures, want)
		})
	}
}

func claudeLine(n int, kind, message string) string {
	return fmt.Sprintf(`{"type":%q,"uuid":"u%d","sessionId":"real","timestamp":%q,"message":%s}`+"\n", kind, n, stampAfter(time.Duration(n)*time.Minute), message)
}

func TestTranscriptMergedIntoARecordingCountsInItsOwnSession(t *testing.T) {
	owner := runForOwner(t, testConfig())
	owner.imports(recordedLog("s", "Mend it"))
	raw := claudeLine(1, "user", `{"role":"user","content":"Mend it"}`) +
		claudeLine(2, "assistant", `{"id":"msg_1","model":"claude-x","content":[{"type":"text","text":"Done"}],"usage":{"input_tokens":90,"output_tokens":10}}`)
	if result := owner.ingests(`["explicit_merge",2,1]`, raw, "merge_session_id", "s"); result.Get("own_session_id").Str != "real" {
		t.Errorf("merged: %s", result.Raw)
	}
	owner.ingests(`["explicit_merge",0,3]`, raw, "merge_session_id", "s")
	owner.reads("/api/sessions/s/token-breakdown", "totals.total_tokens", "107")
	owner.hasUsed("[2,107]")
	owner.with("X-None", "").expect(http.StatusForbidden, "POST /api/ingest", uploadOf(raw+claudeLine(3, "user", `{"role":"user","content":"More"}`)))
}

func TestUsageCountsOnceHoweverLogsAreFused(t *testing.T) {
	owner := runForOwner(t, testConfig())
	logOf := func(id string) string { return strings.ReplaceAll(recordedLog(id, id), `"id":"e`, `"id":"`+id) }
	p, q, r := logOf("p"), logOf("q"), logOf("r")
	owner.imports(p, q)
	owner.imports(p, q, r)
	for _, inserted := range []int64{4, 0} {
		if result := owner.imports(r); result.Get("inserted").Int() != inserted || result.Get("sessions.0.session_id").Str != "r" {
			t.Errorf("want %d events in r: %s", inserted, result.Raw)
		}
	}
	owner.reads("/api/sessions/r/token-breakdown", "totals.total_tokens", "7")
	owner.hasUsed("[3,21]")
}

func TestAMatchedLogDoesNotEndAnOpenRecording(t *testing.T) {
	const prompt = "Mend the rounding of the cart total"
	owner := runForOwner(t, testConfig())
	id := owner.expect(http.StatusOK, "POST /api/gateway/begin", `{"goal":"`+prompt+`"}`).Get("session_id").Str
	owner.ingests(`["fingerprint_match",2,1]`, "<user_query>"+prompt+"</user_query>\nTool call: ls\n")
	owner.reads("/api/sessions/"+id, "[ended_at]", "[]")
	owner.expect(http.StatusOK, "POST /api/gateway/end", `{"outcome":"completed"}`)
	owner.reads("/api/sessions/"+id+"/snapshot", "[outcome,kinds.session_end]", `["completed",1]`)
}
