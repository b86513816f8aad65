package copilotcli

import (
	"fmt"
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
