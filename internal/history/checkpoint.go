package history

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// A Checkpoint is how far one pass of the import has read one file.
type Checkpoint struct {
	Agent, Path string
	// Pass is the depth of the reading. A higher one reads all that a lower one does.
	Pass int
	// ParserVersion rises when a parser is mended. What the new version reads
	// replaces what older ones did, and at the file's end what it did not read
	// again is withdrawn.
	ParserVersion int
	// Size is the file's once it has been read to its end, and negative until then.
	Size    int64
	ModTime time.Time
	// State is the parser's own.
	State []byte
}

// Checkpoints returns all the checkpoints of a pass, without their State.
func (s *Store) Checkpoints(ctx context.Context, pass int) ([]Checkpoint, error) {
	checkpoints, err := s.checkpoints(ctx, "NULL FROM files WHERE pass = ?", pass)
	return checkpoints, failed("list checkpoints", err)
}

// Checkpoint returns one checkpoint, if there is one.
func (s *Store) Checkpoint(ctx context.Context, agent, path string, pass int) (Checkpoint, bool, error) {
	found, err := s.checkpoints(ctx, "state FROM files WHERE path = ? AND agent = ? AND pass = ?", path, agent, pass)
	if err != nil || len(found) == 0 {
		return Checkpoint{}, false, failed("read checkpoint", err)
	}
	return found[0], true, nil
}

func (s *Store) checkpoints(ctx context.Context, rest string, args ...any) (found []Checkpoint, err error) {
	err = eachRow(ctx, s.reader, "SELECT agent, path, pass, parser, size, modified_ns, "+rest+" AND machine = ?", append(args, s.machine), func(rows *sql.Rows) error {
		var (
			c        Checkpoint
			modified int64
		)
		err := rows.Scan(&c.Agent, &c.Path, &c.Pass, &c.ParserVersion, &c.Size, &modified, &c.State)
		if modified != 0 {
			c.ModTime = time.Unix(0, modified)
		}
		found = append(found, c)
		return err
	})
	return found, err
}

// ForgetFiles drops the checkpoints of files that are gone. Their records stay.
func (s *Store) ForgetFiles(ctx context.Context, agent string, paths []string) error {
	return failed("forget files", s.update(ctx, func(t *transaction) error {
		for _, path := range paths {
			if err := t.exec("DELETE FROM files WHERE path = ? AND agent = ? AND machine = ?", path, agent, t.machine); err != nil {
				return err
			}
		}
		return nil
	}))
}

// A file is a row of the files table while a transaction works on it.
type file struct {
	Checkpoint
	id, firstID, lastID int64
	wholeParser         int
	wholeSize           int64
}

// advance takes a batch's checkpoint, if it has one, and returns the batch's origin.
func (t *transaction) advance(c *Checkpoint) (origin, error) {
	if c == nil {
		return origin{parser: noParser}, nil
	}
	name := fileName{c.Agent, c.Path, c.Pass}
	f := t.filesByName[name]
	if f == nil {
		f = &file{}
		err := t.scan("SELECT id, first_id, last_id, whole_parser, whole_size FROM files WHERE path = ? AND agent = ? AND pass = ? AND machine = ?",
			[]any{c.Path, c.Agent, c.Pass, t.machine}, &f.id, &f.firstID, &f.lastID, &f.wholeParser, &f.wholeSize)
		if errors.Is(err, sql.ErrNoRows) {
			f.id, f.wholeParser = t.nextID(), c.ParserVersion
			err = t.scan("SELECT coalesce(min(whole_parser), ?), coalesce(max(whole_size), 0) FROM files WHERE path = ? AND agent = ? AND pass < ? AND machine = ?",
				[]any{c.ParserVersion, c.Path, c.Agent, c.Pass, t.machine}, &f.wholeParser, &f.wholeSize)
		}
		if err != nil {
			return origin{}, err
		}
		t.files[f.id], t.filesByName[name] = f, f
	}
	f.Checkpoint = *c
	return origin{f.id, c.ParserVersion}, nil
}

type fileName struct {
	agent, path string
	pass        int
}

// reviseFiles settles the records of the files that have been read to their end.
func (t *transaction) reviseFiles() error {
	for _, f := range t.files {
		if f.Size < 0 {
			continue
		}
		if f.Size < f.wholeSize || f.ParserVersion > f.wholeParser {
			if err := t.revise(f); err != nil {
				return err
			}
		}
		f.wholeParser, f.wholeSize = f.ParserVersion, f.Size
	}
	return nil
}

// revise withdraws what only an older parser found in a file. A file that has
// shrunk no longer speaks for its records, and they stay for good.
func (t *transaction) revise(f *file) error {
	rows, err := t.load(`JOIN files f ON r.id BETWEEN f.first_id AND f.last_id AND r.file = f.id
		WHERE f.path = ? AND f.agent = ? AND f.pass <= ? AND f.machine = ? AND (? OR r.parser < ?)`,
		f.Path, f.Agent, f.Pass, t.machine, f.Size < f.wholeSize, f.ParserVersion)
	for _, r := range rows {
		switch {
		case f.Size < f.wholeSize:
			r.file = 0
		case r.parser < f.ParserVersion:
			r.Filed, r.file, r.parser = nil, 0, noParser
		}
	}
	return err
}

func (t *transaction) saveFiles() error {
	for _, f := range t.files {
		var modified int64
		if !f.ModTime.IsZero() {
			modified = f.ModTime.UnixNano()
		}
		err := t.exec(`INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
			parser = excluded.parser, size = excluded.size, modified_ns = excluded.modified_ns,
			first_id = excluded.first_id, last_id = excluded.last_id,
			whole_parser = excluded.whole_parser, whole_size = excluded.whole_size, state = excluded.state`,
			f.id, f.Pass, f.Agent, f.Path, f.ParserVersion, f.Size, modified, f.firstID, f.lastID, f.wholeParser, f.wholeSize, f.State, t.machine)
		if err != nil {
			return err
		}
	}
	return nil
}
