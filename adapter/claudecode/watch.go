package claudecode

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

const (
	// recheckEvery paces the search for what no watched file announces.
	recheckEvery = time.Second
	// switchLag is the longest that amp takes to notice a change of session.
	// What the new session did before that is its past.
	switchLag = 5 * time.Second
	// exitWait is how long an instance that has removed its PID file is given
	// to write its last lines.
	exitWait = 500 * time.Millisecond
	// handoverWait is how long an idle status must last to be believed after
	// subagents have worked. Claude Code states idle for some milliseconds
	// between a background subagent's end and the turn that takes its result.
	handoverWait = 300 * time.Millisecond
	// quietAfter is the silence after a reply that counts as the end of a
	// turn, for versions that write neither a status nor a stop reason.
	quietAfter = 15 * time.Second
)

// A watcher follows one instance from session to session.
type watcher struct {
	adapter  *Adapter
	instance instance
	out      adapter.Sink
	changes  *tail.Watch
	session  *follower
	// stated is the PID file whose status was reported last.
	stated pidFile
	// holdUntil is when an idle status that is being held back is due.
	holdUntil time.Time
	// lookedAt is when the session was last known to be the current one.
	lookedAt time.Time
}

// Watch implements [adapter.AgentAdapter].
func (a *Adapter) Watch(ctx context.Context, d adapter.Descriptor, out adapter.Sink) error {
	in, ok := d.Private.(instance)
	if !ok {
		return errors.New("watch Claude Code: the descriptor is not from Discover")
	}
	w := &watcher{adapter: a, instance: in, out: out, changes: a.notifier.Watch()}
	defer w.changes.Close()

	w.refresh()
	w.follow(time.Time{})
	w.step()
	out.CaughtUp()
	for {
		var recheck <-chan time.Time
		switch {
		case !w.holdUntil.IsZero():
			recheck = time.After(time.Until(w.holdUntil))
		case w.isOlder(), !w.session.found && w.instance.file.status != "idle":
			recheck = time.After(recheckEvery)
		}
		select {
		case <-w.changes.C:
		case <-recheck:
		case <-ctx.Done():
			w.awaitExit()
			w.step()
			w.session.delegated = false
			w.reportStatus()
			return nil
		}
		w.step()
	}
}

func (w *watcher) isOlder() bool { return w.instance.unlisted || isOlder(w.instance.file.version) }

func (w *watcher) pidFilePath() string { return pidFilePath(w.instance.root, w.instance.process.PID) }

// step reports all that is new. The transcripts come first, so that a status
// follows the facts that led to it.
func (w *watcher) step() {
	w.session.read()
	now := time.Now()
	if w.refresh(); w.instance.session != w.session.id {
		w.session.read()
		w.session.endSubagents(now)
		w.follow(timing.Latest(w.lookedAt, now.Add(-switchLag)))
		w.session.read()
	}
	w.lookedAt = now
	w.reportStatus()
	w.changes.Set(append(w.session.paths(), w.pidFilePath())...)
}

// refresh rereads the PID file, and takes from the latest scan where an older
// version has gone without saying so. A failed read changes nothing: the file
// is being rewritten, or the instance is exiting.
func (w *watcher) refresh() {
	in := &w.instance
	if file, err := readPIDFile(w.pidFilePath()); err == nil && file.isOf(in.process) {
		if file.session != in.file.session {
			in.session = file.session
		}
		in.file, in.unlisted = file, false
	}
	if w.isOlder() {
		w.adapter.mu.Lock()
		defer w.adapter.mu.Unlock()
		if scanned, ok := w.adapter.running[in.process.PID]; ok && scanned.process.Same(in.process) && scanned.file.session == in.file.session {
			in.session, in.root = scanned.session, scanned.root
		}
	}
}

// follow makes the instance's session the current one. What it did before
// the time given is a replay.
func (w *watcher) follow(since time.Time) {
	in := w.instance
	opening := sessionRecord(in.session, event.SessionInfo{Project: in.file.cwd, Version: in.file.version})
	opening.Start = timing.Latest(since, in.startedAt)
	w.out.Emit(opening)
	w.session = newFollower(in, since, w.out)
}

func (w *watcher) reportStatus() {
	file, last := w.instance.file, w.stated
	holdUntil := cmp.Or(w.holdUntil, time.Now().Add(handoverWait))
	w.holdUntil = time.Time{}
	idle := file.stated().State == event.Idle
	switch {
	case file.status == "":
		if replied := w.session.repliedAt; !replied.IsZero() && time.Since(replied) > quietAfter && w.isOlder() {
			w.session.repliedAt = time.Time{}
			w.emitStatus(event.Status{State: event.Idle, Basis: event.Guessed}, replied.Add(quietAfter))
		}
	case file.stated() == last.stated() && file.statusAt == last.statusAt && file.session == last.session:
	case idle && w.session.delegated && last.status == "busy" && time.Now().Before(holdUntil):
		w.holdUntil = holdUntil
	default:
		w.stated = file
		w.session.delegated = w.session.delegated && !idle
		w.emitStatus(file.stated(), cmp.Or(file.statusAt.Time(), time.Now()))
	}
}

func (w *watcher) emitStatus(status event.Status, at time.Time) {
	w.out.Emit(event.Record{Kind: event.KindStatus, Session: event.Session{Agent: Type, ID: w.session.id},
		Source: event.SourceFile, Start: at, Status: &status})
}

// awaitExit waits for a process that has removed its PID file but may not have
// flushed its transcript yet.
func (w *watcher) awaitExit() {
	if w.instance.unlisted || plainfile.Exists(w.pidFilePath()) {
		return
	}
	for deadline := time.Now().Add(exitWait); w.instance.isRunning() && time.Now().Before(deadline); {
		time.Sleep(exitWait / 50)
	}
}
