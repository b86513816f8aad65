package logbook

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// A Summary is a session's line in a list.
type Summary struct {
	// Key is File, or the session's UUID where that name could also be another's.
	Key  string `json:"key"`
	File string `json:"file"`
	// AbsolutePath and SizeBytes are zero unless the folder of logs has the session.
	AbsolutePath string         `json:"absolute_path"`
	SessionID    string         `json:"session_id"`
	StartedAt    canonical.Time `json:"started_at,omitzero"`
	EndedAt      canonical.Time `json:"ended_at,omitzero"`
	Goal         string         `json:"goal,omitempty"`
	Outcome      string         `json:"outcome"`
	EventCount   int64          `json:"event_count"`
	// Estimated marks an EventCount that may be below the log's, which was not read.
	Estimated bool           `json:"event_count_estimated,omitempty"`
	SizeBytes int64          `json:"size_bytes"`
	UpdatedAt canonical.Time `json:"updated_at"`
	Agent     string         `json:"agent"`
	Tenant    string         `json:"tenant,omitempty"`
}

// A Page is a part of the list. Next is empty on the last.
type Page struct {
	Sessions []Summary `json:"sessions"`
	Next     string    `json:"next,omitempty"`
}

// List returns a tenant's sessions, or all for the owner, the last changed first.
// It reads five records of each at most.
func (b *Book) List(ctx context.Context, tenant string, limit int, cursor string) (Page, error) {
	store, err := b.Current(ctx)
	if err != nil {
		return Page{}, err
	}
	logs, next, err := store.Logs(ctx, history.LogQuery{Tenant: tenant, Limit: limit, Cursor: cursor})
	page := Page{Sessions: make([]Summary, len(logs)), Next: next}
	for i, log := range logs {
		page.Sessions[i] = b.summarise(log)
	}
	return page, err
}

// Summary describes one session.
func (b *Book) Summary(ctx context.Context, session history.Session) (Summary, error) {
	store, err := b.Store(ctx)
	if err != nil {
		return Summary{}, err
	}
	logs, _, err := store.Logs(ctx, history.LogQuery{Tenant: session.Tenant, UUID: history.UUID(session.Name())})
	if len(logs) == 0 {
		return Summary{}, cmp.Or(err, fmt.Errorf("%w: %q", history.ErrNotFound, session.ID))
	}
	return b.summarise(logs[0]), err
}

func (b *Book) summarise(log history.Log) Summary {
	records := []canonical.Priced{{Record: event.Record{Kind: event.KindSession, Session: log.Name(), Info: &event.SessionInfo{Title: log.Title}}}}
	for _, r := range log.Outline {
		records = append(records, canonical.Priced{Record: r})
	}
	outline := canonical.FromRecords(log.Name(), records)
	name := FileName(log.ID) + logSuffix
	s := Summary{
		Key: name, File: name, SessionID: log.ID, Agent: log.Agent, Tenant: log.Tenant,
		Goal: outline.Goal, Outcome: canonical.Snapshot(outline).Outcome,
		StartedAt: outline.StartedAt, EndedAt: outline.EndedAt, UpdatedAt: canonical.Time{Time: log.UpdatedAt},
		EventCount: log.Events, Estimated: log.Agent != event.Recorded,
	}
	if log.Shared || FileName(log.ID) != log.ID {
		s.Key = log.UUID
	}
	if b.Path(log.Name()) != "" {
		s.AbsolutePath, s.SizeBytes = b.folder.fileOf(log.ID)
	}
	return s
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// FileName is how a session's id begins the names of its files.
func FileName(id string) string { return unsafeInName.ReplaceAllString(id, "_") }

// Path is the file that a session is copied to. It is empty unless there is a
// folder of logs, and the session is a recorded one of the owner's.
func (b *Book) Path(session event.Session) string {
	if b.options.Dir == "" || b.options.Keeper == nil || session != recorded(session.ID) {
		return ""
	}
	return filepath.Join(b.options.Dir, FileName(session.ID)+logSuffix)
}

func recorded(id string) event.Session { return event.Session{Agent: event.Recorded, ID: id} }
