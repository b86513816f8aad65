package event

import "time"

// Millis is a moment in Unix milliseconds. Zero is no moment.
type Millis int64

// MillisOf converts t.
func MillisOf(t time.Time) Millis {
	if t.IsZero() {
		return 0
	}
	return Millis(t.UnixMilli())
}

// Time converts m.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// State is what an instance is doing.
type State string

// The states.
const (
	// Idle has no turn running, and no good end of one to show.
	Idle State = "idle"
	// Thinking waits for the model.
	Thinking State = "thinking"
	// Executing waits for a tool or a subagent.
	Executing State = "executing"
	// Waiting needs its user.
	Waiting State = "waiting"
	// Completed ended its turn well. It lasts until the next turn.
	Completed State = "completed"
	// Stopped has exited.
	Stopped State = "stopped"
)

// States lists every state.
func States() []State { return []State{Idle, Thinking, Executing, Waiting, Completed, Stopped} }

// Reason tells why an instance is [Waiting] or [Idle].
type Reason string

// The reasons. The first three go with [Waiting], the rest with [Idle].
const (
	ReasonPermission  Reason = "permission"
	ReasonQuestion    Reason = "question"
	ReasonHalted      Reason = "halted"
	ReasonInterrupted Reason = "interrupted"
	ReasonFailed      Reason = "failed"
)

// AgentKind tells a terminal program from a desktop application.
type AgentKind string

// The kinds of agent.
const (
	CLI AgentKind = "cli"
	App AgentKind = "app"
)

// An Instance is one running agent. Its text is redacted and cut to previews.
type Instance struct {
	// ID is "<type>-<pid>", or "<type>-<session id>" where no process is known
	// to be the instance's own. A hub adds "@<host>.<mark>" to another machine's,
	// and a tenant's ends in "@<tenant>". It never changes.
	ID          string    `json:"id"`
	Type        string    `json:"type"`
	Kind        AgentKind `json:"kind"`
	DisplayName string    `json:"displayName"`
	PID         int       `json:"pid,omitempty"`
	ProjectPath string    `json:"projectPath,omitempty"`
	SessionID   string    `json:"sessionId,omitempty"`
	WatchPath   string    `json:"watchPath,omitempty"`
	// Tenant is empty for the owner of this machine.
	Tenant string `json:"tenant,omitempty"`
	// Host names the machine that forwarded the instance to this hub, and is
	// empty for one of this machine. Stale is true while that machine is
	// silent: the rest is then as it stood at StaleSince.
	Host       string `json:"host,omitempty"`
	Stale      bool   `json:"stale,omitempty"`
	StaleSince Millis `json:"staleSince,omitempty"`

	State          State  `json:"state"`
	Reason         Reason `json:"reason,omitempty"`
	Guessed        bool   `json:"guessed,omitempty"`
	StateChangedAt Millis `json:"stateChangedAt"`

	// HookManaged and Proxied are true once a hook or a request of the instance has reached amp.
	HookManaged bool `json:"hookManaged,omitempty"`
	Proxied     bool `json:"proxied,omitempty"`
	// Haltable is true once a request or an owner's hook of its session has
	// come to the gate, or a span with a key. Halt is present while it is held.
	Haltable bool  `json:"haltable"`
	Halt     *Halt `json:"halt,omitempty"`

	Title   string `json:"title,omitempty"`
	Branch  string `json:"branch,omitempty"`
	Model   string `json:"model,omitempty"`
	Version string `json:"version,omitempty"`
	// Activity is the tool call that is running or asking for permission.
	Activity  string     `json:"activity,omitempty"`
	Subagents []Subagent `json:"subagents,omitempty"`
	Context   *Context   `json:"context,omitempty"`
	Terminal  *Terminal  `json:"terminal,omitempty"`
	// Resources is present only when it was asked for.
	Resources *Resources `json:"resources,omitempty"`

	// Stats covers every session that the instance has had, subagents
	// included. CurrentTaskTokens covers the running turn.
	Stats             Stats        `json:"stats"`
	CurrentTaskTokens Bucket       `json:"currentTaskTokens"`
	Session           Conversation `json:"session"`

	DiscoveredAt   Millis `json:"discoveredAt"`
	LastActivityAt Millis `json:"lastActivityAt"`
}

// Stats is an instance's totals.
type Stats struct {
	Usage
	// UsageKnown is false when a model call came with no usage, so that the
	// token counts are too low.
	UsageKnown       bool  `json:"usageKnown"`
	PromptTokens     int64 `json:"promptTokens"`
	CompletionTokens int64 `json:"completionTokens"`
	ToolCallCount    int64 `json:"toolCallCount"`
	ToolErrorCount   int64 `json:"toolErrorCount"`
	MessageCount     int64 `json:"messageCount"`
	// RequestCount is the number of model calls.
	RequestCount int64 `json:"requestCount"`
	// TokensPerMinute and BurnUSDPerHour are over the last ten minutes. The
	// second is nil if a call of that time has no price.
	TokensPerMinute int64    `json:"tokensPerMinute"`
	BurnUSDPerHour  *float64 `json:"burnUsdPerHour"`
	// DurationMs is the time from discovery to the latest completion or exit.
	DurationMs int64 `json:"durationMs"`
}

// Conversation is the recent part of an instance's current session: its last
// 100 messages and 200 tool calls, oldest first.
type Conversation struct {
	// ID is the session's, or the instance's while there is no session.
	ID           string     `json:"id"`
	StartTime    Millis     `json:"startTime"`
	LastActivity Millis     `json:"lastActivity"`
	Messages     []Message  `json:"messages"`
	ToolCalls    []ToolCall `json:"toolCalls"`
}

// Subagent is an agent that works for an instance.
type Subagent struct {
	ID string `json:"id"`
	// Parent is the subagent that started this one, if any did.
	Parent      string `json:"parent,omitempty"`
	Role        string `json:"role,omitempty"`
	Title       string `json:"title,omitempty"`
	Model       string `json:"model,omitempty"`
	State       State  `json:"state"`
	TotalTokens int64  `json:"totalTokens"`
	StartedAt   Millis `json:"startedAt"`
}

// Context is how full the model's context was at the latest request.
type Context struct {
	UsedTokens int64 `json:"usedTokens"`
	// WindowTokens and Percent are absent when the window is unknown.
	WindowTokens int64   `json:"windowTokens,omitempty"`
	Percent      float64 `json:"percent,omitempty"`
	// Guessed marks a window that the agent did not state.
	Guessed bool `json:"guessed,omitempty"`
}

// Terminal is where an instance's user sits.
type Terminal struct {
	TTY string `json:"tty,omitempty"`
	// Tmux is the pane, as a tmux target.
	Tmux string `json:"tmux,omitempty"`
}

// Resources is what an instance's process and all its descendants use.
type Resources struct {
	// CPUPercent is 100 for one busy core.
	CPUPercent  float64 `json:"cpuPercent"`
	MemoryBytes uint64  `json:"memoryBytes"`
	Processes   int     `json:"processes"`
}

// Summary adds up the running instances.
type Summary struct {
	Usage
	TotalInstances int `json:"totalInstances"`
	// StaleInstances are on silent hosts. They count as neither active nor in any state.
	StaleInstances int `json:"staleInstances,omitempty"`
	// ActiveInstances are neither completed nor stopped.
	ActiveInstances int                    `json:"activeInstances"`
	TotalToolCalls  int64                  `json:"totalToolCalls"`
	TotalMessages   int64                  `json:"totalMessages"`
	ByType          map[string]TypeSummary `json:"byType"`
	// ByState has every state, zeros included.
	ByState map[State]int `json:"byState"`
	// Quota has the latest reading of each provider, also from instances that have exited.
	Quota []QuotaReading `json:"quota"`
}

// TypeSummary adds up the instances of one type.
type TypeSummary struct {
	Count  int   `json:"count"`
	Tokens int64 `json:"tokens"`
}

// A Snapshot is every instance, in the order of discovery, as it stood after
// event Seq and before the next.
type Snapshot struct {
	Seq       uint64     `json:"-"`
	Instances []Instance `json:"instances"`
	Summary   Summary    `json:"summary"`
}
