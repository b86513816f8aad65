package spanfile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
)

// headBytes is how far into a .json file its first span must be named.
const headBytes = 64 << 10

var errTooLarge = fmt.Errorf("the document is over the limit of %d MB", tail.MaxLine>>20)

func isLines(path string) bool { return strings.EqualFold(filepath.Ext(path), ".jsonl") }

func mayHoldSpans(path string) bool {
	return isLines(path) || strings.EqualFold(filepath.Ext(path), ".json")
}

// A reading is one look at a file that has changed. It is an [adapter.BatchSink].
type reading struct {
	// file moves on with each batch.
	file   file
	parser *parser
	// ofSpans is whether its head names a span, though that line may never reach the parser.
	ofSpans bool
	// take gets each batch, the bytes that it came from, and the file after it.
	take func(records []event.Record, bytes int, after file) error
}

func (r *reading) newParser() tail.Parser {
	r.parser = &parser{path: r.file.Path}
	return r.parser
}

// Commit implements [adapter.BatchSink].
func (r *reading) Commit(records []event.Record, position []byte) error {
	parsed := r.parser.parsed
	r.parser.Tally.OfSpans = r.parser.Tally.OfSpans || r.ofSpans
	r.file.Position, r.file.Tally, r.parser.parsed = position, r.parser.Tally, 0
	return r.take(records, parsed, r.file)
}

// Skip implements [adapter.BatchSink].
func (r *reading) Skip(_ string, cause error) { r.parser.Tally.skip(cause) }

// read takes what is new. A .json file is one document, unless its first line
// is one, as in the files of the OpenTelemetry Collector.
func (r *reading) read(ctx context.Context) error {
	opened, err := os.Open(r.file.Path)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	in := bufio.NewReaderSize(io.LimitReader(opened, tail.MaxLine+1), headBytes)
	head, err := in.Peek(headBytes)
	if ignoreEOF(err) != nil {
		return err
	}
	r.ofSpans = mentionsSpans(head)
	if !isLines(r.file.Path) {
		if !r.ofSpans {
			return r.takeDocument(nil)
		}
		if document, byLines, err := readDocument(in); err != nil {
			return err
		} else if !byLines {
			return r.takeDocument(document)
		}
	}
	return tail.Import(ctx, r.file.Path, r.file.Position, r.newParser, r)
}

func (r *reading) takeDocument(document []byte) error {
	r.newParser()
	if len(document) > tail.MaxLine {
		r.Skip("", errTooLarge)
		return r.Commit(nil, nil)
	}
	if err := jsonlist.CheckForGJSON(document); err != nil {
		r.Skip("", err)
		return r.Commit(nil, nil)
	}
	records, err := r.parser.Parse(document, nil)
	if err != nil {
		r.Skip("", err)
	}
	return r.Commit(records, nil)
}

// readDocument returns nothing of a file that is to be read by lines.
func readDocument(in *bufio.Reader) (document []byte, byLines bool, err error) {
	for len(bytes.TrimSpace(document)) == 0 && err == nil {
		document, err = in.ReadBytes('\n')
		document = bytes.TrimPrefix(document, []byte("\uFEFF"))
	}
	if err = ignoreEOF(err); err != nil || json.Valid(document) {
		return nil, true, err
	}
	rest, err := io.ReadAll(in)
	return append(document, rest...), false, err
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
