package logbook

import (
	"context"
	"path/filepath"
	"regexp"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// A Summary is a session's line in a list.
type Summary struct {
	Key          string         `json:"key"`
	File         string         `json:"file"`
	AbsolutePath string         `json:"absolute_path"`
	SessionID    string         `json:"session_id"`
	StartedAt    canonical.Time `json:"started_at,omitzero"`
	EndedAt      canonical.Time `json:"ended_at,omitzero"`
	Goal         string         `json:"goal,omitempty"`
	Outcome      string         `json:"outcome"`
	EventCount   int64          `json:"event_count"`
	SizeBytes    int64          `json:"size_bytes"`
	UpdatedAt    canonical.Time `json:"updated_at"`
}

// Summary describes one session.
func (b *Book) Summary(ctx context.Context, session history.Session) (Summary, error) {
	log, err := b.Load(ctx, session)
	name := FileName(session.ID) + ".jsonl"
	return Summary{Key: name, File: name, AbsolutePath: b.Path(session.Name()), SessionID: session.ID, Goal: log.Goal, EventCount: int64(len(log.Events))}, err
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// FileName is how a session's id begins the names of its files.
func FileName(id string) string { return unsafeInName.ReplaceAllString(id, "_") }

// Path is the file that a session is copied to, or empty if it has none.
func (b *Book) Path(session event.Session) string {
	if b.options.Dir == "" || session.Agent != event.Recorded || session.Tenant != "" {
		return ""
	}
	return filepath.Join(b.options.Dir, FileName(session.ID)+".jsonl")
}
