package event

// InstanceDiscovered is an instance's first event. It carries the instance as
// its past has left it, so an agent that was already running may arrive in
// any state.
type InstanceDiscovered struct {
	Instance
}

// InstanceLost is an instance's last event. It follows a change to [Stopped].
type InstanceLost struct {
	Type        string `json:"type"`
	DisplayName string `json:"displayName"`
	// Reason is "process_exited" or, for an instance that only hooks or
	// traffic told of, "session_ended", "timed_out" or "merged". A hub adds
	// "host_silent", and "unlisted" where it missed the machine's own reason.
	Reason string `json:"reason"`
	// Stats is the instance's final totals.
	Stats Stats `json:"stats"`
}

// StateChange is sent when the state, its reason or its certainty changes. A
// hub also sends one, with both states equal, when an instance turns stale or fresh.
type StateChange struct {
	PreviousState     State     `json:"previousState"`
	NewState          State     `json:"newState"`
	Reason            Reason    `json:"reason,omitempty"`
	Guessed           bool      `json:"guessed,omitempty"`
	Stale             bool      `json:"stale,omitempty"`
	Activity          string    `json:"activity,omitempty"`
	AgentType         string    `json:"agentType"`
	AgentKind         AgentKind `json:"agentKind"`
	Project           string    `json:"project,omitempty"`
	CurrentTaskTokens Bucket    `json:"currentTaskTokens"`
}

// Role is who wrote a [Message].
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	System    Role = "system"
)

// Message is a prompt, a reply, or a notice such as a compaction. What
// subagents are told and answer is not sent.
type Message struct {
	Role           Role   `json:"role"`
	ContentPreview string `json:"contentPreview"`
	Timestamp      Millis `json:"timestamp"`
}

// ToolStatus is how far a [ToolCall] has come.
type ToolStatus string

// The statuses of a tool call.
const (
	ToolPending ToolStatus = "pending"
	ToolSuccess ToolStatus = "success"
	ToolError   ToolStatus = "error"
)

// ToolCall is a use of a tool. As an event it is always pending.
type ToolCall struct {
	ID           string     `json:"id,omitempty"`
	Name         string     `json:"name"`
	InputPreview string     `json:"inputPreview"`
	Summary      string     `json:"summary,omitempty"`
	Subagent     string     `json:"subagent,omitempty"`
	Timestamp    Millis     `json:"timestamp"`
	Status       ToolStatus `json:"status"`

	// The rest is known once the call has ended.
	Outcome       Outcome `json:"outcome,omitempty"`
	DurationMs    *int64  `json:"durationMs,omitempty"`
	ExitCode      *int    `json:"exitCode,omitempty"`
	OutputPreview string  `json:"outputPreview,omitempty"`
}

// ToolResult is the end of the [ToolCall] with the same ID.
type ToolResult struct {
	ToolCall
}

// TokenUsage is what one model call added. When the call's count changes
// later, another event carries the difference, so these events always add up
// to what the instance has used since it was discovered.
type TokenUsage struct {
	Usage
	// SettlementID is different in every event.
	SettlementID  string `json:"settlementId"`
	SettledTokens Bucket `json:"settledTokens"`
	// Reason is "model_call", or "correction" for a difference.
	Reason    string `json:"reason"`
	Model     string `json:"model,omitempty"`
	RequestID string `json:"requestId,omitempty"`
	Purpose   string `json:"purpose,omitempty"`
	Subagent  string `json:"subagent,omitempty"`
	// FirstTokenMs is the time to the first token, where the proxy saw the call.
	FirstTokenMs int64 `json:"firstTokenMs,omitempty"`
}

// Completion is sent once when a turn has ended well and no subagent is still
// at work.
type Completion struct {
	// Reason is "turn_completed".
	Reason     string `json:"reason"`
	SessionID  string `json:"session_id,omitempty"`
	AgentType  string `json:"agentType"`
	DurationMs int64  `json:"durationMs"`
	// Usage is the turn's.
	Usage Usage `json:"usage"`
}

// Error is a failure that an agent met, usually at its provider.
type Error struct {
	Message string `json:"message"`
	// Fatal is true when it ended the turn.
	Fatal    bool   `json:"fatal"`
	Subagent string `json:"subagent,omitempty"`
}

// EventType implements [Payload].
func (InstanceDiscovered) EventType() Type { return TypeInstanceDiscovered }

// EventType implements [Payload].
func (InstanceLost) EventType() Type { return TypeInstanceLost }

// EventType implements [Payload].
func (StateChange) EventType() Type { return TypeStateChange }

// EventType implements [Payload].
func (Message) EventType() Type { return TypeMessage }

// EventType implements [Payload].
func (ToolCall) EventType() Type { return TypeToolCall }

// EventType implements [Payload].
func (ToolResult) EventType() Type { return TypeToolResult }

// EventType implements [Payload].
func (TokenUsage) EventType() Type { return TypeTokenUsage }

// EventType implements [Payload].
func (Completion) EventType() Type { return TypeCompleted }

// EventType implements [Payload].
func (Error) EventType() Type { return TypeError }

// EventType implements [Payload].
func (Quota) EventType() Type { return TypeQuota }

// EventType implements [Payload].
func (Snapshot) EventType() Type { return TypeInit }
