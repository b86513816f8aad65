package claudecode

import (
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// CopyFormat implements [adapter.CopyReader].
func (*Adapter) CopyFormat() string { return "claude_code_jsonl" }

// CopyParser implements [adapter.CopyReader]. The session is that of the last
// message, since a fork's copied ones may bear their maker's.
func (*Adapter) CopyParser(content string) func([]byte, []event.Record) ([]event.Record, error) {
	var session string
	var found bool
	for rest := content; rest != "" && session == ""; {
		start := strings.LastIndexByte(rest, '\n')
		var l line
		if l.decode([]byte(rest[start+1:])) == nil && (l.kind == "user" || l.kind == "assistant") && l.message.member("content") != "" {
			session, found = strings.Clone(l.session), true
		}
		rest = rest[:max(start, 0)]
	}
	if !found {
		return nil
	}
	return (&parser{Session: session, handed: content}).Parse
}
