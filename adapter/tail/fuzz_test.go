package tail

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

type echoParser struct{}

func (*echoParser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	return append(records, event.Record{Text: string(line)}), nil
}

// Lines are the same however their bytes arrive, and each byte is passed or held.
func FuzzLines(f *testing.F) {
	f.Add([]byte("\uFEFF{}\r\n\n \n{}\r{}\n{\"a\":1}\nhalf"), uint8(3))
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		read := func(in io.Reader, size int) (lines []string) {
			r := reader{parser: new(echoParser), skip: func(error) {}}
			half, err := r.consume(in, make([]byte, 0, size), func() error { return nil })
			if whole := bytes.LastIndexByte(text, '\n') + 1; err != nil || r.offset() != int64(whole) || !bytes.Equal(half, text[whole:]) {
				t.Fatalf("%q is read up to %d, with %q held (%v)", text, r.offset(), half, err)
			}
			for _, record := range r.records {
				lines = append(lines, record.Text)
			}
			return lines
		}
		if got, want := read(iotest.HalfReader(bytes.NewReader(text)), int(size)+1), read(bytes.NewReader(text), len(text)+1); !slices.Equal(got, want) {
			t.Fatalf("in pieces %q, at once %q", got, want)
		}
	})
}
