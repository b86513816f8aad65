package geminicli

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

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

	// ending is the id of the parser's ending, which stands if it is still
	// there in a read that begins after due.
	ending         string
	due, readBegan time.Time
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

// Read implements [follow.Reader]. The first waits out a fresh ending, so that
// the instance is announced in its true state.
func (r *logReader) Read(ctx context.Context, out tail.Sink) error {
	first := r.readBegan.IsZero()
	if err := r.read(ctx, out); err != nil || !first || r.ending == "" {
		return err
	}
	time.Sleep(time.Until(r.due))
	return r.read(ctx, out)
}

func (r *logReader) read(ctx context.Context, out tail.Sink) error {
	r.readBegan = time.Now()
	err := r.Logs.Read(ctx, out)
	if p, ok := r.Parser(r.path).(*parser); ok && p.Ending.ID != r.ending {
		r.ending, r.due = p.Ending.ID, time.Now().Add(p.Ending.doubt())
	}
	return err
}

// Settle implements [follow.Settler].
func (r *logReader) Settle(out tail.Sink, last bool) time.Duration {
	p, ok := r.Parser(r.path).(*parser)
	switch {
	case !ok || r.ending == "":
		return 0
	case r.readBegan.Before(r.due) && !last:
		return max(time.Until(r.due), time.Millisecond)
	}
	r.ending = ""
	out.Emit(p.settle()...)
	return 0
}
