package canonical

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	maxContentBytes = 256 << 20
	maxEventBytes   = 16 << 20
	maxEvents       = 500_000
	maxIDBytes      = 1024
	// maxBadLines is where a file is taken for something else.
	maxBadLines = 10_000
)

// A BadLine is a line of a log that is no event. In an array it is where the element starts.
type BadLine struct {
	// Line counts from 1.
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// Parse reads events, in the order written, from lines, an array, a [Log] or an
// [Export]. A bad event costs only itself, and an exact repeat is passed over.
// It is an error if none is good, and bad then still tells why.
func Parse(content []byte) (events []Event, bad []BadLine, err error) {
	if len(content) > maxContentBytes {
		return nil, nil, fmt.Errorf("the log is larger than %d MiB", maxContentBytes>>20)
	}
	content = bytes.ToValidUTF8(bytes.TrimPrefix(content, []byte("\uFEFF")), []byte("\uFFFD"))
	items, session := itemsOf(content)
	places := map[[2]string]int{}
	for line, item := range items {
		e, err := parseEvent(item, session)
		place, repeated := places[[2]string{e.SessionID, e.ID}]
		switch {
		case err != nil:
			bad = append(bad, BadLine{line, err.Error()})
		case !repeated:
			places[[2]string{e.SessionID, e.ID}] = len(events)
			events = append(events, e)
		case !reflect.DeepEqual(events[place], e):
			bad = append(bad, BadLine{line, "an earlier event has the same id"})
		}
		if len(events) > maxEvents {
			return nil, nil, fmt.Errorf("the log has more than %d events", maxEvents)
		}
		if len(bad) > maxBadLines {
			return nil, bad[:1], fmt.Errorf("more than %d lines are no events: line %d: %s", maxBadLines, bad[0].Line, bad[0].Error)
		}
	}
	switch {
	case len(events) > 0:
		return events, bad, nil
	case len(bad) > 0:
		return nil, bad, fmt.Errorf("no canonical events: line %d: %s", bad[0].Line, bad[0].Error)
	}
	return nil, nil, errors.New("no canonical events: the log is empty")
}

// itemsOf yields the text of each event with its line, and gives a Log's session id.
func itemsOf(content []byte) (items iter.Seq2[int, []byte], session string) {
	if !json.Valid(content) {
		return linesOf(content), ""
	}
	list := gjson.GetBytes(content, "events")
	if whole := gjson.ParseBytes(content); list.IsArray() {
		session = whole.Get("session_id").Str
	} else if list = whole; !whole.IsArray() {
		return func(yield func(int, []byte) bool) { yield(1, content) }, ""
	}
	return func(yield func(int, []byte) bool) {
		line, counted := 1, 0
		for _, element := range list.ForEach {
			line, counted = line+bytes.Count(content[counted:element.Index], []byte("\n")), element.Index
			if !yield(line, []byte(element.Raw)) {
				return
			}
		}
	}, session
}

func linesOf(content []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		number := 0
		for line := range bytes.Lines(content) {
			number++
			if line = bytes.TrimSpace(line); len(line) > 0 && !yield(number, line) {
				return
			}
		}
	}
}

func parseEvent(text []byte, session string) (e Event, err error) {
	if len(text) > maxEventBytes {
		return e, fmt.Errorf("the event is larger than %d MiB", maxEventBytes>>20)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return e, fmt.Errorf("not JSON: %w", err)
	}
	if err := json.Unmarshal(compact.Bytes(), &e); err != nil {
		wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
		if !ok {
			return e, errors.New("ts is not an RFC 3339 time") // Nothing else decodes itself.
		}
		return e, fmt.Errorf("%s may not be a JSON %s", cmp.Or(wrong.Field, "an event"), wrong.Value)
	}
	e.SessionID, e.Version = cmp.Or(e.SessionID, session), cmp.Or(e.Version, SchemaVersion)
	e.Actor.Type = cmp.Or(e.Actor.Type, "agent")
	if e.Payload == nil {
		e.Payload = event.Attributes{}
	}
	return e, e.check()
}

// IsPlausible reports whether an event may have a time. [Parse] refuses any other.
func IsPlausible(t time.Time) bool { return t.Unix() > 0 && t.UTC().Year() <= 9000 }

func (e Event) check() error {
	for _, id := range [][2]string{{"id", e.ID}, {"session_id", e.SessionID}, {"kind", e.Kind}} {
		if id[1] == "" {
			return fmt.Errorf("%s is missing", id[0])
		}
		if len(id[1]) > maxIDBytes {
			return fmt.Errorf("%s is longer than %d bytes", id[0], maxIDBytes)
		}
	}
	switch {
	case e.Time.IsZero():
		return errors.New("ts is missing")
	case !IsPlausible(e.Time.Time):
		return errors.New("ts is not between the years 1970 and 9000")
	case e.Seq < 0 || e.Seq > maxCount:
		return fmt.Errorf("seq is not between 0 and %d", int64(maxCount))
	case e.Version != SchemaVersion:
		return fmt.Errorf("schema_version %d is not known", e.Version)
	}
	return nil
}
