package ingest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/rawlog"
)

// maxFiles bounds the files of one import, and the sessions that they tell of.
const maxFiles = 1000

// ErrNoValidFile is an [InputError] that comes with a result, which says what is wrong with each file.
var ErrNoValidFile = badInput("no file is a canonical log")

// A File is a canonical log: lines of events, an array of them, a log or an export.
type File struct {
	Name    string `json:"name,omitempty"`
	Content string `json:"content"`
}

// A RejectedFile has no good event.
type RejectedFile struct {
	Name  string `json:"name"`
	Error string `json:"error"`
}

// Imported tells what became of canonical logs.
type Imported struct {
	ImportSetID       string            `json:"import_set_id"`
	Sessions          []logbook.Summary `json:"sessions"`
	RejectedFiles     []RejectedFile    `json:"rejected_files"`
	AcceptedFileCount int               `json:"accepted_file_count"`
	TotalEventCount   int               `json:"total_event_count"`
	// Inserted is how many of those events history did not have.
	Inserted int `json:"inserted"`
	rawlog.BadLines
}

// Import stores canonical logs as one session, and puts that in an import set. It changes no event that history has.
func (in *Ingester) Import(ctx context.Context, from logbook.Writer, files []File) (Imported, error) {
	result := Imported{RejectedFiles: []RejectedFile{}}
	if len(files) == 0 || len(files) > maxFiles {
		return result, badInput("files must list from 1 to %d logs", maxFiles)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	events := result.read(files)
	if len(events) == 0 {
		return result, fmt.Errorf("%w (%s: %s)", ErrNoValidFile, result.RejectedFiles[0].Name, result.RejectedFiles[0].Error)
	}
	name, err := in.store(ctx, from, events, &result)
	if err != nil {
		return result, err
	}
	session, exists, err := in.lookUp(ctx, name)
	if !exists {
		return result, cmp.Or(err, errPruned)
	}
	store, err := in.options.Book.Store(ctx)
	if err != nil {
		return result, err
	}
	if result.ImportSetID, err = store.PutInImportSet(ctx, session, canonical.NewID("iset", time.Now())); err != nil {
		return result, err
	}
	summary, err := in.options.Book.Summary(ctx, session)
	result.Sessions = []logbook.Summary{summary}
	return result, err
}

// read returns the events of all files. One that is in several comes once.
func (r *Imported) read(files []File) []canonical.Event {
	var all []canonical.Event
	seen := map[[sha256.Size]byte]bool{}
	for i, file := range files {
		name := cmp.Or(file.Name, "file "+strconv.Itoa(i+1))
		events, bad, err := canonical.Parse([]byte(rawlog.Clean(file.Content)))
		if err != nil {
			r.RejectedFiles = append(r.RejectedFiles, RejectedFile{name, err.Error()})
			continue
		}
		r.AcceptedFileCount++
		for _, line := range bad {
			r.Add(rawlog.BadLine{File: name, Line: line.Line, Error: line.Error})
		}
		for _, e := range events {
			placeless := e
			placeless.Seq = 0 // A merge renumbers a session.
			if sum := sha256.Sum256(encoded(placeless)); !seen[sum] {
				seen[sum], all = true, append(all, e)
			}
		}
	}
	r.TotalEventCount = len(all)
	return all
}

func encoded(v any) []byte {
	text, _ := json.Marshal(v) // It was read from JSON.
	return text
}

// store adds events to their own session if that holds nothing else, or else to one that is named after them.
func (in *Ingester) store(ctx context.Context, from logbook.Writer, events []canonical.Event, result *Imported) (event.Session, error) {
	origins, err := in.originsOf(ctx, from, events)
	if err != nil {
		return event.Session{}, err
	}
	name := event.Session{Tenant: from.Tenant, Agent: event.Recorded, ID: events[0].SessionID}
	if result.AcceptedFileCount > 1 || len(origins) > 1 {
		slices.SortStableFunc(events, func(a, b canonical.Event) int {
			return cmp.Or(a.Time.Compare(b.Time.Time), cmp.Compare(a.SessionID, b.SessionID), cmp.Compare(a.Seq, b.Seq))
		})
		name.ID = fmt.Sprintf("%s%d_%s", mergedPrefix, events[0].Time.UnixMilli(), digestOf(events))
		events = fused(origins.markCounted(events))
	} else if origin := origins[name.ID]; len(origin.events) > 0 {
		switch same := in.countSame(origin, events); {
		case same == len(events) && (origin.name == name || in.mayRead(from)):
			return origin.name, nil
		case same < len(origin.events) || origin.name != name:
			name.ID += "_" + digestOf(events)
			events = origins.markCounted(events)
		}
	}
	if err := in.markImported(ctx, name, origins, events); err != nil {
		return name, err
	}
	before, err := in.logOf(ctx, name)
	if err != nil {
		return name, err
	}
	for i := range events {
		events[i].SessionID = name.ID
	}
	result.Inserted, err = in.add(ctx, from, name, before, lacking(before, events))
	return name, err
}

// An origin is what history has of a session that imported events name.
type origin struct {
	name   event.Session
	events map[string]*canonical.Event
}

type origins map[string]origin

func (in *Ingester) originsOf(ctx context.Context, from logbook.Writer, events []canonical.Event) (origins, error) {
	store, err := in.options.Book.Current(ctx)
	if err != nil {
		return nil, err
	}
	found := origins{}
	for _, e := range events {
		if _, known := found[e.SessionID]; known {
			continue
		}
		if found[e.SessionID] = (origin{}); len(found) > maxFiles {
			return nil, badInput("the files tell of more than %d sessions", maxFiles)
		}
		sessions, err := store.SessionsWithID(ctx, from.Tenant, e.SessionID)
		if err != nil {
			return nil, err
		}
		if len(sessions) > 0 {
			log, err := in.options.Book.Load(ctx, sessions[0])
			if err != nil {
				return nil, err
			}
			found[e.SessionID] = origin{sessions[0].Name(), byID(log.Events)}
		}
	}
	return found, nil
}

// markCounted keeps the usage of events that history has in their own session from counting again.
func (o origins) markCounted(events []canonical.Event) []canonical.Event {
	for i, e := range events {
		if had := o[e.SessionID].events[e.ID]; had != nil && had.Time.UnixMilli() == e.Time.UnixMilli() {
			events[i] = countedIn(e, e.SessionID)
		}
	}
	return events
}

// countSame counts the events that an origin has just as they are.
func (in *Ingester) countSame(o origin, events []canonical.Event) (same int) {
	stored := in.storedPayloads(events)
	for _, e := range events {
		had := o.events[e.ID]
		if had == nil || had.Kind != e.Kind || had.Time.UnixMilli() != e.Time.UnixMilli() {
			continue
		}
		kept := had.Payload
		if e.Payload[canonical.CountedIn] == nil {
			kept = maps.Clone(kept)
			delete(kept, canonical.CountedIn) // An import added it.
		}
		if payload := encoded(kept); bytes.Equal(payload, encoded(stored[e.ID])) || bytes.Equal(payload, encoded(e.Payload)) {
			same++
		}
	}
	return same
}

func digestOf(events []canonical.Event) string {
	sum := sha256.Sum256(encoded(events))
	return fmt.Sprintf("%x", sum[:4])
}

// fused numbers events in their order. Each keeps its id, unless an earlier one has that.
func fused(events []canonical.Event) []canonical.Event {
	taken := map[string]bool{}
	for i := range events {
		e := &events[i]
		if e.Seq = int64(i + 1); taken[e.ID] {
			e.ID += "~" + strconv.Itoa(i+1)
		}
		taken[e.ID] = true
	}
	return events
}
