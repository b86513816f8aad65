package geminicli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
)

// isSnapshot holds for the file of an older version: one object with all the
// messages, which is written anew at each change. Resuming one copies it to a
// file of lines, under the same ids.
func isSnapshot(path string) bool { return filepath.Ext(path) == ".json" }

func readSnapshot(path string) ([]event.Record, error) {
	content, err := readWhole(path)
	if err != nil || len(content) == 0 {
		return nil, err
	}
	if err := jsonlist.CheckForGJSON(content); err != nil {
		return nil, err
	}
	p := newParser(path)
	records, err := p.Parse(content, nil)
	if err == nil && !gjson.GetBytes(content, "messages").IsArray() {
		return nil, errors.New("the session has no list of messages")
	}
	return append(records, p.settle()...), err
}

// A snapshotReader reads a snapshot again whenever it has changed.
type snapshotReader struct {
	path string
	read fs.FileInfo
}

// Paths implements [follow.Reader].
func (r *snapshotReader) Paths() []string { return []string{r.path} }

// Read implements [follow.Reader].
func (r *snapshotReader) Read(_ context.Context, out tail.Sink) error {
	now, err := os.Stat(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if r.read != nil && now.Size() == r.read.Size() && now.ModTime().Equal(r.read.ModTime()) {
		return nil
	}
	r.read = now
	records, err := readSnapshot(r.path)
	// A file that is caught half written will change again.
	if err != nil && !errors.Is(err, errNotJSON) {
		out.Skip(r.path, err)
	}
	out.Emit(records...)
	return nil
}
