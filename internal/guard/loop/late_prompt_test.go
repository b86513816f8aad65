package loop

import (
	"strconv"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestPromptThatIsToldLateForgetsOnlyTheCallsBeforeIt(t *testing.T) {
	for began, want := range map[int64]int64{5: 30, 15: 40, 25: 50} {
		d := NewDetector(3)
		var foundAt int64
		for second := int64(10); second <= 50; second += 10 {
			r := event.Record{
				Kind: event.KindToolCall, ID: strconv.FormatInt(second, 10), Name: "Bash", Outcome: event.Failed,
				Start: time.Unix(second, 0), End: time.Unix(second+1, 0),
				Tool: &event.ToolUse{Input: `{"command":"make"}`, Output: "make: no makefile found"},
			}
			if _, found := d.Observe(Step{Call: r, Print: PrintOf(r), Finished: true}); found {
				foundAt = second
			}
			if second == 20 {
				d.ResetAt("", time.Unix(began, 0))
			}
		}
		if foundAt != want {
			t.Errorf("with a prompt at second %d the loop is found at %d, want %d", began, foundAt, want)
		}
	}
}
