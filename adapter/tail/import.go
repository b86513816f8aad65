package tail

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A batch is committed once it has this many records or covers this many bytes.
const (
	batchRecords = 1000
	batchBytes   = 8 << 20
)

// maxWindow bounds the memory that a .zst file can ask for. It is the zstd
// command's own limit.
const maxWindow = 128 << 20

// A workspace is what an import reads into, and parses into.
type workspace struct {
	chunk   [chunkSize]byte
	records []event.Record
}

// workspaces spares an import of many files new buffers for each, which would be
// most of what it allocates.
var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// savedState is the content of a checkpoint.
type savedState struct {
	Position position `json:"position"`
	Parser   Parser   `json:"parser"`
}

// Import commits the records of the file at path that follow a checkpoint, or
// all of them if that is nil or no longer fits the file. A name that ends in
// ".zst" is decompressed.
//
// A checkpoint always follows a newline. The records of a last line without
// one are committed with the checkpoint before it, and so come again.
func Import(ctx context.Context, path string, checkpoint []byte, newParser func() Parser, out adapter.BatchSink) error {
	job := importer{out: out, newParser: newParser}
	return job.run(ctx, path, checkpoint)
}

func (j *importer) run(ctx context.Context, path string, checkpoint []byte) error {
	file, now, err := openStamped(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	j.skip = func(err error) { j.out.Skip(path, err) }
	j.restore(checkpoint)
	read := j.readPlain
	if strings.HasSuffix(path, ".zst") {
		read = j.readCompressed
	}
	if err := read(ctx, file, now); err != nil {
		return fmt.Errorf("import %s: %w", path, err)
	}
	return nil
}

type importer struct {
	reader
	newParser func() Parser
	out       adapter.BatchSink
}

func (j *importer) restore(checkpoint []byte) {
	saved := savedState{Parser: j.newParser()}
	if json.Unmarshal(checkpoint, &saved) != nil || saved.Parser == nil || saved.Position.offset() <= 0 {
		j.restart()
		return
	}
	j.position, j.parser = saved.Position, saved.Parser
}

func (j *importer) restart() { j.position, j.parser = position{}, j.newParser() }

func (j *importer) readPlain(ctx context.Context, file *os.File, now stamp) error {
	if !j.fits(file, now) {
		j.restart()
	}
	j.File = now
	return j.commitAll(ctx, io.NewSectionReader(file, j.offset(), now.Size-j.offset()))
}

func (j *importer) readCompressed(ctx context.Context, file *os.File, now stamp) error {
	text, err := zstd.NewReader(io.NewSectionReader(file, 0, now.Size),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer text.Close()
	if !j.Whole.isNext(text) {
		j.restart()
		return j.readCompressed(ctx, file, now)
	}
	j.File = now
	return j.commitAll(ctx, text)
}

func (j *importer) commitAll(ctx context.Context, in io.Reader) error {
	space := workspaces.Get().(*workspace)
	j.records = space.records
	defer func() {
		space.records = slices.Delete(j.records, 0, len(j.records))
		workspaces.Put(space)
	}()

	committed := j.offset()
	var commitErr error
	half, readErr := j.consume(cancellable{ctx, in}, space.chunk[:0], func() error {
		if len(j.records) >= batchRecords || j.offset()-committed >= batchBytes {
			committed = j.offset()
			commitErr = j.commit(nil)
		}
		return commitErr
	})
	if commitErr != nil {
		return commitErr
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// What came before a damaged part of the file is still good.
	if err := j.commit(half); err != nil {
		return err
	}
	return readErr
}

// commit saves the parser before it sees the half line, which the next import
// will read again.
func (j *importer) commit(half []byte) error {
	checkpoint, err := json.Marshal(savedState{Position: j.position, Parser: j.parser})
	if err != nil {
		// One line can cause it, by a time past the year 9999. With no checkpoint the records still count.
		j.skip(fmt.Errorf("the parser's state cannot be saved, so the file will be read from its start again: %w", err))
	}
	j.parseEarly(half)
	records := append([]event.Record(nil), j.records...)
	j.records = slices.Delete(j.records, 0, len(j.records))
	return j.out.Commit(records, checkpoint)
}

// cancellable is a reader that fails once its context is done.
type cancellable struct {
	ctx context.Context
	in  io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.in.Read(p)
}
