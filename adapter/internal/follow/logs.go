package follow

import (
	"context"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Logs is a [Reader] of a session that is kept in files of lines.
type Logs struct {
	// List names the session's files, the root agent's first, and the folders
	// in which more are due. None need exist yet.
	List func() (files, folders []string)
	// NewParser returns the parser for one of the files.
	NewParser func(path string) tail.Parser

	logs  map[string]*tail.Log
	paths []string
}

// Read implements [Reader]. What is new in several files is emitted in order of
// time, so that a subagent's work lies between its call and that call's result.
func (l *Logs) Read(_ context.Context, out tail.Sink) error {
	files, folders := l.List()
	l.paths = slices.Concat(files, folders)
	if l.logs == nil {
		l.logs = map[string]*tail.Log{}
	}
	merged := &interleaver{Sink: out}
	defer merged.flush()
	for n, path := range files {
		merged.reached = time.Time{}
		if l.logs[path] == nil {
			l.logs[path] = tail.NewLog(path, func() tail.Parser { return l.NewParser(path) })
		}
		if err := l.logs[path].Read(merged); err != nil && n == 0 {
			return err
		} else if err != nil {
			out.Skip(path, err)
		}
	}
	return nil
}

// Paths implements [Reader].
func (l *Logs) Paths() []string { return l.paths }

// Parser returns the parser that is reading a file, or nil.
func (l *Logs) Parser(path string) tail.Parser {
	if log := l.logs[path]; log != nil {
		return log.Parser()
	}
	return nil
}

// maxHeld bounds the records that wait to be put in order. A longer backlog is
// ordered only piece by piece.
const maxHeld = 256

// An interleaver merges the records of files by time, and keeps each file's order.
type interleaver struct {
	tail.Sink
	held []heldRecord
	// reached is the latest time in the file that is being read.
	reached time.Time
}

type heldRecord struct {
	record event.Record
	at     time.Time
}

func (m *interleaver) Emit(records ...event.Record) {
	for _, r := range records {
		if r.Time().After(m.reached) {
			m.reached = r.Time()
		}
		m.held = append(m.held, heldRecord{r, m.reached})
	}
	if len(m.held) >= maxHeld {
		m.flush()
	}
}

func (m *interleaver) flush() {
	if len(m.held) == 0 {
		return
	}
	slices.SortStableFunc(m.held, func(a, b heldRecord) int { return a.at.Compare(b.at) })
	records := make([]event.Record, len(m.held))
	for n, held := range m.held {
		records[n] = held.record
	}
	m.held = m.held[:0]
	m.Sink.Emit(records...)
}
