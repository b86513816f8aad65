package geminicli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	chats    = ".gemini/tmp/app/chats/"
	header   = `{"sessionId":"s","startTime":"2025-01-01T00:00:00Z","kind":"main"}`
	touched  = `{"$set":{"lastUpdated":"2025-01-01T00:00:01Z"}}`
	reloaded = `{"$set":{"sessionId":"s"}}`
	billed   = `,"model":"m","tokens":{"input":100,"cached":40,"output":5,"thoughts":2,"tool":1}`
)

func said(id, kind, text string, more ...string) string {
	return fmt.Sprintf(`{"id":%q,"timestamp":"2025-01-01T00:00:01Z","type":%q,"content":[{"text":%q}]%s}`, id, kind, text, strings.Join(more, ""))
}

func called(status, response string) string {
	return fmt.Sprintf(`,"toolCalls":[{"id":"c","name":"run_shell_command","status":%q,"result":[{"functionResponse":{"id":"c","response":{%s}}}]}]`, status, response)
}

func lines(all ...string) string { return strings.Join(all, "\n") + "\n" }

func readHome(t *testing.T, files map[string]string) []event.Record {
	t.Helper()
	home := t.TempDir()
	for name, content := range files {
		must(t, save(filepath.Join(home, name), content))
	}
	return adaptertest.Records(t, New(Options{}), home)
}

// story lists each prompt, result, note and end of a turn once.
func story(records []event.Record) string {
	var told []string
	for _, r := range records {
		fact := fmt.Sprintf("%s:%s", r.Kind, cmp.Or(string(r.Outcome), r.Name, r.Text))
		if r.Kind == event.KindPrompt || r.Kind == event.KindNote || r.Outcome != "" {
			told = append(told, fact)
		}
	}
	return strings.Join(slices.Compact(told), " ")
}

func TestLinesTellTheirStory(t *testing.T) {
	ask, answer := said("u", "user", "go"), said("g", "gemini", "ok", billed)
	for name, c := range map[string]struct{ file, want string }{
		"each turn ends once": {
			lines(ask, answer, said("u2", "user", "more"), said("g2", "gemini", "ok", billed)),
			"prompt:go turn_end:succeeded prompt:more turn_end:succeeded",
		},
		"a bare copy ends nothing": {lines(ask, answer, touched, said("g", "gemini", "ok", billed, called("scheduled", ""))), "prompt:go"},
		"a headless failure":       {lines(ask, `{"$rewindTo":"u"}`), "prompt:go turn_end:failed"},
		"a later rewind":           {lines(ask, answer, `{"$rewindTo":"u"}`), "prompt:go turn_end:succeeded"},
		"a late cancellation": {
			lines(ask, `{"$patch":{"removeIds":["u"]}}`, said("i", "info", "Request cancelled.")), "prompt:go turn_end:interrupted",
		},
		"an error between turns": {lines(ask, answer, said("e", "error", "No such tag")), "prompt:go turn_end:succeeded"},
		"a refusal": {
			lines(ask, answer, said("g", "gemini", "ok", billed, called("cancelled", `"error":"User denied execution."`)), said("i", "info", "Request cancelled.")),
			"prompt:go tool_call:denied turn_end:interrupted",
		},
		"a compaction within a turn": {
			lines(ask, reloaded, said("x", "user", "summary"), said("y", "gemini", compactionReply), said("z", "user", "go"), `{"$patch":{"removeIds":["u"]}}`, touched),
			"prompt:go note:compaction",
		},
		"a prompt after a resume": {lines(reloaded, ask, touched), "prompt:go"},
		"a loaded conversation": {
			lines(said("c1", "user", "<session_context>"), said("c2", "user", "<session_context>"), said("x", "user", "old"), touched, `{"$patch":{"removeIds":["c1"]}}`, ask),
			"prompt:go",
		},
		"a replaced history": {lines(ask, answer, `{"$set":{"messages":[`+said("x", "user", "go")+","+answer+`]}}`), "prompt:go turn_end:succeeded"},
		"what was typed":     {lines(said("u", "user", "see @a and its content", `,"displayContent":"see @a"`)), "prompt:see @a"},
		"a slash command":    {lines(said("u", "user", "Review it", `,"displayContent":"/review"`), answer), "turn_end:succeeded"},
		"the user's shell":   {lines(said("u", "user", "I ran the following shell command:\n```sh\nls")), ""},
		"a call that a kill left open": {
			lines(said("g", "gemini", "", billed, called("scheduled", "")), reloaded,
				`{"id":"r","type":"user","content":[{"functionResponse":{"id":"c","response":{"error":"Operation interrupted or cancelled."}}}]}`),
			"tool_call:interrupted",
		},
	} {
		if got := story(readHome(t, map[string]string{chats + "session-1.jsonl": header + "\n" + c.file})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFailedTurnHasItsError(t *testing.T) {
	file := lines(header, said("u", "user", "go"), `{"$patch":{"removeIds":["u"]}}`, touched, said("e", "error", "[API Error: 400]"))
	records := readHome(t, map[string]string{chats + "session-1.jsonl": file})
	if last := records[len(records)-1]; last.Outcome != event.Failed || last.Text != "[API Error: 400]" {
		t.Errorf("the last record is %+v", last)
	}
}

func TestSnapshotAndItsCopyCountOnce(t *testing.T) {
	ask, answer := said("u", "user", "go"), said("g", "gemini", "ok", billed, called("error", `"error":"no"`))
	snapshot := "\uFEFF{\r\n\"sessionId\":\"s\",\r\n\"messages\":[\r\n" + ask + ",\r\n" + answer + "\r\n]}\r\n"
	want := adaptertest.Tally{Requests: 1, Input: 61, CacheRead: 40, Output: 7, Reasoning: 2, ToolCalls: 1, ToolErrors: 1, UserPrompts: 1}
	files := map[string]string{}
	for _, file := range [][2]string{{"session-1.json", snapshot}, {"session-1.jsonl", lines(header, ask, answer, reloaded)}} {
		files[chats+file[0]] = file[1]
		if got := adaptertest.Count(readHome(t, files)); got != want {
			t.Errorf("with %s: got %+v, want %+v", file[0], got, want)
		}
	}
}

func TestImportedMessagesAreCopied(t *testing.T) {
	file := lines(
		`{"sessionId":"fork","startTime":"2025-02-01T00:00:00Z"}`, said("import-1", "info", "Imported session from a"),
		said("u", "user", "go"), said("old", "gemini", "ok", billed), strings.Replace(said("new", "gemini", "ok", billed), "2025-01", "2025-03", 1),
	)
	copied := map[string]bool{}
	for _, r := range readHome(t, map[string]string{chats + "session-1.jsonl": file}) {
		if r.Kind == event.KindModelCall || r.Kind == event.KindPrompt {
			copied[r.ID] = r.Copied
		}
	}
	if len(copied) != 2 || !copied["old"] || copied["new"] {
		t.Errorf("copied: %v", copied)
	}
}

func TestSubagentIsPartOfItsParent(t *testing.T) {
	call := `,"toolCalls":[{"id":"c","name":"invoke_agent","args":{"agent_name":"scout"},"status":"success","agentId":"kid","result":"Termination Reason: TIMEOUT"}]`
	records := readHome(t, map[string]string{
		chats + "session-1.jsonl": lines(header, said("g", "gemini", "", billed, call)),
		chats + "s/kid.jsonl":     lines(`{"sessionId":"kid","kind":"subagent"}`, said("t", "user", "look"), said("k", "gemini", "hm", billed)),
	})
	var got []string
	for _, r := range records {
		if r.Subagent == "kid" && r.Session.ID == "s" {
			got = append(got, string(r.Kind)+string(r.Outcome))
		}
	}
	slices.Sort(got)
	if want := []string{"model_call", "prompt", "reply", "session", "turn_endfailed"}; !slices.Equal(slices.Compact(got), want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestProjectIsFoundThreeWays(t *testing.T) {
	registered := `{"projects":{"/src/my.app":"app"}}`
	for store, files := range map[string]map[string]string{
		"marked":              {".gemini/tmp/marked/.project_root": "\uFEFF/src/my.app\r\n"},
		"app":                 {".gemini/projects.json": registered},
		hashOf("/src/my.app"): {".gemini/projects.json": registered},
	} {
		files[".gemini/tmp/"+store+"/chats/session-1.jsonl"] = lines(header, said("u", "user", "go"))
		if got := readHome(t, files)[0].Info.Project; got != "/src/my.app" {
			t.Errorf("the project of %s is %q", store, got)
		}
	}
}

func TestExitCodeComesFromTheLastLinesAlone(t *testing.T) {
	for output, want := range map[string]string{
		"Output: a\nProcess Group PGID: 1":                                  "succeeded 0",
		"Output: a\nExit Code: 2\nProcess Group PGID: 1":                    "failed 2",
		"Output: a\nExit Code: 2\nb\nProcess Group PGID: 1":                 "succeeded 0",
		"Command: a\nExit Code: 1\nSignal: (none)\nBackground PIDs: (none)": "failed 1",
		"Output: a\nSignal: 9":                                              "failed",
		"Command moved to background (PID: 4).":                             "succeeded",
	} {
		outcome, code := commandOutcome(output)
		got := string(outcome)
		if code != nil {
			got += fmt.Sprint(" ", *code)
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", output, got, want)
		}
	}
}

func TestBadLineIsRefusedAndTheNextIsRead(t *testing.T) {
	p, ask := newParser("session-1.jsonl"), said("u", "user", "go")
	for _, line := range []string{ask, `{"id":`, `[]`} {
		if _, err := p.Parse([]byte(line), nil); err == nil {
			t.Errorf("%s gave no error", line)
		}
	}
	_, err := p.Parse([]byte(header), nil)
	must(t, err)
	records, err := p.Parse([]byte(ask), nil)
	if must(t, err); story(records) != "prompt:go" {
		t.Errorf("got %+v", records)
	}
}

func TestTokensThatAreNoCountsAreUnknown(t *testing.T) {
	for _, tokens := range []string{
		`"input":"many","output":5`, `"input":9,"output":null`, `"input":9,"output":5,"thoughts":"x"`, `"input":9,"output":5,"cached":-1`, `"input":0,"output":0`,
	} {
		answer := said("g", "gemini", "", `,"model":"m","tokens":{`+tokens+`}`, called("scheduled", ""))
		records := readHome(t, map[string]string{chats + "session-1.jsonl": lines(header, answer)})
		if call := records[1].Call; call == nil || call.Tokens != nil {
			t.Errorf("%s: got the call %+v", tokens, call)
		}
	}
}
