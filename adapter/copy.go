package adapter

import "github.com/agent-monitor-proxy/amp/bus/event"

// A CopyReader is an [Archive] that can also read a transcript that it is handed,
// with no name and no files beside it. It opens no file for that.
type CopyReader interface {
	// CopyFormat is the name of the agent's transcripts for amp ingest --adapter.
	CopyFormat() string

	// CopyParser returns what appends the records of each line of content in turn,
	// with the keys that Read gives them, or nil if the agent did not write it. An
	// error skips the line, and must not quote it.
	CopyParser(content string) func(line []byte, records []event.Record) ([]event.Record, error)
}
