package sim

import "github.com/agent-monitor-proxy/amp/bus/event"

// An Agent is one pretend instance. Each step writes at once what the real
// agent would, stamped with the present time. A step that the agent does not
// have returns [errors.ErrUnsupported].
type Agent interface {
	PID() int
	SessionID() string

	// Prompt starts a turn.
	Prompt(text string) error
	// CallTool is a model call that runs a shell command.
	CallTool(command string, used event.Tokens) error
	// AskPermission is like CallTool, but the agent waits for approval.
	AskPermission(command string, used event.Tokens) error
	// Approve lets the waiting command run.
	Approve() error
	// FinishTool ends the running command.
	FinishTool(output string, exitCode int) error
	// Reply is a model call that ends the turn well.
	Reply(text string, used event.Tokens) error
	// Interrupt is the user cutting the turn short.
	Interrupt() error
	// Exit ends the process in good order.
	Exit() error
}

// A Delegator is an Agent that has subagents.
type Delegator interface {
	// Delegate is a model call that hands a task to a subagent, which works until FinishTool.
	Delegate(role, task string, used event.Tokens) error
}

// A QuotaTeller is an Agent that writes down how much of its plan is used.
type QuotaTeller interface {
	// TellQuota takes the short window and the long one.
	TellQuota(short, long event.QuotaWindow) error
}
