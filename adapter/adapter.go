// Package adapter is the contract between amp and what it knows of one agent.
//
// An [AgentAdapter] finds the agent's running instances and reports what they
// do as records. It decides no states and publishes no events. Further
// abilities are optional interfaces, found by type assertion.
package adapter

import (
	"context"
	"strconv"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// An AgentAdapter knows one type of agent. It only ever reads the agent's
// files, and is used from several goroutines at once.
type AgentAdapter interface {
	Identity() Identity

	// Discover lists the instances that are running now. It is called every
	// few seconds, so it must be cheap when nothing has changed. An instance
	// that it leaves out has exited; after an error, amp changes nothing.
	Discover(ctx context.Context, host Host) ([]Descriptor, error)

	// Watch reports one instance's session from its start, and then all that
	// follows. When ctx is done it reports what the agent has written by
	// then, and returns nil. It never uses out after returning. If it returns
	// an error, amp calls it again for as long as the instance is running.
	Watch(ctx context.Context, d Descriptor, out Sink) error
}

// Identity says which agent an adapter is for.
type Identity struct {
	// Type is lower-case words joined by hyphens, such as "my-agent".
	Type string
	// Name is for people, such as "My Agent".
	Name string
}

// A Descriptor is one running instance.
type Descriptor struct {
	// PID is the instance's own process. It is zero where none is known, and
	// SessionID then names the instance.
	PID       int
	SessionID string
	// ByID names the instance by SessionID although it has a PID, for one
	// whose process is found late or only guessed.
	ByID bool
	// StartedAt is when the instance started, or zero if that is unknown.
	// Records from before it are replays. The same name with another
	// StartedAt is another instance.
	StartedAt time.Time

	// Kind is [event.CLI] if empty.
	Kind    event.AgentKind
	Project string
	// WatchPath is the file that tells most of the instance, if there is one yet.
	WatchPath string
	// NoTranscript marks an instance that writes no conversation to its files,
	// so that hooks and traffic tell it instead.
	NoTranscript bool
	// Terminal is filled in from the process where the adapter leaves it empty.
	Terminal event.Terminal

	// Private is whatever Discover wants to pass to Watch.
	Private any
}

// InstanceID is the id that amp publishes for d.
func (d Descriptor) InstanceID(agentType string) string {
	if d.PID == 0 || d.ByID {
		return agentType + "-" + d.SessionID
	}
	return agentType + "-" + strconv.Itoa(d.PID)
}

// A Sink takes what an adapter learns of one instance. It is safe for
// concurrent use, and never waits for a disk or a subscriber.
type Sink interface {
	// Emit reports facts in the order in which they happened. A fact with an
	// ID may be reported any number of times. A record with no Session is of
	// the instance's current one, and a [event.KindSession] record of another
	// session, unless Copied, makes that the current one. Emit does not keep
	// the slice.
	Emit(records ...event.Record)

	// CaughtUp says that all that was there when Watch began has been
	// emitted. amp then announces the instance, in its true state. Without
	// this call it does so a second after the last replay.
	CaughtUp()

	// Skip reports input that could not be read, for amp doctor to count.
	// The error must not quote the input.
	Skip(path string, err error)
}

// A FolderNamer is an adapter whose instances announce themselves on disk.
type FolderNamer interface {
	// Folders lists the folders in which a change calls for Discover at once.
	// They need not exist yet.
	Folders(host Host) []string
}

// A Diagnoser is an adapter that can explain what it sees.
type Diagnoser interface {
	// Diagnose tells where the adapter looks, and of anything that keeps an
	// instance from showing, such as an agent's process with no session.
	Diagnose(ctx context.Context, host Host) []Finding
}

// A Finding is one line of amp doctor.
type Finding struct {
	// Subject is an agent's type or a part of amp. amp fills it in for adapters.
	Subject string `json:"subject"`
	// Problem is false for plain information.
	Problem bool   `json:"problem"`
	Message string `json:"message"`
	// Advice says what the user can do about it.
	Advice string `json:"advice,omitempty"`
}

// A Relocatable is an adapter whose agent's folders move with environment variables.
type Relocatable interface {
	// RootVariables names those variables.
	RootVariables() []string
}
