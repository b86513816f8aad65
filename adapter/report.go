package adapter

import (
	"context"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// An Origin is what a request or a hook tells of the instance that made it.
type Origin struct {
	// Agent is zero for a program that no adapter knows.
	Agent Identity
	// Kind is [event.CLI] if empty.
	Kind event.AgentKind
	// SessionID is the root session, also for a subagent.
	SessionID string
	// PID is the agent's process, or one that started it.
	PID     int
	Project string
}

// A Reporter takes records from sources that are not tied to one instance:
// provider traffic and hooks. It is safe for concurrent use.
type Reporter interface {
	// Report gives records to the instance that they are from, and returns its
	// id. If amp finds none, the origin becomes an instance of its own. The
	// search can take milliseconds, so Report is not for a request's path.
	Report(from Origin, records ...event.Record) (instanceID string)

	// Ended says that a session is over. It ends an instance that only
	// reports have told of, and leaves one that amp watches alone.
	Ended(from Origin)
}

// A Gate decides whether an agent may go on. The proxy asks it before a model
// request, and a hook before it answers.
type Gate interface {
	// Admit returns nil when the agent may go on, and blocks while it may not.
	// An error other than ctx's ends the agent's turn with the error's text.
	Admit(ctx context.Context, p Passage) error
}

// A Passage is one step that an agent is about to take.
type Passage struct {
	Origin   Origin
	Subagent string
	// Via is [event.SourceProxy] or [event.SourceHook].
	Via event.Source
}

// OpenGate is a [Gate] that lets everything through.
type OpenGate struct{}

// Admit implements [Gate].
func (OpenGate) Admit(context.Context, Passage) error { return nil }
