package follow

import (
	"context"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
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

// Read implements [Reader]. It reads the root agent's file before the others,
// so that a subagent follows the call that started it.
func (l *Logs) Read(_ context.Context, out tail.Sink) error {
	files, folders := l.List()
	l.paths = slices.Concat(files, folders)
	if l.logs == nil {
		l.logs = map[string]*tail.Log{}
	}
	for n, path := range files {
		if l.logs[path] == nil {
			l.logs[path] = tail.NewLog(path, func() tail.Parser { return l.NewParser(path) })
		}
		if err := l.logs[path].Read(out); err != nil && n == 0 {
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
