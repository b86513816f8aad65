package codex

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
)

// Whatever the daemon sends, amp only asks to read, and so never answers an
// approval for the user. No status is taken for a lost connection.
func FuzzControlMessages(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{}}
{"id":2,"result":{"data":["a","b"]}}
{"id":3,"result":{"thread":{"id":"a","status":{"type":"idle"}}}}
{"method":"thread/status/changed","params":{"threadId":"b","status":{"type":"active","activeFlags":["waitingOnApproval"]}}}
{"id":1,"method":"item/commandExecution/requestApproval","params":{"threadId":"b"}}
{"method":"thread/status/changed","params":{"threadId":"b","status":{"type":"notLoaded"}}}`), []byte{})
	f.Fuzz(func(t *testing.T, messages, edits []byte) {
		var statuses []threadStatus
		x := exchange{report: func(s threadStatus) { statuses = append(statuses, s) }}
		for message := range bytes.Lines(fuzztest.Spoil(messages, edits)) {
			for _, sent := range x.take(message) {
				if method, _ := sent["method"].(string); !slices.Contains([]string{"initialized", "thread/loaded/list", "thread/read"}, method) {
					t.Fatalf("sent %s in answer to %s", fuzztest.JSON(t, sent), message)
				}
			}
		}
		for _, s := range statuses {
			if s.thread == "" || (s.status.State == event.Waiting) != (s.status.Reason != "") {
				t.Fatalf("reported %+v", s)
			}
		}
	})
}

func TestControlMessagePastTheLimitsIsPassedOver(t *testing.T) {
	list := func(threads int) []byte {
		return []byte(`{"id":2,"result":{"data":[` + strings.Repeat(`"a",`, threads-1) + `"a"]}}`)
	}
	equal(t, "requests", len(new(exchange).take(list(3))), 3)
	equal(t, "requests past the limit", len(new(exchange).take(list(maxControlMessage/8))), 0)
}
