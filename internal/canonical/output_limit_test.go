package canonical

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestADerivedOutputIsCutTo3500Characters(t *testing.T) {
	for _, length := range []int{3500, 3501} {
		output := strings.Repeat("é", length)
		call := event.Record{Kind: event.KindToolCall, ID: "c", Name: "Bash", Start: time.Unix(1, 0), End: time.Unix(2, 0), Outcome: event.Succeeded, Tool: &event.ToolUse{Output: output}}
		var kept string
		for _, e := range FromRecords(event.Session{ID: "s"}, []Priced{{Record: call}}).Events {
			kept += gjson.GetBytes(e.Payload["details"], "output").Str
		}
		if got := utf8.RuneCountInString(kept); got != 3500 || (kept == output) != (length == 3500) {
			t.Errorf("%d characters of %d are kept", got, length)
		}
	}
}
