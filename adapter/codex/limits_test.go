package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const firstLine = `{"timestamp":"2026-01-01T00:00:00Z","type":"session_meta","payload":{"id":"thread","cwd":"/app"}}`

func TestCallsThatAreRememberedAreBounded(t *testing.T) {
	var p parser
	if _, err := p.Parse([]byte(firstLine), nil); err != nil {
		t.Fatal(err)
	}
	item := func(kind string, n int) {
		line := fmt.Sprintf(`{"timestamp":"2026-01-01T00:00:00Z","type":"response_item","payload":{"type":%q,"name":%q,"call_id":"c%d","output":"ok"}}`, kind, scriptTool, n)
		if _, err := p.Parse([]byte(line), nil); err != nil {
			t.Fatal(err)
		}
	}
	for n := range 9 {
		item("custom_tool_call", n)
		item("custom_tool_call_output", n)
	}
	for n := range 65 {
		item("custom_tool_call", 100+n)
	}
	if len(p.Pending) != 64 || len(p.Scripts) != 8 {
		t.Errorf("%d calls and %d scripts are remembered", len(p.Pending), len(p.Scripts))
	}
}

func TestDiscoveryReadsAFirstLineUpToItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rollout.jsonl")
	for size, want := range map[int]bool{16 << 20: true, 16<<20 + 1: false} {
		if err := os.WriteFile(path, []byte(strings.Repeat(" ", size-len(firstLine)-1)+firstLine+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(fmt.Sprint(readHeader(path)), "thread"); got != want {
			t.Errorf("a line of %d bytes was read: %t", size, got)
		}
	}
}
