package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/livedb"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// ParserVersion implements [adapter.Archive].
func (*Adapter) ParserVersion() int { return 2 }

// Transcripts implements [adapter.Archive]. One is a whole database, or a
// session of the files that came before.
func (a *Adapter) Transcripts(ctx context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	transcripts, unlisted := sessionFiles(ctx, a.Folders(host))
	databases, failures := a.options.databases(host)
	for _, path := range databases {
		t, err := livedb.Stat(path)
		if failures = errors.Join(failures, err); err == nil {
			transcripts = append(transcripts, t)
		}
	}
	return transcripts, errors.Join(unlisted, failures)
}

// Read implements [adapter.Archive]. A database's checkpoint is the mark of each session.
func (*Adapter) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	if filepath.Ext(path) == ".json" {
		return readSessionFile(ctx, path, checkpoint, out)
	}
	sc := scanner{path: path}
	if json.Unmarshal(checkpoint, &sc.marks) != nil || sc.marks == nil {
		sc.marks = map[string]mark{}
	}
	return sc.scan(ctx, func(readings []reading) error {
		var records []event.Record
		for _, got := range readings {
			records = append(records, got.records...)
			for _, err := range got.skipped {
				out.Skip(path, err)
			}
		}
		checkpoint, err := json.Marshal(sc.marks)
		if err != nil {
			return err
		}
		return out.Commit(records, checkpoint)
	})
}
