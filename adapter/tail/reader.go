package tail

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
)

// MaxLine is the length in bytes of the longest line that is parsed.
const MaxLine = 64 << 20

// chunkSize is how much is read at a time, unless one line is longer.
const chunkSize = 256 << 10

var errTooLong = fmt.Errorf("longer than the limit of %d MB", MaxLine>>20)

var errBareCR = errors.New("its records end in a carriage return with no line feed")

// A Parser turns the lines of one file into records. It is a pointer to a
// struct, and a checkpoint holds what encoding/json keeps of it.
type Parser interface {
	// Parse appends the records of one line. The line is only valid during
	// the call. An error skips the line, and must not quote it.
	Parse(line []byte, records []event.Record) ([]event.Record, error)
}

// A reader passes lines to a parser. Its position always follows a newline.
type reader struct {
	position
	parser  Parser
	records []event.Record
	skip    func(error)
	// keep, if set, thins out the records that follow the known ones.
	keep func(records []event.Record, known int) []event.Record
	// early is the line after the position, if it was parsed before its
	// newline came.
	early span
}

// consume parses the whole lines of in, through a buffer that it outgrows
// if need be, and returns the half line after them. It calls flush whenever the position,
// the parser and the records agree.
func (r *reader) consume(in io.Reader, buffer []byte, flush func() error) ([]byte, error) {
	for {
		held := len(buffer)
		n, err := in.Read(buffer[held:min(cap(buffer), held+chunkSize)])
		buffer = buffer[:held+n]
		if bytes.IndexByte(buffer[held:], '\n') >= 0 {
			end := r.parseLines(buffer)
			buffer = buffer[:copy(buffer, buffer[end:])]
			if err := flush(); err != nil {
				return nil, err
			}
		}
		if err == nil && len(buffer) > MaxLine {
			in, err = r.skipLine(buffer, in)
			buffer = make([]byte, 0, chunkSize)
		}
		switch {
		case errors.Is(err, io.EOF):
			return buffer, nil
		case err != nil:
			return nil, err
		case len(buffer) == cap(buffer):
			buffer = append(make([]byte, 0, min(4*cap(buffer), MaxLine)+1), buffer...)
		}
	}
}

// skipLine passes over the line that begins with start, and returns what
// follows it. If the line has no end yet, the position stays before it.
func (r *reader) skipLine(start []byte, in io.Reader) (io.Reader, error) {
	after := r.position
	after.advance(start)
	chunk := make([]byte, chunkSize)
	for {
		n, err := in.Read(chunk)
		if end := bytes.IndexByte(chunk[:n], '\n') + 1; end > 0 {
			after.advance(chunk[:end])
			r.skipped(errTooLong)
			r.position, r.early = after, span{}
			r.Lines++
			return io.MultiReader(bytes.NewReader(chunk[end:n]), in), nil
		}
		if err != nil {
			return nil, err
		}
		after.advance(chunk[:n])
	}
}

// parseLines returns the length of the whole lines in text.
func (r *reader) parseLines(text []byte) int {
	end := 0
	for line := range bytes.Lines(text) {
		if line[len(line)-1] != '\n' {
			break
		}
		end += len(line)
		if !r.parsedEarly(line) {
			r.parse(line)
		}
		r.early = span{}
		r.Lines++
	}
	r.advance(text[:end])
	return end
}

// parseEarly parses a line that has no newline, if it is a whole JSON object.
// The position stays before it.
func (r *reader) parseEarly(line []byte) {
	text := bytes.TrimSpace(trimLine(line))
	if hasBareCR(text) {
		r.skipped(errBareCR)
	} else if bytes.HasSuffix(text, []byte("}")) && !r.parsedEarly(line) && json.Valid(text) {
		r.parse(line)
		r.early = span{From: r.offset()}
		r.early.extend(line)
	}
}

func (r *reader) parsedEarly(line []byte) bool {
	return r.early.Len > 0 && r.early.Len <= int64(len(line)) && isBlank(line[r.early.Len:])
}

func (r *reader) parse(line []byte) {
	if line = trimLine(line); isBlank(line) {
		return
	}
	if hasBareCR(line) {
		r.skipped(errBareCR)
		return
	}
	if err := jsonlist.CheckForGJSON(line); err != nil {
		r.skipped(err)
		return
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			r.skipped(fmt.Errorf("the parser panicked: %w", cause))
		default: // Any other value may quote the line.
			r.skipped(fmt.Errorf("the parser panicked with a %T", cause))
		}
	}()
	records, err := r.parser.Parse(line[:len(line):len(line)], r.records)
	if err != nil {
		r.skipped(err)
		return
	}
	if len(records) <= len(r.records) {
		return
	}
	if r.keep != nil {
		records = r.keep(records, len(r.records))
	}
	r.records = records
}

func (r *reader) skipped(cause error) {
	r.skip(fmt.Errorf("line %d: %w", r.Lines+1, cause))
}

func trimLine(line []byte) []byte {
	line = bytes.TrimSuffix(line, []byte("\n"))
	line = bytes.TrimSuffix(line, []byte("\r"))
	return bytes.TrimPrefix(line, []byte("\uFEFF"))
}

// hasBareCR reports whether line is several objects with only a CR between them.
func hasBareCR(line []byte) bool {
	first := bytes.IndexByte(line, '\r')
	return first > 0 && bytes.Contains(line[first-1:], []byte("}\r{"))
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }
