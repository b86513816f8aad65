package geminicli

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

// settleTime is the silence after which a reply is taken to have no tool calls.
// The copy that has them follows within a few milliseconds.
const settleTime = 200 * time.Millisecond

// Open implements [follow.Agent].
func (*agent) Open(s follow.Session) follow.Reader {
	if isSnapshot(s.Path) {
		return &snapshotReader{path: s.Path}
	}
	r := &logReader{path: s.Path, subagents: filepath.Join(filepath.Dir(s.Path), filepath.Base(s.ID))}
	r.Logs = follow.Logs{List: r.list, NewParser: func(path string) tail.Parser { return newParser(path) }}
	return r
}

// A logReader follows a session's file and those of its subagents.
type logReader struct {
	follow.Logs
	path, subagents string

	// ending is the id of the parser's ending, first seen at seenAt.
	ending string
	seenAt time.Time
	// still is set if the file had been silent before the latest read began.
	still bool
}

func (r *logReader) list() (files, folders []string) {
	files = []string{r.path}
	entries, _ := os.ReadDir(r.subagents)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".jsonl" {
			files = append(files, filepath.Join(r.subagents, entry.Name()))
		}
	}
	return files, []string{r.subagents}
}

// Read implements [follow.Reader].
func (r *logReader) Read(ctx context.Context, out tail.Sink) error {
	began := time.Now()
	err := r.Logs.Read(ctx, out)
	if p, ok := r.Parser(r.path).(*parser); ok && p.Ending.ID != r.ending {
		r.ending, r.seenAt = p.Ending.ID, time.Now()
	}
	r.still = r.ending != "" && (began.Sub(r.seenAt) >= settleTime || silent(r.path, began.Add(-settleTime)))
	return err
}

// Settle implements [follow.Settler].
func (r *logReader) Settle(out tail.Sink, last bool) time.Duration {
	p, ok := r.Parser(r.path).(*parser)
	switch {
	case !ok || r.ending == "":
	case r.still || last:
		out.Emit(p.settle()...)
	default:
		return max(settleTime-time.Since(r.seenAt), time.Millisecond)
	}
	return 0
}

// silent reports whether a file was last written before a moment.
func silent(path string, since time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && info.ModTime().Before(since)
}
