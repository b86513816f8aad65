package codex

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// A watcher follows one instance: its current thread, and that thread's subagents.
type watcher struct {
	instance *instance
	out      adapter.Sink
	target   target
	// followed has the root thread first, and parents before their subagents.
	followed []*followed
	titles   *tail.Log
	stated   statedStatus
	// left is when the instance moved on from each thread, in case it comes back.
	left map[string]time.Time
	// spoke is when the latest record was emitted.
	spoke time.Time
}

// A followed is a thread whose rollouts are being read.
type followed struct {
	id string
	// known is when the thread was first heard of.
	known    time.Time
	rollouts []string
	log      *tail.Log
	// closed is the turn that the watcher itself has ended.
	closed string
	asking asking
}

// Watch reports a session that Discover found, and those that its process moves on to.
func (a *Adapter) Watch(ctx context.Context, d adapter.Descriptor, out adapter.Sink) error {
	i, ok := d.Private.(*instance)
	if !ok {
		return errors.New("watch Codex: the descriptor is not from Discover")
	}
	w := &watcher{instance: i, out: out, left: map[string]time.Time{}}
	files := a.notifier.Watch()
	defer files.Close()

	ctx, cancel := context.WithCancel(ctx)
	var control sync.WaitGroup
	defer control.Wait()
	defer cancel()
	statuses := make(chan threadStatus)
	if a.options.ControlSocket && i.role == daemon {
		control.Go(func() { followControl(ctx, socketPath(i.current().root), statuses) })
	}

	for first := true; ; first = false {
		stopping := ctx.Err() != nil
		if err := w.read(); err != nil {
			return err
		}
		if stopping {
			w.endAnsweredTurns()
			return nil
		}
		var again <-chan time.Time
		if w.interpret(time.Now()) {
			again = time.After(min(max(time.Since(w.spoke), quietTime)/4, time.Second))
		}
		if first {
			out.CaughtUp()
		}
		files.Set(w.paths()...)
		select {
		case <-ctx.Done():
		case <-files.C:
		case <-i.moved:
		case <-again:
		case status := <-statuses:
			w.stated.take(status)
		}
	}
}

// read reports all that is new, first of the thread that the instance is leaving.
func (w *watcher) read() error {
	next := w.instance.current()
	if next.thread != w.target.thread {
		if err := w.readThreads(); err != nil {
			return err
		}
		w.left[w.target.thread] = time.Now()
		next.loaded = timing.Latest(next.loaded, w.left[next.thread])
		w.target, w.followed = next, []*followed{{id: next.thread}}
		w.titles = tail.NewLog(w.titlesPath(), func() tail.Parser { return &titleParser{Thread: next.thread} })
		w.out.Emit(event.Record{
			Kind: event.KindSession, Session: session(next.thread), Source: event.SourceFile,
			Start: time.Now(), Info: &event.SessionInfo{Project: next.project},
		})
	}
	w.target.rollouts = next.rollouts
	for _, id := range next.subagents {
		w.follow(id, time.Now())
	}
	if err := w.readThreads(); err != nil {
		return err
	}
	if err := w.titles.Read(w); err != nil {
		w.out.Skip(w.titlesPath(), err) // a title is not worth the session
	}
	return nil
}

func (w *watcher) readThreads() error {
	files := listing{}
	for n := 0; n < len(w.followed); n++ { // reading a thread adds its subagents
		f := w.followed[n]
		var found []string
		if n == 0 {
			found = w.target.rollouts
		}
		if f.log == nil && f.closed == "" {
			found = addRollouts(found, files.find(w.target.root, f.id)...)
		}
		if f.log != nil {
			if err := f.log.Read(w); err != nil {
				return err
			}
		}
		// Editing an earlier prompt moves a thread to a new file.
		for _, path := range found {
			if slices.ContainsFunc(f.rollouts, func(read string) bool { return filepath.Base(read) == filepath.Base(path) }) {
				continue
			}
			f.rollouts, f.log = append(f.rollouts, path), tail.NewLog(path, newParser)
			if err := f.log.Read(w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watcher) follow(id string, known time.Time) {
	if !slices.ContainsFunc(w.followed, func(f *followed) bool { return f.id == id }) {
		w.followed = append(w.followed, &followed{id: id, known: known})
	}
}

// paths lists the files being read, and the folders in which others are due.
func (w *watcher) paths() []string {
	paths := map[string]bool{w.titlesPath(): true}
	for _, f := range w.followed {
		if f.log != nil {
			paths[f.rollouts[len(f.rollouts)-1]] = true
		} else if made := idTime(f.id); f.closed == "" && !made.IsZero() {
			paths[dayFolder(w.target.root, made)] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

func (w *watcher) titlesPath() string { return filepath.Join(w.target.root, titlesFile) }

// Emit passes on a parser's records as the instance's own.
func (w *watcher) Emit(records ...event.Record) {
	for n := range records {
		r := &records[n]
		r.Session = session(w.target.thread) // older subagents name their parent, not their root
		r.Replay = timing.Predates(r.Time(), w.target.loaded)
		if r.Kind == event.KindSession && r.Subagent != "" {
			w.follow(r.Subagent, r.Start)
		}
	}
	w.spoke = time.Now()
	w.out.Emit(records...)
}

func (w *watcher) Skip(path string, err error) { w.out.Skip(path, err) }
