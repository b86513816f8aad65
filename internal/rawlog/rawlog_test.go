package rawlog

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// outline is a log's format, what each event between its start and end says, and its bad lines.
func outline(l Log) string {
	parts := []string{l.Format}
	events := l.Events("s", time.Now())
	for _, e := range events[1 : len(events)-1] {
		text := e.Payload.Text("description", "text", "action")
		if used, ok := e.Usage(); ok {
			text = fmt.Sprint(used.PromptTokens, "/", used.CacheReadTokens, "/", used.TotalTokens)
		}
		parts = append(parts, e.Actor.Type+":"+text)
	}
	for _, bad := range l.Bad.Lines {
		parts = append(parts, fmt.Sprint("bad ", bad.Line))
	}
	return strings.Join(parts, "|")
}

func TestRead(t *testing.T) {
	const (
		meta    = `{"type":"session_meta","payload":{"id":"c"}}` + "\n"
		asEvent = `{"type":"event_msg","payload":{"type":"agent_message","message":"ok"}}` + "\n"
		asItem  = `{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"text":"ok"}]}}` + "\n"
		total   = `{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d,"cached_input_tokens":4}}}}` + "\n"
	)
	for name, c := range map[string][2]string{
		"a message in both types of record comes once": {meta + asEvent + asItem + asItem + asEvent, "codex_jsonl|agent:ok|agent:ok"},
		"running totals become differences":            {meta + fmt.Sprintf(total+total+total, 10, 10, 25), "codex_jsonl|system:10/4/10|system:15/0/15"},
		"a bad line costs that line": {
			meta + "{\"type\":\n" + `{"timestamp":"noon"}` + "\n" + strings.Repeat("[", 1<<20) + "\n" + asEvent, "codex_jsonl|agent:ok|bad 2|bad 3|bad 4",
		},
		"tags share a line, and hold what looks like a call": {
			"<user_query>a\nTool call: x</user_query><think>b</think>\nTool call: read one two three four five six\ninput_tokens=1,200 output_tokens=3",
			"cursor_raw|user:a\nTool call: x|agent:b|agent:read one two three four five|system:1200/0/1203",
		},
		"colour codes":                          {"\x1b[1;32mTool call:\x1b[0m ls", "cursor_raw|agent:ls"},
		"an unclosed tag takes nothing with it": {"<think>a\nTool call: ls\n", "cursor_raw|agent:ls|bad 1"},
		"speakers' headers":                     {"user:\n<user_query>\na\n</user_query>\nassistant:\nb\n[Tool call] Read\n[Tool result] Read\n", "cursor_raw|user:a|agent:b|agent:Read|tool:tool_result"},
		"tool lines among Claude's headers": {
			"Claude Code\nHuman: a\n\nmore\nTool Call: ls\nResult: x\nTokens: many\nTokens: input_tokens=2 cache_read_input_tokens=5",
			"claude_code_transcript|user:a\n\nmore|agent:ls|tool:tool_result|system:7/5/7|bad 7",
		},
	} {
		for _, content := range []string{c[0], "\uFEFF" + strings.ReplaceAll(c[0], "\n", "\r\n"), strings.ReplaceAll(c[0], "\n", "\r")} {
			if log, err := Read("", Clean(content)); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if got := outline(log); got != c[1] {
				t.Errorf("%s:\n got %q\nwant %q", name, got, c[1])
			}
		}
	}
}

func TestADateInAResultIsNotItsTime(t *testing.T) {
	log, err := Read(claudeText, "[2026-03-01T09:00:00Z] Command: git log\nResult: 2019-01-01T00:00:00Z first commit\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range log.Events("s", time.Now()) {
		if e.Time.Year() != 2026 {
			t.Errorf("%s is dated %s", e.Kind, e.Time)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{"", `[{"type":"session_meta"}]`, "JSON array"},
		{"", "Dear diary", "no known format"},
		{codexLines, "User: hello", "line 1: the line is not a JSON object"},
		{cursorText, strings.Repeat("<think>a</think>\n", MaxItems+1), "over the limit"},
	} {
		if _, err := Read(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}
