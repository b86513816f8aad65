package follow

import (
	"cmp"
	"context"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// A Reader reads one session, with its subagents, as it grows.
type Reader interface {
	// Read emits what is new. Its records are given the session's id.
	Read(ctx context.Context, out tail.Sink) error
	// Paths lists the files and folders in which a change calls for Read.
	Paths() []string
}

// A Settler is a [Reader] that learns something from silence.
type Settler interface {
	// Settle follows each Read, and emits what the time that has passed
	// shows. It returns how soon it wants another Read, or zero for none. With
	// last set, no more will be written.
	Settle(out tail.Sink, last bool) time.Duration
}

// A watcher follows one instance from session to session.
type watcher struct {
	agent    Agent
	instance *instance
	out      adapter.Sink

	target  target
	reader  Reader // nil until there is a session
	guesser guesser
}

func (w *watcher) run(ctx context.Context, changes *tail.Watch) error {
	for first := true; ; first = false {
		last := ctx.Err() != nil
		again, err := w.step(context.WithoutCancel(ctx), last)
		if err != nil || last {
			return err
		}
		if first {
			w.out.CaughtUp()
		}
		if w.reader != nil {
			changes.Set(w.reader.Paths()...)
		}
		var due <-chan time.Time
		if again > 0 {
			due = time.After(again)
		}
		select {
		case <-ctx.Done():
		case <-changes.C:
		case <-w.instance.moved:
		case <-due:
		}
	}
}

// step reports all that is new, first of the session that the process is leaving.
func (w *watcher) step(ctx context.Context, last bool) (again time.Duration, err error) {
	next := *w.instance.latest.Load()
	if next.session.ID != w.target.session.ID || next.session.Path != w.target.session.Path {
		if _, err := w.read(ctx, true); err != nil {
			w.out.Skip(w.target.session.Path, err) // The next session matters more.
		}
		w.open(next)
	}
	w.target.process = next.process
	if again, err = w.read(ctx, last); err != nil || last {
		return 0, err
	}
	if soon := w.guess(time.Now()); soon > 0 {
		again = min(cmp.Or(again, soon), soon)
	}
	return again, nil
}

func (w *watcher) open(t target) {
	w.target, w.reader, w.guesser = t, nil, guesser{}
	if t.session.ID == "" {
		return
	}
	w.reader = w.agent.Open(t.session)
	opened := t.process.StartedAt
	if !t.since.IsZero() || opened.IsZero() {
		opened = time.Now()
	}
	w.Emit(event.Record{Kind: event.KindSession, Start: opened, Info: &event.SessionInfo{Project: t.process.Folder}})
}

func (w *watcher) read(ctx context.Context, last bool) (again time.Duration, err error) {
	if w.reader == nil {
		return 0, nil
	}
	if err := w.reader.Read(ctx, w); err != nil {
		return 0, err
	}
	if settler, ok := w.reader.(Settler); ok {
		again = settler.Settle(w, last)
	}
	return again, nil
}

// Emit passes on a reader's records as the instance's own.
func (w *watcher) Emit(records ...event.Record) {
	for n := range records {
		r := &records[n]
		if !r.Copied {
			r.Session.ID = w.target.session.ID
		}
		r.Source = cmp.Or(r.Source, event.SourceFile)
		r.Replay = r.Replay || timing.Predates(r.Time(), w.target.since)
		w.note(*r)
	}
	w.out.Emit(records...)
}

func (w *watcher) Skip(path string, err error) { w.out.Skip(path, err) }
