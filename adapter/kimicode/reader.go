package kimicode

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

// Open implements [follow.Agent].
func (agent) Open(s follow.Session) follow.Reader {
	r := &reader{journal: s.Path}
	r.List, r.NewParser = r.list, newParser
	return r
}

// A reader follows the journals of a session, and its title.
type reader struct {
	follow.Logs
	journal string
}

func (r *reader) list() (journals, others []string) {
	journals = []string{r.journal}
	folder, agentID := placeOf(r.journal)
	if agentID == "" {
		return journals, nil
	}
	agents := filepath.Join(folder, "agents")
	entries, _ := os.ReadDir(agents) // Reading the main journal reports what is wrong.
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != mainAgent {
			journals = append(journals, journalOf(folder, entry.Name()))
		}
	}
	return journals, []string{agents, filepath.Join(folder, stateFile)}
}

// Read implements [follow.Reader].
func (r *reader) Read(ctx context.Context, out tail.Sink) error {
	if err := r.Logs.Read(ctx, out); err != nil {
		return err
	}
	if p, ok := r.Parser(r.journal).(*parser); ok && p.Described {
		folder, _ := placeOf(r.journal)
		if p.state.title = readState(folder).title; p.state.title != "" && p.state.title != p.Title {
			out.Emit(p.describe(time.Now()))
		}
	}
	return nil
}
