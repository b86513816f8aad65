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
