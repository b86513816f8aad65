package event

import "errors"

// Why halting, steering or resuming is refused.
var (
	ErrNoInstance    = errors.New("no such instance")
	ErrCannotControl = errors.New("amp has no hold on this instance")
	ErrBadHint       = errors.New("bad hint")
)

// Loop is sent once when an agent is found to go round in circles.
type Loop struct {
	// Pattern is "repeat" for one call, "cycle" for several in turn, or
	// "same_error" for one error under small changes of the arguments.
	Pattern string `json:"pattern"`
	// Count is how many times round it has gone.
	Count int `json:"count"`
	// Summary is one line for people.
	Summary  string `json:"summary"`
	Subagent string `json:"subagent,omitempty"`
	// Evidence is the calls, oldest first.
	Evidence []ToolCall `json:"evidence"`
	// Halted is true if amp holds the agent for it.
	Halted bool `json:"halted"`
}

// BudgetLevel is what a [Budget] event tells.
type BudgetLevel string

// The levels.
const (
	BudgetWarning  BudgetLevel = "warning"
	BudgetExceeded BudgetLevel = "exceeded"
	// BudgetUnpriced says that a budget in dollars cannot count a model's calls.
	BudgetUnpriced BudgetLevel = "unpriced"
)

// Budget is sent when spending nears or passes a limit.
type Budget struct {
	Level BudgetLevel `json:"level"`
	// Scope is "session", "project" or "day", and Unit "usd" or "tokens".
	Scope string  `json:"scope"`
	Unit  string  `json:"unit"`
	Limit float64 `json:"limit"`
	Used  float64 `json:"used"`
	// Model is the one that has no price.
	Model string `json:"model,omitempty"`
	// Summary is one line for people.
	Summary string `json:"summary"`
	// Halted is true if amp holds the agent for it.
	Halted bool `json:"halted"`
}

// Action is what an [Intervention] did.
type Action string

// The actions.
const (
	ActionHalt   Action = "halt"
	ActionSteer  Action = "steer"
	ActionResume Action = "resume"
	// ActionHintSent follows ActionSteer when the hint has gone to the model.
	ActionHintSent Action = "hint_sent"
	// ActionTurnEnded says that a hold has passed its limit. The hold stays.
	ActionTurnEnded Action = "turn_ended"
)

// Intervention is sent whenever amp acts on an agent.
type Intervention struct {
	Action Action `json:"action"`
	// Cause is "user", "loop", "budget" or "limit".
	Cause string `json:"cause"`
	// Text is the hint, or why the agent was halted.
	Text string `json:"text,omitempty"`
	// Via is how a hint went: "hook", "proxy", "socket" or "poll".
	Via string `json:"via,omitempty"`
}

// Halt is why and since when an instance is held.
type Halt struct {
	// Cause is "user", "loop" or "budget".
	Cause   string `json:"cause"`
	Summary string `json:"summary,omitempty"`
	Since   Millis `json:"since"`
	// Loop is the one that it is held for.
	Loop *Loop `json:"loop,omitempty"`
}

// EventType implements [Payload].
func (Loop) EventType() Type { return TypeLoopDetected }

// EventType implements [Payload].
func (Budget) EventType() Type { return TypeBudgetExceeded }

// EventType implements [Payload].
func (Intervention) EventType() Type { return TypeIntervention }
