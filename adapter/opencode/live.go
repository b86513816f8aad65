package opencode

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/internal/livedb"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// agent is OpenCode as a [follow.Follower] sees it.
type agent struct {
	options Options

	mu sync.Mutex
	// recent has a listing for each database, so that a scan opens none that is unchanged.
	recent map[string]listing
}

// A listing is the root sessions of a database that have changed since some time.
type listing struct {
	file      adapter.Transcript
	since, at time.Time
	sessions  []session
}

// holds distrusts a listing that was made just after a write, since the next
// write may bear the same time.
func (l listing) holds(file adapter.Transcript, since time.Time) bool {
	return l.file.Size == file.Size && l.file.ModTime.Equal(file.ModTime) && !since.Before(l.since) &&
		l.at.Sub(file.ModTime).Abs() > 50*time.Millisecond
}

// Sessions implements [follow.Agent].
func (a *agent) Sessions(ctx context.Context, host adapter.Host, p follow.Process) ([]follow.Session, error) {
	databases, failures := a.options.databases(host)
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.recent, func(path string, _ listing) bool { return !slices.Contains(databases, path) })
	since := p.StartedAt.Add(-follow.StartError)
	var found []follow.Session
	for _, path := range databases {
		failures = errors.Join(failures, a.refresh(ctx, path, since))
		for _, s := range a.recent[path].sessions {
			if s.id == p.Session || (p.Session == "" && follow.SameFolder(s.folder, p.Folder)) {
				found = append(found, follow.Session{ID: s.id, Path: path, Created: time.UnixMilli(s.created), Modified: time.UnixMilli(s.updated)})
			}
		}
	}
	// An upgrade leaves two rows of a session, of which the later one holds.
	slices.SortStableFunc(found, func(x, y follow.Session) int { return y.Modified.Compare(x.Modified) })
	return found, failures
}

func (a *agent) refresh(ctx context.Context, path string, since time.Time) error {
	next := listing{since: since, at: time.Now()}
	var err error
	if next.file, err = livedb.Stat(path); err != nil || a.recent[path].holds(next.file, since) {
		return err
	}
	err = livedb.Read(ctx, path, func(tx *sql.Tx) error {
		t, err := openTables(ctx, tx)
		if err == nil {
			next.sessions, err = t.rootsSince(ctx, since)
		}
		return err
	})
	if err != nil {
		return err
	}
	if a.recent == nil {
		a.recent = map[string]listing{}
	}
	a.recent[path] = next
	return nil
}

// isFirstGeneration reports whether that generation was the last to work in a
// folder. Nothing else tells its process from a client of the second.
func (a *agent) isFirstGeneration(folder string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	var latest session
	for _, l := range a.recent {
		for _, s := range l.sessions {
			if s.updated > latest.updated && follow.SameFolder(s.folder, folder) {
				latest = s
			}
		}
	}
	return latest.generation == first
}

// Open implements [follow.Agent].
func (*agent) Open(s follow.Session) follow.Reader {
	return &reader{scanner: scanner{path: s.Path, root: s.ID, marks: map[string]mark{}}, told: map[string]map[sighting]bool{}}
}

// A reader follows one session and its subagents.
type reader struct {
	scanner scanner
	// told has what each session's latest rows gave, since they are read again
	// at each change.
	told map[string]map[sighting]bool
}

// A sighting tells a record from an earlier one of the same fact.
type sighting struct {
	kind    event.Kind
	id      string
	outcome event.Outcome
	size    int
	info    event.SessionInfo
}

func sightingOf(r event.Record) sighting {
	s := sighting{kind: r.Kind, id: r.ID, outcome: r.Outcome, size: len(r.Text)}
	if r.Info != nil {
		s.info = *r.Info
	}
	return s
}

// Paths implements [follow.Reader].
func (r *reader) Paths() []string { return livedb.Paths(r.scanner.path) }

// Read implements [follow.Reader].
func (r *reader) Read(ctx context.Context, out tail.Sink) error {
	err := r.scanner.scan(ctx, func(readings []reading) error {
		var news []event.Record
		for _, got := range readings {
			before, now := r.told[got.key], map[sighting]bool{}
			for _, record := range got.records {
				s := sightingOf(record)
				if now[s] = true; !before[s] {
					news = append(news, record)
				}
			}
			r.told[got.key] = now
			for _, err := range got.skipped {
				if s := (sighting{id: err.Error()}); !now[s] {
					if now[s] = true; !before[s] {
						out.Skip(r.scanner.path, err)
					}
				}
			}
		}
		// A subagent's work lies between its parent's records.
		slices.SortStableFunc(news, func(a, b event.Record) int { return a.Time().Compare(b.Time()) })
		if len(news) > 0 {
			out.Emit(news...)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
