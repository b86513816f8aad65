package copilotcli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatIsOpenIsBounded(t *testing.T) {
	var p parser
	for i := range 257 {
		for _, kind := range []string{"tool.execution_start", "permission.requested"} {
			line := fmt.Sprintf(`{"type":%q,"id":"e%[2]d","agentId":"a%[2]d","timestamp":"2026-01-01T00:00:00Z",`+
				`"data":{"toolCallId":"t%[2]d","toolName":"bash","requestId":"r%[2]d"}}`, kind, i)
			if _, err := p.Parse([]byte(line), nil); err != nil {
				t.Fatal(err)
			}
		}
	}
	if got := [3]int{len(p.Tools), len(p.Asks), len(p.Subagents)}; got != [3]int{256, 256, 256} {
		t.Errorf("calls, approvals and subagents: %v", got)
	}
}

func TestWorkspaceIsReadUpToItsLimit(t *testing.T) {
	const workspace = "name: a\n"
	p := parser{folder: t.TempDir()}
	for size, want := range map[int]string{1 << 20: "a", 1<<20 + 1: ""} {
		if err := os.WriteFile(filepath.Join(p.folder, "workspace.yaml"), []byte(workspace+strings.Repeat("#", size-len(workspace))), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := p.title(); got != want {
			t.Errorf("of %d bytes: %q", size, got)
		}
	}
}
