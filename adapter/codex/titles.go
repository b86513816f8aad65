package codex

import (
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// titlesFile is the index in which all of a home's threads are named.
const titlesFile = "session_index.jsonl"

// A titleParser reads the names of one thread, or of all if Thread is empty.
type titleParser struct{ Thread string }

func (p *titleParser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	thread := gjson.GetBytes(line, "id").Str
	if thread == "" || (p.Thread != "" && thread != p.Thread) {
		return records, nil
	}
	return append(records, event.Record{
		Kind: event.KindSession, Session: session(thread), Source: event.SourceFile, Start: gjson.GetBytes(line, "updated_at").Time(),
		Info: &event.SessionInfo{Title: gjson.GetBytes(line, "thread_name").Str},
	}), nil
}
