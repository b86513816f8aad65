package loop

import (
	"reflect"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
)

// A call that is made twice has one print, or no loop of it could be seen.
func FuzzPrint(f *testing.F) {
	f.Add("Bash", `{"command":"cd /p && go test ./a.go | tail -5","timeout":9}`, "Exit code: 1\nWall time: 0.5 seconds\nOutput:\nFAIL 12ms pid=41 0xdeadbeef00", []byte{})
	f.Add("exec", `await tools.exec_command({cmd: "ls"}); text(r)`, `{"output":"é","metadata":{"exit_code":2}}`, []byte{})
	f.Add("apply_patch", "*** Begin Patch\n*** Update File: a.go\n-a\n+b\n*** End Patch", "retrying in 3 s", []byte{})
	f.Fuzz(func(t *testing.T, tool, input, output string, edits []byte) {
		call := event.Record{Kind: event.KindToolCall, ID: "a", Name: tool, Outcome: event.Failed, Tool: &event.ToolUse{Input: string(fuzztest.Spoil([]byte(input), edits)), Output: output}}
		first := PrintOf(call)
		if call.ID = "b"; !reflect.DeepEqual(PrintOf(call), first) {
			t.Fatalf("two prints of %+v", *call.Tool)
		}
	})
}
