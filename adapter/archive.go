package adapter

import (
	"context"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// An Archive is an adapter that can read past sessions, with the same parser
// that it watches with.
type Archive interface {
	// Transcripts lists all that the agent keeps on disk. With an error it
	// still returns those that it found.
	Transcripts(ctx context.Context, host Host) ([]Transcript, error)

	// Read reports the records of the transcript at path that follow a
	// checkpoint, or all of them if that is nil or no longer fits the file.
	Read(ctx context.Context, path string, checkpoint []byte, out BatchSink) error

	// ParserVersion is raised whenever the parser is mended, so that the
	// transcripts that an earlier one read are read again.
	ParserVersion() int
}

// A UsageArchive is an [Archive] with a quicker way to what a usage report needs.
type UsageArchive interface {
	// ReadUsage is like Read, but reports only its model calls, which may
	// come merged, and its session records that are not of a subagent.
	// Its checkpoints are not for Read, nor Read's for it.
	ReadUsage(ctx context.Context, path string, checkpoint []byte, out BatchSink) error
}

// A Transcript is one file of past sessions. It has changed if its Size or
// ModTime has.
type Transcript struct {
	Path    string
	Size    int64
	ModTime time.Time
}

// A BatchSink takes what an [Archive] reads.
type BatchSink interface {
	// Commit takes the next records, which may be none, and the checkpoint
	// that follows them. It may keep both. An error ends the reading.
	Commit(records []event.Record, checkpoint []byte) error
	// Skip is as in [Sink].
	Skip(path string, err error)
}
