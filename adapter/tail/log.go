package tail

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A Sink takes what a [Log] reads. An adapter.Sink is one.
type Sink interface {
	// Emit does not keep the slice.
	Emit(records ...event.Record)
	Skip(path string, err error)
}

// A Log is one file of lines that an agent appends to. It holds no descriptor
// and no buffer between reads, and is not safe for concurrent use.
type Log struct {
	path      string
	newParser func() Parser
	reader    reader
	// seen is how far the file has been looked at. It is past the reader's
	// position while half a line is held.
	seen int64
}

// NewLog returns a log that will read path from its start.
func NewLog(path string, newParser func() Parser) *Log {
	return &Log{path: path, newParser: newParser, reader: reader{parser: newParser()}}
}

// Parser returns the parser in use. A [Log.Read] may replace it.
func (l *Log) Parser() Parser { return l.reader.parser }

// Read emits the records of the lines that are new, in bounded batches. A
// missing file is no error. If what was read before has changed, it starts
// again with a new parser.
func (l *Log) Read(out Sink) error {
	file, now, err := openStamped(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	r := &l.reader
	switch {
	case !r.fits(file, now) || !r.early.isIn(file):
		*r, l.seen = reader{parser: l.newParser()}, 0
	case now != r.File && (now.ID != r.File.ID || now.Size <= r.File.Size):
		l.seen = r.offset() // The half line may be another one now.
	}
	r.File = now
	if now.Size > l.seen && (l.seen == r.offset() || mayEndLine(file, l.seen, now.Size)) {
		if err := l.emitLines(file, out); err != nil {
			l.seen = r.offset()
			return fmt.Errorf("read %s: %w", l.path, err)
		}
	}
	l.seen = now.Size
	return nil
}

func (l *Log) emitLines(file *os.File, out Sink) error {
	r := &l.reader
	r.skip = func(err error) { out.Skip(l.path, err) }
	defer func() { r.records, r.skip = nil, nil }()
	emit := func() error {
		if len(r.records) > 0 {
			out.Emit(r.records...)
			r.records = r.records[:0]
		}
		return nil
	}
	size := r.File.Size - r.offset()
	half, err := r.consume(io.NewSectionReader(file, r.offset(), size), make([]byte, 0, min(size+1, chunkSize)), emit)
	if err != nil {
		return err
	}
	r.parseEarly(half)
	return emit()
}

// mayEndLine reports whether the bytes from one offset to another can finish
// the half line before them. It spares reading a long line anew for each
// piece of it that arrives.
func mayEndLine(file io.ReaderAt, from, to int64) bool {
	chunk := make([]byte, min(to-from, chunkSize))
	for ; from < to; from += int64(len(chunk)) {
		chunk = chunk[:min(to-from, chunkSize)]
		if _, err := file.ReadAt(chunk, from); err != nil || slices.Contains(chunk, '\n') {
			return true
		}
	}
	return chunk[len(chunk)-1] == '}'
}
