package geminicli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// ParserVersion implements [adapter.Archive].
func (*Adapter) ParserVersion() int { return 2 }

// Transcripts implements [adapter.Archive].
func (a *Adapter) Transcripts(ctx context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	return follow.Transcripts(ctx, follow.Under(a.options.roots(host), storesFolder), isTranscript)
}

// Read implements [adapter.Archive].
func (*Adapter) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	if isSnapshot(path) {
		return importSnapshot(path, out)
	}
	before, err := os.Stat(path)
	if err != nil {
		return err
	}
	var p *parser
	sink := &checkpointKeeper{BatchSink: out}
	err = tail.Import(ctx, path, checkpoint, func() tail.Parser { p = newParser(path); return p }, sink)
	if err != nil || p.Ending.ID == "" {
		return err
	}
	// The last turn has ended if nothing follows. A file that grows is read again.
	time.Sleep(p.Ending.doubt())
	if after, err := os.Stat(path); err != nil || after.Size() != before.Size() {
		return err
	}
	return out.Commit(p.settle(), sink.checkpoint)
}

func importSnapshot(path string, out adapter.BatchSink) error {
	records, err := readSnapshot(path)
	if unreadable := new(fs.PathError); errors.As(err, &unreadable) {
		return err
	} else if err != nil {
		out.Skip(path, err)
	}
	return out.Commit(records, nil)
}

// A checkpointKeeper remembers the last checkpoint that passed through it.
type checkpointKeeper struct {
	adapter.BatchSink
	checkpoint []byte
}

func (k *checkpointKeeper) Commit(records []event.Record, checkpoint []byte) error {
	k.checkpoint = checkpoint
	return k.BatchSink.Commit(records, checkpoint)
}
