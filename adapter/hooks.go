package adapter

import (
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A HookReader is an adapter that knows its agent's hooks better than the
// common format of package hookformat does.
type HookReader interface {
	// ReadHook reads a payload, which is a valid JSON object. Anyone on the
	// machine can have sent it, so no path in it is ever opened.
	ReadHook(payload []byte) Hook
}

// A NotificationReader is an adapter whose agent has an application that
// announces its work in a format of its own.
type NotificationReader interface {
	// NotificationSource names the application. Its notifications are taken
	// at /api/events/<type>.
	NotificationSource() Identity
	// ReadNotification is as [HookReader.ReadHook].
	ReadNotification(payload []byte) Hook
}

// A Hook is what one payload tells. amp fills in the agent, the process and
// the records' times and source.
type Hook struct {
	// Event is the agent's name for the occasion.
	Event    string
	Origin   Origin
	Subagent string
	// Records may hold tool calls with no ID: amp gives a result to the oldest
	// running call of the same Name. A waiting status has the Name of the tool
	// that asks, where known.
	Records []event.Record

	// Step is what the answer to the hook can do.
	Step HookStep
	// Reminds is true if the payload may only repeat that the user is wanted.
	// It counts for nothing once that is known, or the turn is over.
	Reminds bool
	// Answered is true if the agent takes this step only once its user has
	// answered. It ends a wait that a hook told of, also where files are followed.
	Answered bool
	Fate     Fate
}

// A HookStep is what the answer to a hook can do to its agent. The [Gate] is
// asked unless it is zero.
type HookStep struct {
	// Waits is true if the agent waits for the answer however long that takes.
	// Any other hook is answered at once.
	Waits bool
	// TakesHint and CannotEnd are as in [Passage].
	TakesHint, CannotEnd bool
	// Last is true if the turn ends here, unless a hint prolongs it.
	Last bool
	// BareHint is true if the agent wants a hint at the top level of the answer.
	BareHint bool
}

// Fate is what a hook means for its session as a whole.
type Fate int

// The fates.
const (
	// SessionGoesOn is the usual case.
	SessionGoesOn Fate = iota
	// SessionEnds ends the instance too.
	SessionEnds
	// SessionReplaced ends a session whose process goes on with another.
	SessionReplaced
	// SessionHidden marks a session of the agent's own making, such as one
	// that writes a title. It is no instance, now or later.
	SessionHidden
	// SessionUntouched marks a payload to pass over.
	SessionUntouched
)

// A SessionBinder is an adapter that has to guess which session a process has.
type SessionBinder interface {
	// BindSession says that a hook of an instance's process has named its
	// session. amp then calls Discover.
	BindSession(pid int, sessionID string)
}

// A HookInstaller is an adapter whose agent can be set up to call amp.
type HookInstaller interface {
	HookSettings(host Host) HookSettings
}

// HookSettings says where an agent keeps its hooks, and which ones amp wants.
type HookSettings struct {
	Path   string
	Format HookFormat
	Events []string
	// Holding lists the Events at which a halted agent waits.
	Holding []string
	// OffSwitch is the key in that file that, if true, keeps all hooks from running.
	OffSwitch string
	// PIDVariable is the environment variable in which a hook gets the process
	// of its instance, if there is one.
	PIDVariable string
	// Advice is what the user has to do before new hooks run.
	Advice string
}

// HookFormat is how a settings file lists hooks.
type HookFormat struct {
	Layout HookLayout
	// Comments is true if the agent allows them in its JSON.
	Comments bool
	// Version is the number that a JSON file must have under "version", if any.
	Version int
	// TimeoutUnit is that of a hook's timeout. Zero stands for a second.
	TimeoutUnit time.Duration
	// NoStatusMessage is true if a hook cannot have a text to show while it runs.
	NoStatusMessage bool
}

// HookLayout is where in a settings file the commands are.
type HookLayout int

// The layouts. Only in the first does amp install hooks that hold.
const (
	// HookGroups is JSON with commands under hooks.<event>[].hooks[].
	HookGroups HookLayout = iota
	// HookLists is JSON with commands under hooks.<event>[].
	HookLists
	// HookTables is TOML with an event and a command in each [[hooks]] table.
	HookTables
)
