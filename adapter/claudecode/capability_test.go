package claudecode

import (
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestTranscriptTellsOfServersAndHooksWithoutTheirArguments(t *testing.T) {
	p := newParser("/home/dev/.claude/projects/app/s.jsonl")
	var got []string
	for _, fields := range []string{
		`"type":"attachment","attachment":{"type":"deferred_tools_delta","addedNames":["WebFetch","mcp__jira__add","mcp__jira__find","mcp__db__ask"]}`,
		`"type":"attachment","attachment":{"type":"hook_success","hookEvent":"SessionStart","command":"KEY=private python3 -u \"$DIR/hooks/rules.py\" private"}`,
		`"type":"attachment","attachment":{"type":"hook_additional_context","hookEvent":"SessionStart","content":["private"]}`,
		`"type":"attachment","attachment":{"type":"hook_blocking_error","hookEvent":"PostToolUse","blockingError":{"command":"./lint --all"}}`,
		`"type":"system","subtype":"stop_hook_summary","hookInfos":[{"command":"'/usr/bin/amp' hook claude-code"},{}]`,
	} {
		records, err := p.Parse([]byte(`{"sessionId":"s","timestamp":"2026-01-01T00:00:00Z",`+fields+`}`), nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range records {
			if r.Name == event.NoteCapability {
				got = append(got, strings.TrimSpace(r.Attrs["type"]+" "+r.Attrs["name"]+" "+r.Attrs["event"]))
			}
		}
	}
	want := []string{"mcp_server jira", "mcp_server db", "hook rules.py SessionStart", "hook lint PostToolUse", "hook amp Stop"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
