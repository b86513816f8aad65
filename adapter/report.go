package adapter

import "github.com/agent-monitor-proxy/amp/bus/event"

// AnyProgram is the agent type of a program that no adapter knows.
const AnyProgram = "api-client"

// An Origin is what a request or a hook tells of the instance that made it.
type Origin struct {
	// Agent is zero for a program that no adapter knows.
	Agent Identity
	// Kind is [event.CLI] if empty.
	Kind event.AgentKind
	// Tenant is empty for the owner of this machine.
	Tenant string
	// SessionID is the root session, also for a subagent.
	SessionID string
	// PID is the agent's process, or one that started it.
	PID     int
	Project string
	// ByProcess marks a request that is the agent's own although it may name no
	// session. amp finds its instance by the run's process before it leaves, and
	// takes it to be of that instance's session.
	ByProcess bool
	// Unverified marks a hook that came without the owner's token. What it
	// reports never causes a halt.
	Unverified bool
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

// A Witness is a [Reporter] that also keeps evidence.
type Witness interface {
	// Witness stores notes in their session. It publishes nothing and makes no
	// instance. Like Report, it is not for a request's path.
	Witness(Evidence)
}

// Evidence is notes for which [event.Record.IsEvidence] holds. One that is told
// again, under its ID, adds to what was told before.
type Evidence struct {
	Origin Origin
	// Run names the amp run that they are from, if any. Notes whose Origin names
	// no session go to the one that the run is in, and wait until there is one.
	Run string
	// Leads says that the run is now in Origin's session.
	Leads bool
	Notes []event.Record
}
