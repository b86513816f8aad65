package hooks_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/api/hooks"
)

func TestRepliesFollowTheContract(t *testing.T) {
	const invalid = `{"error":"Invalid payload"}`
	r := newRig(t, nil)
	for _, c := range []struct {
		path, body string
		status     int
		reply      string
	}{
		{otherHooks, `{"session_id":"s","hook_event_name":"Novel"}`, 200, `{"ok":true,"event":"Novel","instanceId":"my-agent-s"}`},
		{otherHooks, "\ufeff{}\r\n", 200, `{"ok":true,"instanceId":"my-agent-unknown"}`},
		{otherHooks + "?pid=7", `{"session_id":"t"}`, 200, `{"ok":true,"instanceId":"my-agent-7"}`},
		{otherHooks, `{"session_id":3,"tool_name":[],"hook_event_name":"PostToolUse"}`, 200, `"my-agent-unknown"`},
		{appEvents, `{"method":"account/updated"}`, 200, `{"ok":true}`},
		{otherHooks, ``, 400, invalid},
		{otherHooks, `[]`, 400, invalid},
		{otherHooks, `{"session_id":"s"`, 400, invalid},
		{otherHooks, `{"a":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + `}`, 400, invalid},
		{otherHooks, `{"session_id":"` + strings.Repeat("s", 257) + `"}`, 400, invalid},
		{appEvents, `null`, 400, invalid},
		{otherHooks + "?pid=-1", `{}`, 400, "Invalid pid"},
		{"/api/hooks/a%20b", `{}`, 400, "Invalid agent type"},
		{otherHooks, strings.Repeat(" ", hooks.MaxPayload+1), 413, "over the limit"},
	} {
		if status, reply := r.post(c.path, c.body); status != c.status || !strings.Contains(reply, c.reply) {
			t.Errorf("%s %.60q got %d %s, want %d %s", c.path, c.body, status, reply, c.status, c.reply)
		}
	}
}

func TestOutputOfFifteenMegabytesIsTaken(t *testing.T) {
	r := newRig(t, nil)
	r.play(otherHooks, `idle PostToolUse "tool_input":{"command":"cat"},"tool_output":"`+strings.Repeat("x", 15<<20)+`"`)
	r.expectTools("cat=succeeded")
}

func TestTranscriptPathIsNeverRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	line := `{"type":"assistant","message":{"id":"m","content":"private","usage":{"output_tokens":9}}}` + "\n"
	if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, nil)
	r.play(claudeHooks, `completed Stop "transcript_path":`+strconv.Quote(path))
	if got := r.instance(); got.WatchPath != "" || got.Stats.TotalTokens != 0 || got.Stats.MessageCount != 0 {
		t.Errorf("instance = %+v", got)
	}
}
