package codex

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// quietTime is how long a rollout must stand still for that to mean something.
const quietTime = 400 * time.Millisecond

// asking is what the watcher has said of a call that may wait for the user.
type asking struct {
	call     string
	approved bool
	// at is the parser's count of records when the wait was reported. Any
	// later record ends the wait, so that it must be reported again.
	at int
}

// interpret reports what the rollouts do not say: that Codex waits for its
// user, or that a turn is over. It returns true to be called again shortly.
func (w *watcher) interpret(now time.Time) (again bool) {
	busy := false
	for _, f := range w.followed {
		switch p := f.parser(); {
		case p == nil && (f.id == w.target.thread || f.closed != ""):
		case p == nil:
			again = w.awaitSubagent(f, now) || again
		case p.Turn.ID == "" || p.Turn.ID == f.closed:
		case precedesStart(p.Now, w.target.loaded) || precedesStart(p.Now, w.instance.host.StartedAt),
			p.Turn.Answered && now.Sub(p.Now) >= quietTime:
			// An earlier host was killed in this turn, or this one writes no ends.
			f.closed = p.Turn.ID
			w.say(f, p.unwrittenEnd(p.Now))
		default:
			busy = true
			again = w.guessWaiting(f, p, now) || p.Turn.Answered || again
		}
	}
	w.instance.busy.Store(busy)
	w.reportStated(now)
	return again
}

// endAnsweredTurns is for an old codex exec, which exits right after its reply.
func (w *watcher) endAnsweredTurns() {
	for _, f := range w.followed {
		if p := f.parser(); p != nil && p.Turn.Answered && p.Turn.ID != f.closed {
			w.say(f, p.unwrittenEnd(p.Now))
		}
	}
}

// parser is nil until the thread has a rollout.
func (f *followed) parser() *parser {
	if f.log == nil {
		return nil
	}
	p, _ := f.log.Parser().(*parser)
	return p
}

// awaitSubagent ends a subagent whose rollout never comes, or has been
// removed, since the session could otherwise never complete.
func (w *watcher) awaitSubagent(f *followed, now time.Time) (again bool) {
	if now.Sub(f.known) < launchTime && !f.known.Before(w.target.loaded) {
		return true
	}
	f.closed = f.id
	w.say(f, event.Record{Kind: event.KindTurnEnd, ID: f.id, Start: f.known, Outcome: event.Interrupted})
	return false
}

func (w *watcher) guessWaiting(f *followed, p *parser, now time.Time) (again bool) {
	n := slices.IndexFunc(p.Pending, func(c call) bool { return c.Asks != "" })
	if n < 0 || w.instance.role == headless || w.stated.connected() {
		f.asking = asking{}
		return false
	}
	c := p.Pending[n]
	if f.asking.call != c.ID {
		f.asking = asking{call: c.ID}
	}
	status := event.Status{State: event.Waiting, Reason: c.Asks}
	switch {
	case f.asking.approved:
		return false
	case now.Sub(p.Now).Abs() < quietTime:
		return true
	case c.Asks == event.ReasonPermission && w.running(c):
		f.asking.approved = true
		if f.asking.at != 0 {
			w.say(f, event.Record{Kind: event.KindStatus, Start: now, Status: &event.Status{State: event.Thinking}})
		}
		return false
	case c.Asks == event.ReasonPermission:
		status.Basis = event.Guessed
	}
	if f.asking.at != p.Emitted {
		f.asking.at = p.Emitted
		w.say(f, event.Record{Kind: event.KindStatus, Start: now, Status: &status})
	}
	return c.Asks == event.ReasonPermission
}

// running reports whether the host has started the call's command, which is
// the only sign of an approval. A shell may replace itself with the command.
func (w *watcher) running(c call) bool {
	words := strings.FieldsFunc(c.Summary, func(r rune) bool { return strings.ContainsRune(" \t\n;&|", r) })
	names := []string{"bash", "zsh", "sh", "dash", "fish", "pwsh", "powershell", "cmd", "bwrap", "sandbox-exec"}
	for _, word := range words {
		names = append(names, filepath.Base(word))
	}
	return slices.ContainsFunc(w.instance.table.Named(names...), func(child adapter.Process) bool {
		if child.PPID != w.instance.host.PID || child.StartedAt.Before(c.Start.Add(-startError)) {
			return false
		}
		// A server's other threads run commands too.
		line := strings.Join(child.Args, " ")
		return slices.ContainsFunc(words, func(word string) bool { return word == child.Name }) || (len(words) > 0 && strings.Contains(line, words[0]))
	})
}

func (w *watcher) say(f *followed, r event.Record) {
	r.Source = event.SourceFile
	if f.id != w.target.thread {
		r.Subagent = f.id
	}
	w.Emit(r)
}

// precedesStart reports whether t is surely before a start. One that is yet to
// come was read before the clock was set back, and proves nothing.
func precedesStart(t, start time.Time) bool {
	start = start.Add(-startError).Round(0)
	return t.Before(start) && !start.After(time.Now())
}
