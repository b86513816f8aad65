package ingest

import (
	"context"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func (in *Ingester) mayRead(from logbook.Writer) bool { return from.Verified || in.options.OpenReads }

// lookUp finds the session of exactly this name.
func (in *Ingester) lookUp(ctx context.Context, name event.Session) (session history.Session, exists bool, err error) {
	open := in.options.Book.Current
	if name.Agent == event.Recorded {
		open = in.options.Book.Store // No agent's file tells of it.
	}
	store, err := open(ctx)
	if err != nil {
		return session, false, err
	}
	sessions, err := store.SessionsWithID(ctx, name.Tenant, name.ID)
	if i := slices.IndexFunc(sessions, func(s history.Session) bool { return s.Agent == name.Agent }); i >= 0 {
		return sessions[i], true, nil
	}
	return session, false, err
}

// logOf has no events for a session that does not exist.
func (in *Ingester) logOf(ctx context.Context, name event.Session) (canonical.Log, error) {
	session, exists, err := in.lookUp(ctx, name)
	if !exists {
		return canonical.Log{}, err
	}
	return in.options.Book.Load(ctx, session)
}

// add appends events to a session whose log was before, and counts those that history took.
func (in *Ingester) add(ctx context.Context, from logbook.Writer, name event.Session, before canonical.Log, events []canonical.Event) (int, error) {
	if len(events) == 0 {
		return 0, nil
	}
	if len(before.Events)+len(events) > logbook.MaxRecords {
		return 0, badInput("the session would be over the limit of %d events", logbook.MaxRecords)
	}
	if err := in.options.Book.Append(ctx, from, name, events); err != nil {
		return 0, err
	}
	after, err := in.logOf(ctx, name)
	if err != nil {
		return 0, err
	}
	added := len(events) - len(lacking(after, events))
	if added == 0 {
		return 0, errPruned
	}
	return added, nil
}

// lacking returns the events whose ids a log does not have.
func lacking(log canonical.Log, events []canonical.Event) []canonical.Event {
	has := byID(log.Events)
	return slices.DeleteFunc(slices.Clone(events), func(e canonical.Event) bool { return has[e.ID] != nil })
}

func byID(events []canonical.Event) map[string]*canonical.Event {
	index := make(map[string]*canonical.Event, len(events))
	for i := range events {
		index[events[i].ID] = &events[i]
	}
	return index
}

// storedPayloads gives events' payloads, by id, as history would keep them: the form to compare with what it has.
func (in *Ingester) storedPayloads(events []canonical.Event) map[string]event.Attributes {
	payloads := make(map[string]event.Attributes, len(events))
	for _, r := range pipeline.ForStore(canonical.ToRecords(events), in.options.Privacy) {
		if r.Audit != nil {
			payloads[r.Audit.ID] = r.Audit.Payload
		}
	}
	return payloads
}

// with returns an event with one more member in its payload, and leaves the original as it is.
func with(e canonical.Event, name string, value any) canonical.Event {
	payload := canonical.Payload(map[string]any{name: value})
	for other, text := range e.Payload {
		if other != name {
			payload[other] = text
		}
	}
	e.Payload = payload
	return e
}

// countedIn marks an event's usage as that of another session, so that it is shown here and summed only there.
func countedIn(e canonical.Event, session string) canonical.Event {
	if _, used := e.Usage(); used || e.Kind == kindCheckpoint {
		return with(e, canonical.CountedIn, session)
	}
	return e
}
