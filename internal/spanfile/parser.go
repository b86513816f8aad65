package spanfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/otlpwire"
	"github.com/agent-monitor-proxy/amp/internal/redact"
	"github.com/agent-monitor-proxy/amp/internal/span"
)

// parserVersion is raised whenever spans come to be read differently, so that
// all files are read again.
const parserVersion = 1

const (
	// recentTraces is how many traces may interleave in a file before one is told its source again.
	recentTraces = 64
	causeRunes   = 200
)

var errNoSpan = errors.New("it is not a span")

// A tally is what a file has held so far.
type tally struct {
	// OfSpans is false for a file that is about something else.
	OfSpans   bool   `json:"ofSpans,omitempty"`
	Skipped   int    `json:"skipped,omitempty"`
	LastCause string `json:"lastCause,omitempty"`
}

func (t *tally) skip(cause error) {
	t.Skipped++
	// OpenTelemetry's reader goes on to quote the file.
	text, _, _ := strings.Cut(cause.Error(), ", error found in")
	t.LastCause = redact.Preview(text, causeRunes)
}

// A parser is the tail.Parser of a span file.
type parser struct {
	Tally tally `json:"tally"`
	// Sourced lists the latest traces that have been told of this file.
	Sourced []string `json:"sourced,omitempty"`

	path string
	// parsed counts bytes, and is the reader's to reset.
	parsed int
}

// Parse takes one span, or one OTLP/JSON document.
func (p *parser) Parse(text []byte, records []event.Record) ([]event.Record, error) {
	if !mentionsSpans(text) {
		return records, errNoSpan
	}
	p.Tally.OfSpans = true
	p.parsed += len(text)
	spans, err := decode(text)
	for _, s := range spans {
		if !slices.Contains(p.Sourced, s.TraceID) {
			p.Sourced = append(p.Sourced[max(0, len(p.Sourced)+1-recentTraces):], s.TraceID)
			records = append(records, p.source(s))
		}
		records = append(records, span.WithForerunner(span.Records(s))...)
	}
	return records, err
}

// source comes with a trace's first span, since its root is written last or never.
func (p *parser) source(first span.Span) event.Record {
	return event.Record{
		Kind: event.KindSession, Session: event.Session{Agent: event.Traced, ID: first.TraceID}, Start: first.Start,
		Info: &event.SessionInfo{}, Attrs: map[string]string{"source": p.path},
	}
}

// The keys that tell the two formats from other JSON. A trace id would not,
// since lines of logs have one too.
var lineKey, otlpKey = []byte(`"start_unix_nano"`), []byte(`"resourceSpans"`)

func mentionsSpans(text []byte) bool {
	return bytes.Contains(text, lineKey) || bytes.Contains(text, otlpKey)
}

func decode(text []byte) ([]span.Span, error) {
	if bytes.Contains(text, lineKey) && !gjson.GetBytes(text, "resourceSpans").Exists() {
		s, err := decodeLine(text)
		if err != nil {
			return nil, err
		}
		return []span.Span{s}, nil
	}
	return otlpwire.TracesJSON(text)
}
