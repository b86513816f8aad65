package follow

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// An Asker is an [Agent] whose files do not tell a call that waits for its user
// from one that runs. The wait is then guessed.
type Asker interface {
	// Asks says whether p may ask its user before this tool call.
	Asks(p Process, call event.Record) Ask
}

// Ask is how to tell that a tool call waits for the user.
type Ask int

// The ways to tell.
const (
	// Unasked is a call that never waits.
	Unasked Ask = iota
	// BeforeCommand waits until the agent has started a process.
	BeforeCommand
	// BeforeAction takes no time once it is allowed, so it waits if it lasts.
	BeforeAction
	// Question is a call that is itself a question, which is no guess.
	Question
	// BeforeUntoldCommand is BeforeCommand for an agent that does not tell when a
	// command ends, so that a quick one looks like a wait until the model answers.
	BeforeUntoldCommand
)

const (
	// quiet is how long a session must stand still for that to mean something.
	quiet = 750 * time.Millisecond
	// longQuiet is how long a model is given to answer a command that may be over.
	longQuiet = 5 * time.Second
	// lookEvery paces the search for a command's process.
	lookEvery = 250 * time.Millisecond
	// maxOpen bounds the calls that are kept. Later ones are never guessed at.
	maxOpen = 256
)

// A guesser has the calls that may be waiting, oldest first.
type guesser struct {
	open []*openCall
	// heard is when the reader last emitted a record. Any record ends a wait,
	// which must then be told again.
	heard time.Time
	told  *openCall
}

type openCall struct {
	id, subagent, name string
	start              time.Time
	ask                Ask
	// command is the process that is taken for its command, and running says
	// that a second look has found that process too.
	command int
	running bool
}

func (w *watcher) note(r event.Record) {
	asker, ok := w.agent.(Asker)
	if r.Kind == event.KindSession && r.Subagent != "" {
		w.launched(r)
	}
	if !ok || r.Kind == event.KindSession {
		return
	}
	g := &w.guesser
	g.heard, g.told = time.Now(), nil
	same := func(c *openCall) bool { return c.id == r.ID && c.subagent == r.Subagent }
	switch {
	case r.Kind == event.KindTurnEnd, r.Kind == event.KindPrompt:
		g.open = slices.DeleteFunc(g.open, func(c *openCall) bool { return c.subagent == r.Subagent })
	case r.Kind != event.KindToolCall:
	case r.Outcome != "":
		g.open = slices.DeleteFunc(g.open, same)
	case r.Replay || r.Start.Before(w.target.process.StartedAt.Add(-StartError)):
		// It was left open by an earlier process.
	case len(g.open) < maxOpen && !slices.ContainsFunc(g.open, same):
		if ask := asker.Asks(w.target.process, r); ask != Unasked {
			g.open = append(g.open, &openCall{id: r.ID, subagent: r.Subagent, name: r.Name, start: r.Start, ask: ask})
		}
	}
}

// launched closes the call that started a subagent, which has thus been allowed.
func (w *watcher) launched(subagent event.Record) {
	g := &w.guesser
	n := slices.IndexFunc(g.open, func(c *openCall) bool { return c.id == subagent.Parent })
	if n < 0 {
		return
	}
	w.out.Emit(event.Record{
		Kind: event.KindStatus, Session: event.Session{ID: w.target.session.ID}, Subagent: g.open[n].subagent,
		Source: event.SourceFile, Start: time.Now(), Status: &event.Status{State: event.Thinking},
	})
	g.open = slices.Delete(g.open, n, n+1)
}

// guess tells whether the oldest open call waits, and returns when to look again.
// Calls behind it are taken to wait for their turn, and not for the user.
func (w *watcher) guess(now time.Time) (again time.Duration) {
	g := &w.guesser
	if len(g.open) == 0 || g.open[0].running {
		return 0
	}
	c := g.open[0]
	command := c.ask == BeforeCommand || c.ask == BeforeUntoldCommand
	status := event.Status{State: event.Waiting, Reason: event.ReasonPermission, Basis: event.Guessed}
	switch silence := now.Sub(g.heard); {
	case c.ask == Question:
		status = event.Status{State: event.Waiting, Reason: event.ReasonQuestion}
	case silence < quiet:
		return quiet - silence
	case command && w.lookForCommand(c):
		g.told, status, again = nil, event.Status{State: event.Thinking}, lookEvery
	case c.command != 0:
		// What has gone may have been a helper, ahead of a wait that a hook tells.
		return min(max(silence/20, lookEvery), time.Second)
	case c.ask == BeforeUntoldCommand && silence < longQuiet:
		return lookEvery
	case command:
		again = min(max(silence/20, lookEvery), time.Second)
	}
	if g.told != c {
		g.told = c
		w.out.Emit(event.Record{
			Kind: event.KindStatus, Session: event.Session{ID: w.target.session.ID}, Subagent: c.subagent,
			Source: event.SourceFile, Start: now, Parent: c.id, Name: c.name, Status: &status,
		})
	}
	return again
}

// lookForCommand reports whether the agent has newly started a process for c.
func (w *watcher) lookForCommand(c *openCall) bool {
	p := w.target.process
	for _, child := range w.instance.table.Children(cmp.Or(p.ToolParent, p.PID)) {
		if !child.StartedAt.Before(c.start.Add(-StartError)) && isCommand(w.instance.table, child) {
			c.running, c.command = child.PID == c.command, child.PID
			return !c.running
		}
	}
	return false
}

// isCommand is false for a child that is a hook, or may be one: a fork that
// still bears its parent's arguments, or one that exited before its own were read.
func isCommand(table adapter.ProcessTable, p adapter.Process) bool {
	if len(p.Args) == 0 {
		now, running := table.Find(p.PID)
		return running && now.Name != "amp"
	}
	parent, _ := table.Find(p.PPID)
	return !isBridge(p) && !slices.Equal(p.Args, parent.Args)
}

// isBridge reports whether a process is amp hook, or the shell that runs it.
func isBridge(p adapter.Process) bool {
	program, _, found := strings.Cut(strings.Join(p.Args, " "), " hook ")
	return found && strings.HasSuffix(strings.TrimSuffix(strings.TrimRight(program, `'"`), ".exe"), "amp")
}
