package codex

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// newID returns a version 7 UUID that was made some time ago.
func newID(age time.Duration) string {
	ms := time.Now().Add(-age).UnixMilli()
	return fmt.Sprintf("%08x-%04x-7000-8000-%012x", ms>>16, ms&0xffff, rand.Int64N(1<<48))
}

func lineAt(at time.Time, kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":{%s}}`, at.UTC().Format(time.RFC3339Nano), kind, payload)
}

func line(kind, payload string) string { return lineAt(time.Now(), kind, payload) }

func meta(id, more string) string {
	return line("session_meta", fmt.Sprintf(`"id":%q,"cwd":"/project"%s`, id, more))
}

func childOf(parent string) string {
	return fmt.Sprintf(`,"source":{"subagent":{"thread_spawn":{"parent_thread_id":%q}}}`, parent)
}

func started(turn string) string {
	return line("event_msg", fmt.Sprintf(`"type":"task_started","turn_id":%q`, turn))
}

func completed(more string) string { return line("event_msg", `"type":"task_complete"`+more) }

func said(text string) string {
	return line("event_msg", fmt.Sprintf(`"type":"user_message","message":%q`, text))
}

func usage(id string, input int) string {
	return line("token_usage_record", fmt.Sprintf(`"response_id":%q,"usage":{"input_tokens":%d}`, id, input))
}

func countPayload(total, last int) string {
	return fmt.Sprintf(`"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},"last_token_usage":{"input_tokens":%d}}`, total, last)
}

func count(total, last int) string { return line("event_msg", countPayload(total, last)) }

func called(id, name, input string) string {
	return line("response_item", fmt.Sprintf(`"type":"custom_tool_call","call_id":%q,"name":%q,"input":%q`, id, name, input))
}

func returned(id, output string) string {
	return line("response_item", fmt.Sprintf(`"type":"function_call_output","call_id":%q,"output":%q`, id, output))
}

func ran(command string, exitCode int, at time.Time) string {
	return line("event_msg", fmt.Sprintf(`"type":"item_completed","started_at_ms":%d,"item":{"type":"CommandExecution","id":"exec-1","command":["bash","-lc",%q],"exit_code":%d}`,
		at.UnixMilli(), command, exitCode))
}

// parse wipes each line after use, so that a record that shares it shows.
func parse(t testing.TB, lines ...string) []event.Record {
	t.Helper()
	var p parser
	var records []event.Record
	for _, text := range lines {
		buffer := []byte(text)
		var err error
		records, err = p.Parse(buffer, records)
		must(t, err)
		clear(buffer)
	}
	return records
}

// facts merges the records of one kind.
func facts(records []event.Record, kind event.Kind) []event.Record {
	var merged []event.Record
	place := map[string]int{}
	for _, r := range records {
		if n, seen := place[r.ID]; r.Kind == kind && seen && r.ID != "" {
			merged[n] = event.Merge(merged[n], r)
		} else if r.Kind == kind {
			place[r.ID], merged = len(merged), append(merged, r)
		}
	}
	return merged
}

func TestEachResponseCountsOnce(t *testing.T) {
	parent, oldTurn, child, sibling, newTurn := newID(9*time.Second), newID(8*time.Second), newID(5*time.Second), newID(4*time.Second), newID(0)
	parentFile := []string{meta(parent, ""), started(oldTurn), count(100, 100)}
	copied := func(id, more string) []string {
		return []string{meta(id, more), meta(parent, ""), started(oldTurn), count(100, 100), started(newTurn), count(100, 100), count(150, 50)}
	}
	for name, c := range map[string]struct {
		files           [][]string
		requests, input int64
	}{
		"a repeated token_count adds nothing": {[][]string{{meta(parent, ""), count(100, 100), count(100, 100)}}, 1, 100},
		"two turns of equal size both count":  {[][]string{{meta(parent, ""), count(100, 100), count(200, 100)}}, 2, 200},
		"the record comes first":              {[][]string{{meta(parent, ""), usage("a", 100), count(100, 100), usage("b", 100), count(200, 100)}}, 2, 200},
		"the token_count comes first":         {[][]string{{meta(parent, ""), count(100, 100), usage("a", 100), count(200, 100), usage("b", 100)}}, 2, 200},
		"a newer release resumes the thread":  {[][]string{{meta(parent, ""), count(100, 100), started(newTurn), usage("a", 100)}}, 2, 200},
		"an estimate is no response":          {[][]string{{meta(parent, ""), count(100, 100), count(130, 0)}}, 1, 100},
		"a fork copies its parent":            {[][]string{parentFile, copied(child, `,"forked_from_id":"`+parent+`"`)}, 2, 150},
		"siblings of equal size both count":   {[][]string{parentFile, copied(child, childOf(parent)), copied(sibling, childOf(parent))}, 3, 200},
		"a fork starts from its parent's total": {[][]string{parentFile, {
			meta(child, `,"history_mode":"paginated","history_base":{}`), started(newTurn), count(100, 100), usage("a", 50),
		}}, 2, 150},
		"a fork has no turn ids": {[][]string{parentFile, {
			meta(child, ""), meta(parent, ""), count(100, 100), lineAt(time.Now().Add(time.Hour), "event_msg", countPayload(150, 50)),
		}}, 2, 150},
	} {
		t.Run(name, func(t *testing.T) {
			var records []event.Record
			for _, file := range append(c.files, c.files...) { // reading again changes nothing
				records = append(records, parse(t, file...)...)
			}
			equal(t, "totals", adaptertest.Count(records), adaptertest.Tally{Requests: c.requests, Input: c.input})
		})
	}
}

func TestTokenCountGivesDisjointTokensTheLatestModelAndQuota(t *testing.T) {
	records := parse(t, meta("t", ""), line("turn_context", `"model":"old"`), line("turn_context", `"model":"new"`),
		line("event_msg", `"type":"token_count","info":{"total_token_usage":{"input_tokens":1000,"cached_input_tokens":500,"cache_write_input_tokens":100,`+
			`"output_tokens":200,"reasoning_output_tokens":50}},"rate_limits":{"primary":{"used_percent":12.5,"window_minutes":300,"resets_at":7},"secondary":null,"plan_type":"plus"}`))
	equal(t, "call", *facts(records, event.KindModelCall)[0].Call, event.ModelCall{
		Provider: "openai", Model: "new", LocalID: true, Tokens: &event.Tokens{Input: 400, CacheRead: 500, CacheWrite: 100, Output: 200, Reasoning: 50},
	})
	equal(t, "quota", *facts(records, event.KindQuota)[0].Quota, event.Quota{
		Provider: "openai", Plan: "plus", Windows: []event.QuotaWindow{{Minutes: 300, UsedPercent: 12.5, ResetsAt: 7000}},
	})
}

func TestCompactIsASideJobAndNoCompletion(t *testing.T) {
	records := parse(t, meta("t", ""), started("1"), usage("r", 9),
		line("compacted", `"compaction_response_id":"r","latest_token_usage_record":{"response_id":"r","usage":{"input_tokens":9}}`), completed(""))
	equal(t, "totals", adaptertest.Count(records), adaptertest.Tally{Requests: 1, Input: 9})
	equal(t, "purpose", facts(records, event.KindModelCall)[0].Call.Purpose, "compaction")
	equal(t, "turn ends", len(facts(records, event.KindTurnEnd)), 0)
	equal(t, "last status", records[len(records)-1].Status, &event.Status{State: event.Idle})
}

func TestEachTurnEndsOnceWithItsOutcome(t *testing.T) {
	var got []string
	for _, end := range facts(parse(t, meta("t", ""),
		started("1"), completed(`,"error":null`),
		started("2"), completed(`,"error":{"message":`+strconv.Quote(`{"error":{"message":"Too long."}}`)+`}`),
		started("3"), line("event_msg", `"type":"turn_aborted"`),
		started("killed"), started("5"),
	), event.KindTurnEnd) {
		got = append(got, end.ID+" "+string(end.Outcome)+" "+end.Text)
	}
	equal(t, "ends", got, []string{"1 succeeded ", "2 failed Too long.", "3 interrupted ", "killed interrupted "})
}

func TestToolResultsLoseTheirWrapping(t *testing.T) {
	for output, want := range map[string]string{
		"Chunk ID: ab\nWall time: 0.1 seconds\nProcess exited with code 2\nOriginal token count: 1\nOutput:\nno": "failed 2 no",
		"Exit code: 0\nWall time: 0.1 seconds\nOutput:\nyes":                                                     "succeeded 0 yes",
		`{"chunk_id":"ab","wall_time_seconds":1,"exit_code":1,"output":"no"}`:                                    "failed 1 no",
		`{"output":"no","metadata":{"exit_code":3,"duration_seconds":0.1}}`:                                      "failed 3 no",
		"Script failed\nWall time 0.0 seconds\nOutput:\nboom":                                                    "failed - boom",
		"apply_patch verification failed: gone":                                                                  "failed - apply_patch verification failed: gone",
		"exec command rejected by user":                                                                          "denied - exec command rejected by user",
		"aborted by user after 2.9s":                                                                             "interrupted - aborted by user",
		"Exit code: 0\nWall time: 0 seconds\nOutput:\nScript failed\nExit code: 9":                               "succeeded 0 Script failed\nExit code: 9",
	} {
		r := facts(parse(t, meta("t", ""), called("c", "tool", ""), returned("c", output)), event.KindToolCall)[0]
		code := "-"
		if r.Tool.ExitCode != nil {
			code = strconv.Itoa(*r.Tool.ExitCode)
		}
		equal(t, output, fmt.Sprint(r.Outcome, " ", code, " ", r.Tool.Output), want)
	}
}

func TestAScriptIsSummarizedByWhatItRuns(t *testing.T) {
	for script, want := range map[string]string{
		`text(await tools.exec_command({"cmd": "echo \"a\""}));`:                      `echo "a"`,
		"await tools.exec_command({cmd:'ls'}); await tools.exec_command({cmd:`pwd`})": "ls; pwd",
		`await tools.apply_patch("*** Begin Patch\n*** Add File: a.txt\n+a\n")`:       "a.txt",
		`await tools.mcp__demo__ok({})`:                                               "mcp__demo__ok",
	} {
		equal(t, script, summarize(scriptTool, script), want)
	}
}

func TestAFailedCommandFailsItsOwnScriptOnly(t *testing.T) {
	script := func(id, command string) string {
		return called(id, scriptTool, `tools.exec_command({cmd:"`+command+`"})`)
	}
	hourAgo := time.Now().Add(-time.Hour)
	for name, lines := range map[string][]string{
		"in parallel": {script("good", "a"), script("bad", "b"), ran("b", 1, time.Now()), ran("a", 0, time.Now()), returned("good", ""), returned("bad", "")},
		"in the background": {
			lineAt(hourAgo, "response_item", `"type":"custom_tool_call","call_id":"bad","name":"exec"`), returned("bad", ""),
			script("good", "a"), ran("b", 1, hourAgo), returned("good", ""),
		},
	} {
		got := map[string]event.Outcome{}
		for _, r := range facts(parse(t, append([]string{meta("t", "")}, lines...)...), event.KindToolCall) {
			got[r.ID] = r.Outcome
		}
		equal(t, name, got, map[string]event.Outcome{"good": event.Succeeded, "bad": event.Failed})
	}
}

func TestRolloutsWithoutEnvelopesAreRead(t *testing.T) {
	records := parse(t, `{"id":"t","timestamp":"2025-08-01T10:00:00Z"}`, `{"record_type":"state"}`,
		`{"type":"message","role":"user","content":[{"text":"<environment_context>x"}]}`,
		`{"type":"message","role":"user","content":[{"text":"hi"}]}`,
		`{"type":"local_shell_call","call_id":"c","action":{"command":["ls","-l"]}}`,
		`{"type":"function_call_output","call_id":"c","output":"ok"}`,
		`{"type":"message","role":"assistant","content":[{"text":"done"}]}`,
		`{"type":"message","role":"user","content":[{"text":"hi"}]}`)
	equal(t, "totals", adaptertest.Count(records), adaptertest.Tally{UserPrompts: 2, ToolCalls: 1})
	equal(t, "command", facts(records, event.KindToolCall)[0].Tool.Summary, "ls -l")
	equal(t, "first turn", facts(records, event.KindTurnEnd)[0].Outcome, event.Succeeded)
}

func TestABadLineIsAnErrorAndAnUnknownOneIsNot(t *testing.T) {
	var p parser
	for _, c := range []struct {
		line string
		want error
	}{
		{said("early"), errNoHeader},
		{meta("t", ""), nil},
		{"words", errMalformed},
		{strings.TrimSuffix(said("cut"), "}"), errMalformed},
		{line("from_the_future", `"a":1`), nil},
	} {
		_, err := p.Parse([]byte(c.line), nil)
		equal(t, c.line, err, c.want)
	}
}
