package spanfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/span"
)

// maxID is the length in bytes of the longest trace or span id.
const maxID = 256

// A line is one span as agent-harness writes it.
type line struct {
	TraceID string           `json:"trace_id"`
	SpanID  string           `json:"span_id"`
	Parent  string           `json:"parent_span_id"`
	Name    string           `json:"name"`
	Start   json.RawMessage  `json:"start_unix_nano"`
	End     json.RawMessage  `json:"end_unix_nano"`
	Status  json.RawMessage  `json:"status"`
	Attrs   event.Attributes `json:"attributes"`
	Events  []struct {
		Name  string           `json:"name"`
		Time  json.RawMessage  `json:"time_unix_nano"`
		Attrs event.Attributes `json:"attributes"`
	} `json:"events"`
}

func decodeLine(text []byte) (span.Span, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, bytes.ToValidUTF8(text, []byte("\uFFFD"))) != nil {
		return span.Span{}, errors.New("it is not valid JSON")
	}
	var l line
	if err := json.Unmarshal(compact.Bytes(), &l); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return span.Span{}, fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
		}
		return span.Span{}, errors.New("it is not a JSON object")
	}
	return l.span()
}

func (l line) span() (s span.Span, err error) {
	switch {
	case l.TraceID == "" || l.SpanID == "":
		return s, errors.New("it needs a trace_id and a span_id")
	case max(len(l.TraceID), len(l.SpanID), len(l.Parent)) > maxID:
		return s, fmt.Errorf("an id is over the limit of %d bytes", maxID)
	}
	s = span.Span{TraceID: l.TraceID, Span: event.Span{ID: l.SpanID, Parent: l.Parent, Name: l.Name, Attrs: l.Attrs}}
	if l.Parent == "0000000000000000" { // OpenTelemetry's id of no span
		s.Parent = ""
	}
	if s.Start, err = timeOf("start_unix_nano", l.Start); err != nil {
		return s, err
	} else if s.Start.IsZero() {
		return s, errors.New("it needs a start_unix_nano")
	}
	if s.End, err = timeOf("end_unix_nano", l.End); err != nil {
		return s, err
	}
	if s.Open = s.End.IsZero(); !s.Open && s.End.Before(s.Start) {
		s.End = s.Start
	}
	for _, e := range l.Events {
		at, err := timeOf("time_unix_nano", e.Time)
		if err != nil {
			return s, err
		}
		s.Events = append(s.Events, event.SpanEvent{Name: e.Name, Time: at, Attrs: e.Attrs})
	}
	setStatus(&s.Span, gjson.ParseBytes(l.Status))
	return s, nil
}

// timeOf takes an integer, also in quotes. It never goes through a float,
// which would lose the last digits. Zero and null are no time.
func timeOf(field string, value json.RawMessage) (time.Time, error) {
	var nanos int64
	if len(value) > 0 && json.Unmarshal(bytes.Trim(value, `"`), &nanos) != nil || nanos < 0 {
		return time.Time{}, fmt.Errorf("%s is not a whole number of nanoseconds since 1970", field)
	}
	if nanos == 0 {
		return time.Time{}, nil
	}
	return time.Unix(0, nanos).UTC(), nil
}

// setStatus takes a code alone, or in an object with a message.
func setStatus(s *event.Span, status gjson.Result) {
	if status.IsObject() {
		if message := status.Get("message"); message.Str != "" {
			if s.Attrs == nil {
				s.Attrs = event.Attributes{}
			}
			s.Attrs["otel.status_description"] = json.RawMessage(message.Raw)
		}
		status = status.Get("code")
	}
	if code := status.String(); code != "0" && !strings.EqualFold(code, "unset") {
		s.Status = code
	}
}
