package opencode

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// Before its database, OpenCode kept each row as a file under storage/:
//
//	session/<project>/<session>.json
//	message/<session>/<message>.json
//	part/<message>/<part>.json
//
// The database took them over under the same ids, so the two readings merge.

// fileBatch is about how many records of a session's files are committed at once.
const fileBatch = 1000

func sessionFiles(ctx context.Context, roots []string) ([]adapter.Transcript, error) {
	// A session's file is written again after each turn.
	return follow.Transcripts(ctx, follow.Under(roots, "storage", "session"), func(path string) bool {
		return filepath.Ext(path) == ".json" && filepath.Base(filepath.Dir(filepath.Dir(path))) == "session"
	})
}

// readSessionFile reads a whole session. Only a reading that is under way has a
// checkpoint, which is the path of its last message.
func readSessionFile(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	var header parser
	info, ok := header.object("the session", readRow(path))
	if !ok {
		out.Skip(path, header.skipped[0])
		return out.Commit(nil, nil)
	}
	s := session{
		generation: first, id: idOf(path), parent: text(info, "parentID"), folder: text(info, "directory"),
		title: text(info, "title"), version: text(info, "version"), created: info.Get("time.created").Int(),
	}
	project := filepath.Dir(path)
	s.root = rootOf(s.id, func(id string) (string, bool) {
		row := readRow(filepath.Join(project, filepath.Base(id)+".json"))
		return gjson.Get(row, "parentID").Str, row != ""
	})

	p, storage := newParser(s), filepath.Dir(filepath.Dir(project))
	messages, err := rowFiles(filepath.Join(storage, "message", s.id))
	if err != nil {
		return err
	}
	for _, file := range messages[slices.Index(messages, string(checkpoint))+1:] {
		m, err := readMessageFile(storage, file)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		p.parse(m)
		for _, err := range p.skipped {
			out.Skip(file, err)
		}
		if p.skipped = nil; len(p.records) >= fileBatch {
			if err := out.Commit(p.records, []byte(file)); err != nil {
				return err
			}
			p.records = nil
		}
	}
	return out.Commit(p.records, nil)
}

func readMessageFile(storage, path string) (message, error) {
	m := message{id: idOf(path), data: readRow(path)}
	files, err := rowFiles(filepath.Join(storage, "part", m.id))
	size := len(m.data)
	for _, file := range files {
		data := readRow(file)
		if size += len(data); size > maxMessage {
			m.parts = append(m.parts, part{id: idOf(file)})
			break
		}
		m.parts = append(m.parts, part{idOf(file), data})
	}
	return m, err
}

// rowFiles lists a folder's rows, in the order of their ids.
func rowFiles(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, err
}

// readRow is empty for a file that is unreadable or too large, which the parser then skips.
func readRow(path string) string {
	text, _ := plainfile.Read(path, maxMessage)
	return string(text)
}

func idOf(path string) string { return strings.TrimSuffix(filepath.Base(path), ".json") }
