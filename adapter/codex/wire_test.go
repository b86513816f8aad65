package codex

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestRequestsAreNamedByThreadAndKind(t *testing.T) {
	frame := func(meta string) string {
		return `{"type":"response.create","client_metadata":{"x-codex-turn-metadata":` + strconv.Quote(meta) + `}}`
	}
	const prewarm = `{"request_kind":"prewarm"}`
	for _, c := range []struct {
		header []string
		body   string
		// want is the session, subagent and purpose.
		want string
	}{
		{[]string{"session-id", "r", "thread-id", "r"}, `{}`, "r//"},
		{[]string{"session_id", "r", "conversation_id", "r"}, "", "r//"},
		{[]string{"session-id", "r", "thread-id", "t", "x-codex-parent-thread-id", "p"}, "", "r/t/"},
		{[]string{"session_id", "t", "x-codex-parent-thread-id", "p"}, "", "p/t/"},
		{[]string{"thread-id", "r", turnMetadata, `{"request_kind":"compaction"}`}, `{}`, "r//compaction"},
		{[]string{"thread-id", "r", turnMetadata, prewarm}, frame(prewarm), "r//prewarm"},
		{[]string{"thread-id", "r", turnMetadata, prewarm}, frame(`{"request_kind":"turn"}`), "r//"},
		{[]string{"thread-id", "r", turnMetadata, prewarm}, `{"type":"response.create"}`, "r//"},
		{[]string{"thread-id", "r"}, frame(`{"session_id":"n","thread_id":"t"}`), "n/t/"},
		{[]string{"thread-id", "t"}, frame(`{"request_kind":"prewarm","thread_source":"thread_title"}`), "//title"},
		{[]string{"session-id", "r", "thread-id", "t", turnMetadata, `{"thread_source":"thread_title"}`}, "", "r//title"},
		{[]string{"session_id", "r", "originator", "another-program"}, "", "not named"},
	} {
		header := http.Header{"Originator": {"codex-tui"}}
		for pair := range slices.Chunk(c.header, 2) {
			header.Set(pair[0], pair[1])
		}
		got := "not named"
		if caller, ok := New(Options{}).NameRequest(header, []byte(c.body)); ok {
			got = strings.Join([]string{caller.Origin.SessionID, caller.Subagent, caller.Purpose}, "/")
		}
		if got != c.want {
			t.Errorf("%v %s: got %s, want %s", c.header, c.body, got, c.want)
		}
	}
}

func TestResultOnTheWireTellsOfAFailedCommand(t *testing.T) {
	const script = "Script completed\nWall time 0.1 seconds\nOutput:\n\n"
	for text, want := range map[string]string{
		script + `{"chunk_id":"de5f82","exit_code":0,"output":"Exit code: 1"}`:     ":0",
		script + `{"chunk_id":"de5f82","exit_code":3,"output":"cut in the mid`:     "failed:3",
		"Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 2\nOutput:\n": "failed:2",
	} {
		outcome, code := new(Adapter).ReadResult(text)
		if code == nil || string(outcome)+":"+strconv.Itoa(*code) != want {
			t.Errorf("%q gives %q and %v, want %s", text, outcome, code, want)
		}
	}
}
