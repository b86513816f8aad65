package codex

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// CopyFormat implements [adapter.CopyReader].
func (*Adapter) CopyFormat() string { return "codex_jsonl" }

// CopyParser implements [adapter.CopyReader]. A rollout is known by its first
// object, which names a thread by a UUID or says which Codex wrote it.
func (*Adapter) CopyParser(content string) func([]byte, []event.Record) ([]event.Record, error) {
	for line := range strings.Lines(content) {
		var p parser
		if _, err := p.Parse([]byte(line), nil); err != nil {
			continue
		}
		h := p.Header
		if h.Bare && !gjson.Get(line, "timestamp").Exists() || len(h.Thread) != idLength && h.Originator == "" {
			return nil
		}
		return new(parser).Parse
	}
	return nil
}
